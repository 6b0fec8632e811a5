// Documents that had a field named `$schemaVersion` before it meant anything.
import { assertEquals } from "@std/assert";
import * as z from "zod";
import { migrate } from "../../host/migrate/mod.ts";
import { versioned } from "../../mod.ts";
import type { Json } from "../../protocol/json/json.ts";
import { censusKey } from "../../storage/server/versions/census.ts";
import { idOf, withItems } from "../queries/support.ts";

const ODD: Json[] = ["1.0", "2", null, true, 2.5, 20_240_101, { major: 2 }, [2], 0];

const Note = versioned({
  version: 2,
  schema: z.object({ rank: z.number(), format: z.unknown() }),
  migrate: {
    2: (old: { n: number; $schemaVersion: Json }) => ({ rank: -old.n, format: old.$schemaVersion }),
  },
});

Deno.test("a $schemaVersion that is no version is data, which is stored, found and migrated", async () => {
  await using world = await withItems(ODD.length, (n) => ({ n, $schemaVersion: ODD[n] }));
  const { space, alice: { client } } = world;
  const stored = client.collection<{ $schemaVersion: { major: number } }>(space, "items");
  await stored.cell(idOf(6)).key("$schemaVersion").key("major").set(2);
  const notes = client.collection(space, "items", { schema: Note }).query({ orderBy: "rank" });
  const formats = async () =>
    (await notes.get({ fresh: true })).items.map(({ value }) => value.format).reverse();
  assertEquals(await formats(), ODD);
  assertEquals((await migrate(client, { collections: { items: Note } })).migrated, ODD.length);
  assertEquals(await formats(), ODD);
});

Deno.test("a newer item that no census has counted is listed beside the page", async () => {
  await using world = await withItems(2, (n) => ({ n, $schemaVersion: n ? 5 : null }));
  const { cache } = world.server!.context;
  (await cache.loadDocument(cache.find(world.space)!, censusKey(":item:items/"))).draft.apply([
    ["delete", []],
  ]);
  const { items, invalid } = await world.bob.client
    .collection(world.space, "items", { schema: Note }).query({ orderBy: "rank" }).get();
  assertEquals([items.length, invalid?.map(({ error }) => error.code)], [1, ["outdated"]]);
});
