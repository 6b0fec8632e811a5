import { assertEquals, assertStrictEquals } from "@std/assert";
import * as fc from "fast-check";
import * as z from "zod";
import { Draft, patched } from "../../protocol/json/draft.ts";
import { deepFreeze, type Json } from "../../protocol/json/json.ts";
import type { Patch } from "../../protocol/json/patch.ts";
import { parseDocument } from "../../protocol/schema/parse.ts";
import { checkedPatch } from "../../protocol/schema/paths.ts";
import { seeded } from "../support/property.ts";

const Item = z.object({ a: z.number().default(1), b: z.string().optional() });
const schema = z.object({
  a: z.array(Item).default([{ a: 2 }]),
  b: z.record(z.string(), z.number()).nullable(),
  c: z.array(z.number()).max(1).optional(),
  d: z.strictObject({ a: z.number() }).default({ a: 3 }),
});

const key = fc.constantFrom<string | number>("a", "b", "c", "d", 0, 1);
const value = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(1, "x", null, {}, []),
    fc.array(tie("value"), { maxLength: 2 }),
    fc.dictionary(fc.constantFrom("a", "b", "c"), tie("value"), {
      maxKeys: 2,
      noNullPrototype: true,
    }),
  ),
})).value;
const operation = fc.oneof(
  fc.tuple(fc.constant("set"), fc.array(key, { maxLength: 3 }), value),
  fc.tuple(fc.constant("delete"), fc.array(key, { minLength: 1, maxLength: 3 })),
  fc.tuple(fc.constant("push"), fc.array(key, { maxLength: 1 }), fc.tuple(value)),
  fc.tuple(fc.constant("increment"), fc.array(key, { maxLength: 3 }), fc.constant(1)),
);

function attempt<T>(job: () => T): T | undefined {
  try {
    return job();
  } catch {
    return undefined;
  }
}

Deno.test("checking only what changed agrees with zod on the whole", async () => {
  await fc.assert(
    fc.property(fc.array(operation, { minLength: 10, maxLength: 30 }), (operations) => {
      let document = deepFreeze<Json>({ b: { a: 1 } });
      for (const operation of operations) {
        const patch = [operation] as Patch;
        const unchecked = attempt(() => patched(document, patch));
        assertEquals(
          attempt(() => parseDocument(schema, unchecked)),
          schema.safeParse(unchecked).data,
        );
        const checked = attempt(() =>
          checkedPatch(schema, new Draft(document), patch[0][1], patch)
        );
        // Where a default comes into it, the bare patch says nothing.
        const onDefault = patch[0][1][0] !== undefined && !(patch[0][1][0] in (document as object));
        if (!onDefault) assertEquals(!!checked, schema.safeParse(unchecked).success);
        if (checked) schema.parse(document = patched(document, checked)!);
      }
    }),
    seeded(1500),
  );
});

Deno.test("what a schema does not change keeps its identity", () => {
  const stored = deepFreeze<{ a: Json[]; b: null }>({ a: [{ a: 1 }, {}], b: null });
  const [first, second] = [stored, patched(stored, [["set", ["b"], {}]])]
    .map((document) => parseDocument(schema, document) as typeof stored);
  assertStrictEquals(first.a[0], stored.a[0]);
  assertStrictEquals(second.a, first.a);
});
