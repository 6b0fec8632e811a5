import { assert, assertEquals } from "@std/assert";
import { getHeapStatistics } from "node:v8";
import { patched } from "../../protocol/json/draft.ts";
import { heapSize } from "../../protocol/json/heap_size.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { Patch } from "../../protocol/json/patch.ts";
import { Shape } from "../../protocol/json/shape.ts";

const COUNT = 4_000;

for (const [before, key] of [["{}", "1000"], ['{"1000":0}', "a"]]) {
  Deno.test(`setting ${key} in ${before} makes no room for the numbers below 1000`, () => {
    const objects = JSON.parse(`[${Array(COUNT).fill(before)}]`);
    const patch: Patch = Array.from({ length: COUNT }, (_, i) => ["set", [i, key], 0]);
    const used = getHeapStatistics().used_heap_size;
    const after = patched(objects, patch) as Json[];
    const each = (getHeapStatistics().used_heap_size - used) / COUNT;
    assert(each < 4_000, `Each object took ${each} bytes`);
    assertEquals(after[0], { 1000: 0, [key]: 0 });
  });
}

Deno.test("a patch keeps an object's members with very high numbers, and their order", () => {
  const after = patched({ a: 1, [2 ** 30]: 2 }, [["set", ["7"], 3]]);
  assertEquals(JSON.stringify(after), `{"7":3,"${2 ** 30}":2,"a":1}`);
});

Deno.test("the gap below a numbered member counts as heap", () => {
  // V8 takes 360 bytes for the first, and 200 for the second.
  assert(heapSize({ 34: 0 }) >= 360 && heapSize({ 1000: 0 }) >= 200);
  assert(heapSize({ 1000: 0 }) < 300);
});

Deno.test("keys that no other object has count as heap, and shared ones count once", () => {
  const objects = (keyOf: (i: number) => string) =>
    Array.from({ length: 1_000 }, (_, i) => ({ [keyOf(i)]: 0 }));
  // V8 takes about 64 bytes for an object with a shared key, and three times that with its own.
  assert(heapSize(objects((i) => `k${i}`)) > 200_000);
  assert(heapSize(objects(() => "k000")) < 80_000);
});

Deno.test("values that are counted one by one share shapes, and give back what they took", () => {
  const shapes = new Shape();
  const values: Json[] = [{ a: 1, b: 2 }, { a: 1, b: 2 }, { a: 1, c: { a: "é€" } }];
  const sum = (sizes: number[]) => sizes.reduce((a, b) => a + b);
  const taken = values.map((value) => heapSize(value, { shapes }));
  assert(taken[1] < taken[0] / 3);
  assertEquals(
    sum(values.map((value) => heapSize(value, { shapes, isLeaving: true }))),
    sum(taken),
  );
  assertEquals(heapSize(values[0], { shapes }), taken[0]);
});
