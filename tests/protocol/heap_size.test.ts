import { assert, assertEquals } from "@std/assert";
import { getHeapStatistics } from "node:v8";
import { patched } from "../../protocol/json/draft.ts";
import { heapSize } from "../../protocol/json/heap_size.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { Patch } from "../../protocol/json/patch.ts";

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
