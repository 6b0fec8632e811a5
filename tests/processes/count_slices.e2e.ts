import { assert, assertEquals } from "@std/assert";
import { IDLE_LIFETIME } from "../../storage/server/counts/idle_counts.ts";
import { idOf, withItems } from "../queries/support.ts";
import { failing, storeBusy } from "../support/faulty_store.ts";
import { World } from "../support/world.ts";
import { checkCountsBesideCommits } from "../counts/beside_commits.ts";
import { follow } from "../counts/support.ts";

const times = <T>(length: number, make: (i: number) => T) =>
  Array.from({ length }, (_, i) => make(i));

/** The request for counts of the items, whose watches are numbered from 10. */
const watching = (counts: readonly object[]) => ({
  type: "watch",
  watches: counts.map((
    it,
    i,
  ) => [10 + i, 1, `view:${JSON.stringify(["count", ":item:items/", it])}`]),
});

Deno.test("counts that are made while the items change equal a plain count", async () => {
  await using world = await World.shared();
  await checkCountsBesideCommits([world.alice.client, world.bob.client], 1, (commit) => {
    world.faults.intercept = (call, perform) => (call === "readTexts" && commit(), perform());
  });
});

Deno.test("a count that an index decides loads only a few of its items", async () => {
  await using world = await withItems(2_000, (i) => ({ a: i % 2, b: i % 3, text: "some words" }));
  const items = world.bob.client.collection(world.space, "items");
  let loaded = 0;
  world.faults.intercept = async (call, perform) => {
    const result = await perform();
    if (call === "readTexts") loaded += (result as string[]).length;
    return result;
  };
  const search = { text: "word", fields: ["text"] };
  assertEquals(await items.count({ where: { a: 0 }, search }).get(), 1_000);
  const counts = await items.count({ where: { a: { ne: 0 } }, by: "b" }).get();
  assertEquals(counts.map(({ count }) => count), [333, 334, 333]);
  assert(loaded > 0 && loaded < 20, `It loaded ${loaded} items`);
});

Deno.test("another principal's count is answered within a few slices of someone's long ones", async () => {
  await using world = await withItems(640, (i) => ({ list: [i % 2] }));
  let [slices, waited] = [0, 0];
  world.hers.link.clearRecord();
  world.onCall("scanIndex", () => {
    if (++slices === 1) world.hers.send(watching([{}]));
    if (world.hers.link.count("watch/document") === 0) waited++;
  });
  await world.his.send(
    watching(times(30, (i) => ({ where: { $id: { gt: idOf(i) } }, by: "list" }))),
  );
  assert(slices >= 120 && waited < 80, `It waited for ${waited} of ${slices} slices`);
});

for (
  const [kind, countOf] of Object.entries({
    "of one shape": (i: number) => ({ where: { n: { gt: -i } } }),
    "of many shapes": (i: number) => ({ where: { n: { gt: 0 }, [`f${i}`]: null } }),
  })
) {
  Deno.test(`a large write has a principal's many counts ${kind} counted again, and no one else's`, async () => {
    await using world = await withItems(200, () => ({ n: -1_000 }));
    const [hers, his] = [world.alice, world.bob].map(({ client }) =>
      client.collection(world.space, "items")
    );
    const counts = times(100, (i) => his.count(countOf(i)));
    const shown = [hers.count({ where: { n: 1 } }), ...counts].map(follow);
    await world.idle();
    await world.hers.send(world.setting(200, () => ({ n: 1 })));
    await world.idle();
    const [own, ...others] = shown.map((it) => it().join());
    assertEquals(own, "loading,0,200");
    assert(others.includes("loading,0,0?,200"));
    assertEquals(others.filter((it) => !/^loading,0,(0\?,)?200$/.test(it)), []);
  });
}

Deno.test("a count goes on after its store has failed, and after a restart", async () => {
  await using world = await withItems(600, (i) => ({ a: i % 2 }));
  const [hers, his] = [world.alice, world.bob].map(({ client }) =>
    client.collection(world.space, "items")
  );
  world.faults.intercept = failing("scanIndex", storeBusy);
  const shown = follow(his.count({ where: { a: 1 } }));
  await world.idle();
  world.faults.intercept = undefined;
  await world.clock.advance(10_000);
  await world.restart();
  await hers.add({ a: 1 });
  await world.idle();
  assertEquals(shown(), ["loading", "300", "301"]);
});

Deno.test("a count that was slow to make is kept current for a while without a watcher", async () => {
  await using world = await withItems(1_100, () => ({ list: ["a"] }));
  const { alice, bob } = world;
  const shown = follow(bob.client.collection(world.space, "items").count({ by: "list" }));
  await world.idle();
  let scans = 0;
  world.onCall("scanIndex", () => scans++);
  const whileAway = async (time: number, changed: number) => {
    await bob.link.unplug();
    await world.clock.advance(time);
    await alice.client.collection(world.space, "items").cell(idOf(changed)).set({ list: ["b"] });
    await bob.link.plugIn();
    return [shown().at(-1), scans > 0];
  };
  assertEquals(await whileAway(1_000, 1), ["a:1099 b:1", false]);
  assertEquals(await whileAway(IDLE_LIFETIME, 2), ["a:1098 b:2", true]);
});

Deno.test("a count that is kept without a watcher does not outlast its home space", async () => {
  await using world = await World.shared();
  const { client, did: home } = world.alice;
  const items = client.collection(home, "items");
  await client.transact(home, (tx) => {
    for (let i = 0; i < 1_100; i++) tx.item("items", idOf(i)).set({ list: ["a"] });
  });
  const other = await world.join("alice");
  assertEquals(await other.client.collection(home, "items").count({ by: "list" }).get(), [{
    value: "a",
    count: 1_100,
  }]);
  await other.link.unplug();
  await Promise.all([client.deleteSpace(home), world.clock.advance(10_000)]);
  assertEquals(await items.count({ by: "list" }).get(), []);
});
