import { assertEquals, assertThrows } from "@std/assert";
import * as z from "zod";
import { type Query, ValidationError } from "../../mod.ts";
import { Plan } from "../../protocol/query/plan.ts";
import { planOf } from "../../protocol/query/schema_plan.ts";
import { readRows } from "../../protocol/query/shown_items.ts";
import { resultOf } from "./support.ts";

const Issue = z.object({
  title: z.string(),
  status: z.enum(["open", "done"]),
  due: z.int().optional(),
  labels: z.array(z.string()),
  either: z.union([z.string(), z.array(z.number().nullable())]),
  owner: z.object({ name: z.string(), teams: z.array(z.number()) }).nullable(),
  votes: z.record(z.string(), z.number()),
  extra: z.unknown(),
});
type IssueQuery = Query<z.output<typeof Issue>>;

Deno.test("a comparison that can never match is refused, by the types and by the schema", () => {
  const cases: [IssueQuery["where"], string][] = [
    // @ts-expect-error: an array
    [{ labels: "bug" }, '"labels" is an array: test it with { contains }'],
    // @ts-expect-error: an array
    [{ labels: { ne: "bug" } }, "is an array"],
    // @ts-expect-error: no array
    [{ title: { contains: "bug" } }, '"title" is not an array'],
    // @ts-expect-error: its members are strings
    [{ labels: { contains: ["bug", 1] } }, "never contains 1"],
    // @ts-expect-error: not in the enum
    [{ status: { in: ["open", "opne"] } }, 'never compares with "opne"'],
    // @ts-expect-error: a number
    [{ due: { gt: "2030" } }, 'never compares with "2030"'],
    // @ts-expect-error: required
    [{ title: null }, "never compares with null"],
    // @ts-expect-error: a string
    [{ "$.owner.name": 1 }, "never compares with 1"],
    // @ts-expect-error: a string has no fields
    [{ "$.title.length": 1 }, "never compares with 1"],
    // @ts-expect-error: no such field
    [{ "owner.name": "Al" }, 'named as in "$.owner.name"'],
  ];
  for (const [where, cause] of cases) {
    assertThrows(() => planOf({ where }, Issue), ValidationError, cause);
  }
});

Deno.test("a comparison that the schema allows finds its item", () => {
  const issue = {
    title: "a",
    status: "open",
    labels: ["bug"],
    either: [null],
    owner: { name: "Al", teams: [1] },
    votes: { al: 1 },
    extra: { deep: [true] },
  };
  const queries: IssueQuery[] = [
    { where: { labels: { contains: "bug" }, status: { ne: "done" }, due: null } },
    { where: { either: { contains: null, ne: "x" }, owner: { ne: null } } },
    { where: { "$.owner.name": { ne: null }, "$.owner.teams": { contains: 1 } } },
    { where: { "$.votes.al": 1, "$.votes.bo": null, "$.extra.deep": { contains: true } } },
    { where: { status: { gt: "done" } }, orderBy: { "$.owner.name": "desc-folded" } },
  ];
  for (const query of queries) assertEquals(resultOf(planOf(query, Issue), { a: issue }), "a");
  // A schema may describe only a part of what is stored.
  assertEquals(resultOf(planOf({ where: { old: 1 } }, Issue), { a: { ...issue, old: 1 } }), "a");
});

Deno.test("members and nested fields count as their defaults show them", () => {
  const schema = z.object({
    labels: z.array(z.string()).default(["new"]),
    a: z.object({ b: z.string().default("Inner") }).nullable().default({ b: "outer" }),
  });
  const items = { p: {}, q: { a: {}, labels: [] }, r: { a: null }, s: { a: { b: "Own" } } };
  // The server has only the query's JSON.
  const run = (query: Query) => resultOf(Plan.from(planOf(query, schema).query), items);
  assertEquals(run({ where: { labels: { contains: "new" } } }), "prs");
  const found = ["outer", "Inner", null, { ne: "outer" }]
    .map((is) => run({ where: { "$.a.b": is } }));
  assertEquals(found, ["p", "q", "r", "qrs"]);
  assertEquals(run({ orderBy: { "$.a.b": "asc-folded" } }), "rqps");
});

Deno.test("members and nested fields that the schema changes are refused", () => {
  const trimmed = z.string().trim();
  const schema = z.object({
    labels: z.array(trimmed),
    a: z.object({ b: trimmed }),
    by: z.record(z.string(), trimmed),
  });
  for (const where of [{ labels: { contains: "x" } }, { "$.a.b": "x" }, { "$.by.al": "x" }]) {
    assertThrows(() => planOf({ where }, schema), ValidationError, "the schema changes");
  }
  // Another library does not say so beforehand.
  const other = { "~standard": schema.pick({ labels: true })["~standard"] };
  const plan = planOf({ where: { labels: { contains: "x" } } }, other);
  const read = (labels: string[]) =>
    readRows(plan, [{ id: "a", key: "", value: { labels } }], other);
  assertEquals(read(["x"]).items.length, 1);
  assertThrows(() => read(["x", " y"]), ValidationError, "the schema changes");
});

Deno.test("a field that a record, a catchall or a tuple changes is refused", () => {
  const cases = (text: z.ZodString): [z.ZodType, object][] => [
    [z.record(z.string(), text), { a: "x" }],
    [z.object({}).catchall(text), { a: "x" }],
    [z.object({ a: z.object({}).catchall(text) }), { "$.a.b": "x" }],
    [z.object({ a: z.tuple([text]) }), { a: { contains: "x" } }],
    [z.object({ a: z.tuple([z.number()], text) }), { a: { contains: "x" } }],
  ];
  const lower = z.string().toLowerCase();
  for (const [schema, where] of cases(lower)) {
    assertThrows(() => planOf({ where }, schema), ValidationError, "the schema changes");
  }
  for (const [schema, where] of cases(z.string())) planOf({ where }, schema);
  planOf({ where: { a: "x" } }, z.object({ a: z.string() }).catchall(lower));
});
