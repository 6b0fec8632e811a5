import { assertEquals, assertThrows } from "@std/assert";
import { type Query, ValidationError } from "../../mod.ts";
import type { Json } from "../../protocol/json/json.ts";
import { cursorOf } from "../../protocol/query/cursor.ts";
import { orderFromText } from "../../protocol/query/order_text.ts";
import { Plan } from "../../protocol/query/plan.ts";
import { resultOf } from "./support.ts";

const run = (query: Query, items: Record<string, Json>) => resultOf(new Plan(query), items);

Deno.test("contains finds members of arrays, by type and value", () => {
  const tags = { a: ["x", "y"], b: ["y", 1, null], c: "x", d: [["x"], "1"], e: [], f: { 0: "x" } };
  const items = Object.fromEntries(Object.entries(tags).map(([id, tags]) => [id, { tags }]));
  const found = ["x", "y", 1, null, ["y", "x"], ["x", 1]]
    .map((contains) => run({ where: { tags: { contains } } }, { ...items, g: {} }));
  assertEquals(found, ["a", "ab", "b", "b", "a", ""]);
});

Deno.test("ne and notIn keep the items that lack the field, unless they exclude null", () => {
  const items = { a: { s: "done" }, b: { s: "open" }, c: {}, d: { s: null }, e: { s: ["done"] } };
  const found = [{ ne: "done" }, { ne: null }, { notIn: ["done", "open"], ne: null }, { notIn: [] }]
    .map((s) => run({ where: { s } }, items));
  assertEquals(found, ["bcde", "abe", "e", "abcde"]);
});

Deno.test("a name that starts with $. is a path, and any other is one field", () => {
  const items = {
    a: { x: { y: 2 } },
    b: { "x.y": 2 },
    c: { x: { y: 1, "p.q": 2 } },
    d: { x: [2], "$.x": 2 },
  };
  const found = ["$.x.y", "x.y", "$.x.p\\.q", "$.$\\.x", "$.x.0", "$.x.length", "$.x.constructor"]
    .map((field) => run({ where: { [field]: { gt: 1 } } }, items));
  assertEquals(found, ["a", "b", "c", "d", "", "", ""]);
  assertEquals(run({ orderBy: "$.x.y" }, items), "bdca");
});

Deno.test("a folded order ignores case and accents, and its ties go by id", () => {
  const names = ["Zoe", "émile", "Eve", "adam", "E\u0301MILE", "Øystein", 7];
  const items = Object.fromEntries(names.map((name, i) => ["abcdefg"[i], { name }]));
  assertEquals(run({ orderBy: "name" }, items), "gceadfb");
  assertEquals(run({ orderBy: orderFromText("name:asc-folded") }, items), "gdbecfa");
  assertEquals(run({ orderBy: orderFromText("name DESC-Folded") }, items), "afcebdg");
  // A bound compares the stored text.
  const where = { name: { gte: "Z", lt: "b" } };
  assertEquals(run({ where, orderBy: { name: "asc-folded" } }, items), "da");
});

Deno.test("ids that fold alike keep distinct places", () => {
  const plan = new Plan({ orderBy: { $id: "asc-folded" } });
  assertEquals(resultOf(plan, { b: {}, a: {}, B: {}, A: {} }), "AaBb");
});

Deno.test("a cursor of a plain order is refused in the folded one", () => {
  const plain = new Plan({ orderBy: "name" });
  const after = cursorOf(plain.order, plain.keyOf("a", { name: "Eve" })!);
  assertEquals(run({ orderBy: "name", after }, { a: { name: "Eve" }, b: { name: "Zoe" } }), "b");
  const folded = { orderBy: { name: "asc-folded" }, after };
  assertThrows(() => new Plan(folded), ValidationError, "another order");
});

Deno.test("a condition that is not valid is refused with its cause", () => {
  const cases = [
    [{ a: { ne: undefined } }, "got undefined"],
    [{ a: { contains: undefined, ne: 1 } }, "got undefined"],
    [{ a: { contains: [] } }, "is empty"],
    [{ a: { contains: { b: 1 } } }, "can be compared with"],
    [{ a: { notIn: "x" } }, "needs an array"],
    [{ a: { b: 1 } }, "A nested field is named"],
    [{ "$.a..b": 1 }, "a nested field is named"],
    [{ "$.": 1 }, "a nested field is named"],
  ] as const;
  for (const [where, cause] of cases) {
    assertThrows(() => new Plan({ where }), ValidationError, cause);
  }
});
