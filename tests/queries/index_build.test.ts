import { assert, assertEquals } from "@std/assert";
import { z } from "zod";
import { TOP } from "../../protocol/query/sort_key.ts";
import { BY_ID, indexName } from "../../storage/server/indexes/indexes.ts";
import { SortedRun } from "../../storage/server/indexes/sorted_run.ts";
import type { StoreCall } from "../../storage/server/store/wrap_store.ts";
import { diskFull } from "../support/faulty_store.ts";
import { idOf, watching, withItems } from "./support.ts";

const COUNT = 1_100;
type Site = Awaited<ReturnType<typeof withItems>>;

const upTo = (count: number, from = 0) =>
  Array.from({ length: count - from }, (_, i) => idOf(from + i));

/** Every entry of the index by `n`, as its item. */
async function indexed({ server, space }: Site): Promise<string[]> {
  const index = indexName(space, ":item:items/", [["n", false], ...BY_ID]);
  const [found] = await server!.context.store
    .scanIndex({ index, ranges: [["", TOP]], limit: 2 * COUNT });
  return found.map(({ item }) => item);
}

/** Has the index built. Once its first items have been read, item 0 is deleted and 1 moves to the end. */
async function buildBesideWrite(world: Site, isRefused = false): Promise<void> {
  let scans = 0;
  let isSent = false;
  world.faults.intercept = (call: StoreCall, perform) => {
    if (call === "scanItems" && ++scans === 1) {
      world.hers.send(world.setting(2, (i) => i === 0 ? undefined : { n: 1e6 }));
      isSent = true;
    } else if (call === "write" && isSent) {
      isSent = false;
      if (isRefused) return Promise.reject(diskFull());
    }
    return perform();
  };
  await world.his.send(watching([{ orderBy: "n", limit: 1 }]));
}

Deno.test("a build leaves out what writes have changed since it read the items", async () => {
  await using world = await withItems(COUNT, (n) => ({ n }));
  await buildBesideWrite(world);
  assertEquals(await indexed(world), [...upTo(COUNT, 2), idOf(1)]);
});

Deno.test("a build keeps the entries of items whose write has failed", async () => {
  await using world = await withItems(COUNT, (n) => ({ n }));
  await buildBesideWrite(world, true);
  assertEquals(await indexed(world), upTo(COUNT));
});

Deno.test("a build in several runs that a crash cuts short is right, with what was written since", async () => {
  await using world = await withItems(COUNT, (n) => ({ n }));
  world.heapShare = 100_000;
  await world.restart();
  let scans = 0;
  world.onCall("scanItems", () => ++scans === 2 && world.crash());
  const items = world.alice.client.collection<{ n: number }>(world.space, "items");
  const query = world.bob.client.collection(world.space, "items").query({ orderBy: "n", limit: 1 });
  query.subscribe(() => {});
  await world.idle();
  assert(!world.server);
  const written = items.cell(idOf(0)).set({ n: 1e6 });
  await world.restart();
  await Promise.all([written, query.get()]);
  assertEquals(await indexed(world), [...upTo(COUNT, 1), idOf(0)]);
});

Deno.test("overwriting and deleting items that are not cached removes their entries", async () => {
  await using world = await withItems(300, (n) => ({ n }));
  await world.his.send(watching([{ orderBy: "n", limit: 1 }]));
  await world.restart();
  const items = world.alice.client.collection<{ n: number }>(world.space, "items");
  await Promise.all([items.cell(idOf(298)).set({ n: -1 }), items.cell(idOf(299)).delete()]);
  assertEquals(await indexed(world), [idOf(298), ...upTo(298)]);
});

Deno.test("the keys that writers remove during a build take no more memory than its run", () => {
  const run = new SortedRun();
  for (const keys of ["eca", "fdb"]) run.add([...keys].map((key) => ({ key, item: key })));
  const before = run.memory;
  for (const key of ["a", "d", ...upTo(1_000), "e"]) {
    run.outdate(key);
    assert(run.memory <= 2 * before);
  }
  const left = run.take("index", { count: 9, length: 99 });
  assertEquals([left.map(({ item }) => item), run.memory], [["b", "c", "f"], 0]);
});

Deno.test("many builds at once hold no more than their memory together", async () => {
  const fields = Array.from({ length: 12 }, (_, i) => `f${i}`);
  await using world = await withItems(300, (n) => ({ n }));
  world.heapShare = 400_000;
  await world.restart();
  const runs = new Set<SortedRun>();
  let most = 0;
  const { add } = SortedRun.prototype;
  using stack = new DisposableStack();
  stack.defer(() => SortedRun.prototype.add = add);
  SortedRun.prototype.add = function (entries) {
    add.call(this, entries);
    most = Math.max(most, runs.add(this).values().reduce((sum, run) => sum + run.memory, 0));
  };
  // A default makes each key long, though the items are short.
  const schema = z.object(
    Object.fromEntries(fields.map((field) => [field, z.string().default("x".repeat(300))])),
  );
  const items = world.bob.client.collection(world.space, "items", { schema });
  await Promise.all(fields.map((orderBy) => items.query({ orderBy, limit: 1 }).get()));
  assertEquals(runs.size, fields.length);
  assert(most < world.heapShare, `${most}`);
});
