import { assert, assertEquals } from "@std/assert";
import type { Query } from "../../mod.ts";
import { MANY } from "../../protocol/query/index_field.ts";
import { BY_ID, type Catalog, catalogKey } from "../../storage/server/indexes/indexes.ts";
import { keysOfItem, MAX_MEMBERS } from "../../storage/server/indexes/item_keys.ts";
import { SortedRun } from "../../storage/server/indexes/sorted_run.ts";
import { idOf, withItems } from "./support.ts";

const numbers = (count: number, from = 0) => Array.from({ length: count }, (_, i) => from + i);
type Site = Awaited<ReturnType<typeof withItems>>;

/** The numbers of the items in a page that the server reads for Bob. */
async function pageOf({ bob, space }: Site, query: Query): Promise<number[]> {
  const { items } = await bob.client.collection(space, "items").query(query).get({ fresh: true });
  return items.map(({ id }) => Number(id.slice(1)));
}

Deno.test("a page by member follows writes, and so does its index", async () => {
  await using world = await withItems(300, (n) => ({ tags: [n % 100, n % 100, "all"] }));
  const items = world.alice.client.collection<{ tags: unknown[] }>(world.space, "items");
  const seven = { where: { tags: { contains: 7 } } };
  world.bob.client.collection(world.space, "items").query(seven).subscribe(() => {});
  assertEquals(await pageOf(world, seven), [7, 107, 207]);
  await Promise.all([
    items.cell(idOf(8)).key("tags").push(7),
    items.cell(idOf(7)).key("tags").set([7]),
    items.cell(idOf(107)).key("tags").set([8]),
    items.cell(idOf(207)).delete(),
  ]);
  assertEquals(await pageOf(world, seven), [7, 8]);
  await world.restart();
  assertEquals(await pageOf(world, { where: { tags: { contains: 8 } } }), [8, 107, 108, 208]);
  assertEquals(await pageOf(world, { where: { tags: { contains: ["all", 7] } } }), [8]);
});

Deno.test("an array with too many members for the index is found all the same", async () => {
  const long = (from: number) => ({ tags: numbers(MAX_MEMBERS + 1, from) });
  await using world = await withItems(300, (n) => n < 2 ? long(1_000 * n) : { tags: [n] });
  const items = world.alice.client.collection(world.space, "items");
  const five = { where: { tags: { contains: 5 } } };
  world.bob.client.collection(world.space, "items").query(five).subscribe(() => {});
  assertEquals(await pageOf(world, five), [0, 5]);
  await Promise.all([items.cell(idOf(9)).set(long(1)), items.cell(idOf(0)).set(long(6))]);
  assertEquals(await pageOf(world, five), [5, 9]);
  assertEquals(await pageOf(world, { where: { tags: { contains: 6 } }, limit: 2 }), [0, 6]);
});

Deno.test("an item's entries in one index are bounded in number and in length", () => {
  const fields = [{ each: "member", path: ["tags"] }, ["title", false], ...BY_ID] as const;
  const keys = (count: number, title: string) =>
    keysOfItem(fields, { id: "a", value: { tags: numbers(count), title } });
  assertEquals(keys(MAX_MEMBERS, "").length, MAX_MEMBERS);
  for (const few of [keys(MAX_MEMBERS + 1, ""), keys(MAX_MEMBERS, "x".repeat(300))]) {
    assertEquals(few.map((key) => key[0]), [MANY]);
  }
});

Deno.test("a step of a build makes a bounded number of entries, however many each item has", async () => {
  await using world = await withItems(300, (n) => ({ tags: numbers(40, n) }));
  const steps: number[] = [];
  const { add } = SortedRun.prototype;
  using stack = new DisposableStack();
  stack.defer(() => SortedRun.prototype.add = add);
  SortedRun.prototype.add = function (entries) {
    steps.push(entries.length);
    add.call(this, entries);
  };
  assertEquals(await pageOf(world, { where: { tags: { contains: 299 } } }), numbers(40, 260));
  assertEquals(steps.reduce((sum, count) => sum + count), 300 * 40);
  assert(Math.max(...steps) <= 4_096, `${steps}`);
});

Deno.test("an index serves a nested field in a folded order", async () => {
  const name = (n: number) => ["Zoe", "émile", "adam"][n % 3];
  await using world = await withItems(300, (n) => ({ by: { team: n % 100, name: name(n) } }));
  const query = (team: number): Query => ({
    where: { "$.by.team": team },
    orderBy: { "$.by.name": "asc-folded" },
  });
  assertEquals(await pageOf(world, query(0)), [200, 100, 0]);
  const items = world.alice.client.collection(world.space, "items");
  await items.cell(idOf(0)).set({ by: { team: 1, name: "Bo" } });
  assertEquals(await pageOf(world, query(1)), [101, 0, 1, 201]);
});

Deno.test("ne gets a partial index where it excludes most items, and only there", async () => {
  await using world = await withItems(1_300, (n) => ({ state: n < 1_297 ? "done" : "open" }));
  const { cache } = world.server!.context;
  const indexes = () => {
    const catalog = cache.find(world.space)!.documents.get(catalogKey(":item:items/"));
    return Object.keys(catalog?.draft.value as Catalog ?? {}).length;
  };
  assertEquals(await pageOf(world, { where: { state: { ne: "open" } }, limit: 2 }), [0, 1]);
  assertEquals(indexes(), 0);
  const where = { state: { ne: "done" } };
  assertEquals(await pageOf(world, { where }), [1_297, 1_298, 1_299]);
  assertEquals(indexes(), 1);

  const items = world.alice.client.collection(world.space, "items");
  await Promise.all([items.cell(idOf(5)).set({}), items.cell(idOf(1_298)).set({ state: "done" })]);
  await world.restart();
  let scans = 0;
  world.onCall("scanIndex", () => scans++);
  assertEquals(await pageOf(world, { where: { ...where, $id: { gt: "a" } } }), [5, 1_297, 1_299]);
  assert(scans <= 3, `${scans} scans`);
});
