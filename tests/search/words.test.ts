import { assert, assertEquals, assertThrows } from "@std/assert";
import * as z from "zod";
import { type Query, ValidationError } from "../../mod.ts";
import { fold } from "../../protocol/query/fold.ts";
import { Plan } from "../../protocol/query/plan.ts";
import { planOf } from "../../protocol/query/schema_plan.ts";
import { PART_LENGTH, searchedParts } from "../../protocol/query/searched_text.ts";
import { hasPrefix, separated, wordsOf } from "../../protocol/query/words.ts";
import type { Json } from "../../protocol/json/json.ts";
import { seededRandom } from "../support/manual_clock.ts";
import { search } from "./support.ts";

const finds = (text: string, title: Json) =>
  new Plan({ search: search(text) }).keyOf("id", { title }) !== undefined;

Deno.test("each word of the text must start a word, whatever its case, accents and script", () => {
  const cases: [text: string, title: Json, isFound: boolean][] = [
    ["log in", "Inbox LOGIN", true],
    ["log in", "login", false],
    ["gin", "login", false],
    ["ECOLE", "l’école", true],
    ["e\u0301cole", "Ecole", true],
    ["strasse", "Straße", true],
    ["οδος", "ΟΔΌΣ", true],
    ["bar", "foo_bar", true],
    ["example", "ann@example.com", true],
    ["页面", "用户无法打开页面", true],
    ["密码", "用户无法打开页面", false],
    ["ｶﾞｲﾄﾞ", "旅行ガイドです", true],
    ["ไทย", "ภาษาไทยง่าย", true],
    ["two", ["one", 1, "two"], true],
    ["onetwo", ["one", "two"], false],
    ["12", 12, false],
    ['"a" OR b* -c (NEAR:', "near a b c or", true],
    ["a OR z", "a", false],
    [" .*% ", null, true],
    ["first last", `first ${"x ".repeat(100_000)}last`, true],
    ["last", [...Array(100_000).fill(1), "last"], true],
  ];
  for (const [text, title, isFound] of cases) assertEquals(finds(text, title), isFound, text);
});

Deno.test("the fast paths give the words that the segmenter gives", () => {
  const segmenter = new Intl.Segmenter("en", { granularity: "word" });
  const between = (from: number, to: number) =>
    Array.from({ length: to - from }, (_, i) => String.fromCharCode(from + i));
  const ascii = between(0, 128);
  const alphabetic = [...ascii, ...between(0x391, 0x3ca), ...between(0x400, 0x460)];
  const random = seededRandom(1);
  for (const letters of [ascii, alphabetic, [..."ab1 _.'éßя東京都ガไทย😀\u0301"]]) {
    const some = (most: number) =>
      Array.from({ length: 1 + random() * most }, () => letters[random() * letters.length | 0])
        .join("");
    for (let i = 0; i < 1_000; i++) {
      const text = some(30);
      const words = (fold(text).match(/[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu) ?? [])
        .flatMap((run) => [...segmenter.segment(run)].map(({ segment }) => segment));
      assertEquals(wordsOf(text), words, text);
      for (const prefix of [...wordsOf(some(2)), ...wordsOf(text.slice(3, 6))]) {
        assertEquals(
          hasPrefix(separated(text), prefix),
          words.some((word) => word.startsWith(prefix)),
        );
      }
    }
  }
});

Deno.test("a long text comes in short parts that have the same words", () => {
  const units = [
    "word ",
    "é\u0301cole-",
    "无法打开页面。",
    "用户无法打开页面",
    "ภาษาไทยง่าย",
    "𠮷野家 ",
  ];
  for (const unit of units) {
    const text = unit.repeat(3_000);
    const parts = [...searchedParts({ id: "", value: { a: [text, "end"] } }, [{ path: ["a"] }])];
    assert(parts.length > 1 && parts.every(({ length }) => length <= 2 * PART_LENGTH + 1), unit);
    assertEquals(parts.flatMap(wordsOf).join(), wordsOf(`${text} end`).join(), unit);
  }
});

Deno.test("a search that is malformed, or that the schema shows to be in vain, is refused", () => {
  const schema = z.object({
    title: z.string().trim().default("Untitled"),
    n: z.number(),
    cut: z.string().overwrite((text) => text.trim().slice(0, 10)),
    length: z.string().transform((text) => `${text.length}`),
    tags: z.array(z.string()).default(["new"]),
    by: z.object({ name: z.string().optional() }),
  });
  const within = (field: string) => ({ text: "", fields: [field] });
  const mistakes: [unknown, string][] = [
    ["log", "{ text, fields }"],
    [{ fields: ["title"] }, "must be a string"],
    [{ text: "a" }, "1 to 8 fields"],
    [{ text: "a", fields: "title" }, "1 to 8 fields"],
    [{ text: "a", fields: [..."abcdefghi"] }, "1 to 8 fields"],
    [{ ...search("a"), fuzzy: true }, '"fuzzy"'],
    [within("n"), "no text to search"],
    [within("cut"), "the schema changes"],
    [within("length"), "the schema changes"],
    [within("by.name"), '"$.by.name"'],
  ];
  for (const [search, message] of mistakes) {
    assertThrows(() => planOf({ search }, schema), ValidationError, message);
  }
  assertThrows(() => planOf({ search: search("a"), orderBy: "title" }, schema), ValidationError);
  const query: Query<z.output<typeof schema>> = {
    search: { text: "untitled new ann 42", fields: ["title", "tags", "$.by.name", "$id"] },
  };
  assert(planOf(query, schema).keyOf("i-42", { by: { name: "Ann" } }));
  // @ts-expect-error: A number has no words.
  query.search?.fields.includes("n");
});
