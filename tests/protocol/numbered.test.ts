import { assertEquals } from "@std/assert";
import { Numbered } from "../../protocol/util/numbered.ts";

Deno.test("numbered items are found until they are taken, also those that many later ones outrun", () => {
  const items = new Numbered<string>();
  const stuck = ["a", "b"].map((item) => items.add(item));
  for (let i = 0; i < 10_000; i++) assertEquals(items.take(items.add(`${i}`)), `${i}`);
  const last = items.add("z");
  assertEquals(items.entries(), [[1, "a"], [2, "b"], [10_003, "z"]]);
  assertEquals([stuck[1], stuck[1], 500, last].map((number) => items.take(number)), [
    "b",
    undefined,
    undefined,
    "z",
  ]);
  assertEquals(items.entries(), [[1, "a"]]);
});
