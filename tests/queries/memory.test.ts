import { assert, assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { LimitError, type Query } from "../../mod.ts";
import { collection, computed, pattern } from "../../runner/builder/mod.ts";
import type { Queries } from "../../storage/server/queries/queries.ts";
import { World } from "../support/world.ts";
import { fatesIn, watching, withItems } from "./support.ts";

const memoryOf = (world: World) =>
  (world.server!.context.views.sources.get("query") as Queries).memory.total.bytes;

const pages = (length: number): Query[] =>
  Array.from({ length }, (_, i) => ({ where: { n: { gte: -i } } }));

const LIMITED = { limits: { queryMemory: 200_000 } };

Deno.test("queries count what their items take in memory, once, and give it all back", async () => {
  await using world = await withItems(10, (n) => ({ n, empties: Array(500).fill({}) }));
  await world.his.send(watching(pages(1)));
  const one = memoryOf(world);
  assert(one > 10 * 500 * 56, `${one} bytes, and V8 takes 56 for each empty object`);
  await world.his.send(watching(pages(2).slice(1), 11));
  assert(memoryOf(world) < 1.1 * one);
  await world.hers.send(world.setting(10, (n) => n < 5 ? { n } : undefined));
  assert(memoryOf(world) < 0.1 * one);
  await world.his.send({ type: "unwatch", watches: [10, 11] });
  assertEquals(memoryOf(world), 0);
});

Deno.test("when memory runs out, whoever has the most loses their newest queries", async () => {
  await using world = await withItems(50, (n) => ({ n }), LIMITED);
  const { hers, his } = world;
  const kept = fatesIn(await his.send(watching(pages(20)))).lastIndexOf("page") + 1;
  assert(kept > 5 && kept < 20 && memoryOf(world) <= 200_000);
  his.link.clearRecord();
  assertEquals(fatesIn(await hers.send(watching([{ limit: 70 }, { limit: 71 }]))), [
    "page",
    "page",
  ]);
  assertEquals(his.link.received.slice(0, 1).map(({ watch, error }) => [watch, error.code]), [
    [10 + kept - 1, "queryMemory"],
  ]);
});

Deno.test("a query that its first watcher loses stays open for another", async () => {
  await using world = await withItems(50, (n) => ({ n }), LIMITED);
  const { hers, his } = world;
  await his.send(watching(pages(8)));
  await hers.send(watching(pages(8).slice(7)));
  his.link.clearRecord();
  const own = await hers.send(world.setting(50, (n) => ({ n, text: "x".repeat(1_500) })));
  assertEquals(his.link.received.find(({ watch }) => watch === 17)!.error.code, "queryMemory");
  assertEquals(own.map(({ type }) => type), ["commit/applied", "watch/change"]);
  assert(memoryOf(world) <= 200_000);
});

const Lists = pattern({ name: "lists", state: z.object({}) }, () => {
  const items = collection("items", { of: "space" });
  const sizes = (queries: Query[]) => queries.map((query) => items.query(query)?.items.length);
  return { many: computed(() => sizes(pages(20))), few: computed(() => sizes(pages(2))) };
});

Deno.test("served queries that fill the memory make way for those of another space", async () => {
  await using world = new World({ limits: { queryMemory: 185_000 } });
  world.serve([Lists]);
  const outputsOf = async (name: string) => {
    const { client } = await world.join(name);
    return (await client.createPiece(await client.createSpace(), Lists)).outputs;
  };
  const [{ many }, { few }] = [await outputsOf("alice"), await outputsOf("bob")];
  many.subscribe(() => {});
  assertEquals((await many.get())!.length, 20);
  assertEquals(await few.get(), [0, 0]);
  await assertRejects(() => many.get({ fresh: true }), LimitError);
});
