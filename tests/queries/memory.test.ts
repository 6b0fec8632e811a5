import { assert, assertEquals } from "@std/assert";
import type { Query } from "../../mod.ts";
import type { Queries } from "../../storage/server/queries/queries.ts";
import type { World } from "../support/world.ts";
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
