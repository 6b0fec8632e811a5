import { assert, assertEquals, assertStrictEquals, assertThrows } from "@std/assert";
import * as fc from "fast-check";
import { ValidationError } from "../../mod.ts";
import { diff } from "../../protocol/json/diff.ts";
import { Draft, patched } from "../../protocol/json/draft.ts";
import { deepFreeze, type Json } from "../../protocol/json/json.ts";
import type { Patch } from "../../protocol/json/patch.ts";
import { jsonSize, memberSize } from "../../storage/server/cache/json_size.ts";
import { json, patch, seeded } from "../support/property.ts";

const text = (value: unknown) => JSON.stringify(value);
const isDeepFrozen = (value: unknown): boolean =>
  Object.isFrozen(value) &&
  (typeof value !== "object" || Object.values(value ?? {}).every(isDeepFrozen));

const CASES: [string, Json | undefined, Patch, Json | undefined][] = [
  ["set creates the objects above it", undefined, [["set", ["a", "b"], 1]], { a: { b: 1 } }],
  ["set can append to an array", [1], [["set", [1], 2]], [1, 2]],
  ["delete closes an array's gap", [1, 2, 3], [["delete", [1]]], [1, 3]],
  ["delete of what is absent changes nothing", { a: 1 }, [["delete", ["b", "c"]]], { a: 1 }],
  ["delete of the root makes it absent", 1, [["delete", []]], undefined],
  ["default fills only what is absent", { a: 1 }, [["default", ["a"], 2], ["default", ["b"], 2]], {
    a: 1,
    b: 2,
  }],
  ["push creates its array", {}, [["push", ["a"], [1]]], { a: [1] }],
  ["increment starts from zero", undefined, [["increment", [], 2]], 2],
  ["splice replaces a range", [1, 2, 3], [["splice", [], ["x", "y"], 1, 1]], [1, "x", "y", 3]],
  ["inherited names are no members", {}, [["increment", ["toString"], 1]], { toString: 1 }],
];
for (const [name, before, change, after] of CASES) {
  Deno.test(name, () => assertEquals(patched(before, change), after));
}

Deno.test("a patch that does not fit names its path", () => {
  const misfits: Patch[] = [
    [["push", ["n"], [1]]],
    [["increment", ["list"], 1]],
    [["increment", ["n"], 1e308]],
    [["set", ["n", "x"], 1]],
    [["set", ["list", 5], 1]],
    [["set", ["list", "length"], 0]],
    [["splice", ["list"], [], 1, 1]],
  ];
  for (const misfit of misfits) {
    const error = assertThrows(() => patched({ n: 1e308, list: [1] }, misfit), ValidationError);
    assertEquals(error.path, misfit[0][1]);
  }
});

Deno.test("a path through __proto__ is data, and pollutes nothing", () => {
  assertEquals(text(patched({}, [["set", ["__proto__", "bad"], 1]])), '{"__proto__":{"bad":1}}');
  assert(!("bad" in {}));
});

Deno.test("a draft equals its patches applied one by one, and alters nothing it handed out", async () => {
  const steps = fc.array(fc.tuple(patch, fc.constantFrom("keep", "part", "read", "undo")), {
    maxLength: 12,
  });
  await fc.assert(
    fc.property(json, steps, (start, steps) => {
      let expected = start as Json | undefined;
      const draft = new Draft(expected);
      const handedOut: [unknown, string][] = [[start, text(start)]];
      for (const [change, then] of steps as [Patch, string][]) {
        try {
          const next = patched(expected, change);
          if (then !== "undo") expected = next;
        } catch {
          assertThrows(() => draft.apply(change), ValidationError);
          continue;
        }
        draft.apply(change);
        if (then === "undo") draft.undo();
        if (then === "part") handedOut.push([draft.at(["a"]), text(draft.at(["a"]))]);
        if (then === "read") handedOut.push([draft.value, text(draft.value)]);
      }
      assertEquals(draft.value, expected);
      assert(isDeepFrozen(draft.value));
      for (const [value, was] of handedOut) assertEquals(text(value), was);
    }),
    seeded(2000),
  );
});

Deno.test("the metered size of a patched document is its measured size", async () => {
  await fc.assert(
    fc.property(json, patch, (start, change) => {
      let size = jsonSize(start as Json);
      const draft = new Draft(start as Json);
      try {
        draft.apply(change as Patch, (sign, member, key) => size += sign * memberSize(member, key));
      } catch {
        return fc.pre(false);
      }
      assertEquals(size, draft.value === undefined ? 0 : jsonSize(draft.value));
    }),
    seeded(2000),
  );
  assertEquals(jsonSize({ é: ["\0", 12] }), '{"é":["\\u0000",12,],}'.length + 1);
});

Deno.test("a diff turns one value into the other, keys in order", async () => {
  const pair = fc.oneof(
    fc.tuple(json, json),
    fc.tuple(json, patch).map(([value, change]) => {
      try {
        return [value, patched(value as Json, change as Patch)];
      } catch {
        return [value, undefined];
      }
    }),
  );
  await fc.assert(
    fc.property(pair, ([a, b]) => {
      assertEquals(text(patched(a as Json, diff(a as Json, b as Json))), text(b));
    }),
    seeded(4000),
  );
});

Deno.test("a diff follows the change, and a patch shares what it did not touch", () => {
  const rows = deepFreeze(Array.from({ length: 1000 }, (_, id) => ({ id })));
  const change = diff({ rows }, { rows: rows.toSpliced(500, 1) });
  assertEquals(change, [["splice", ["rows"], [], 500, 1]]);
  assertStrictEquals((patched({ rows }, change) as { rows: Json[] }).rows[0], rows[0]);
  assertEquals(diff(rows, rows.with(7, { id: -1 })), [["set", [7, "id"], -1]]);
  assertEquals(diff(rows, rows.toReversed()).length, 1);
});
