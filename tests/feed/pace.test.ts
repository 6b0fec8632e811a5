import {
  assert,
  assertEquals,
  assertInstanceOf,
  assertNotEquals,
  assertRejects,
} from "@std/assert";
import { ClosedError, LimitError } from "../../mod.ts";
import { serverCall } from "../../protocol/wire/server_calls.ts";
import { SIBLING_DELAY } from "../../storage/server/feed/feed_signals.ts";
import { ACTIVE_FOR } from "../../storage/endpoint/recent_principals.ts";
import { track } from "../support/observe.ts";
import { World } from "../support/world.ts";
import { addItems, catchUp, countReads, follow, untilCaughtUp } from "./follower.ts";

Deno.test("a reader that stops is sent one page more than it is reading, whatever is written", async () => {
  await using world = await World.shared();
  const { alice: { client }, space } = world;
  await addItems(client, space, 12, "x".repeat(700_000));
  const reads = countReads(world);
  const feed = client.changes(space);
  await feed.next();
  await addItems(client, space, 10);
  await world.clock.advance(60_000);
  assertEquals(reads.count, 2);
  assertEquals((await untilCaughtUp(feed)).length, 1 + 12 + 10 + 1);
  assert(reads.count >= 6);
});

Deno.test("an idle feed asks nothing and holds up nothing, and a burst shares its pages", async () => {
  await using world = await World.shared();
  const { alice: { client }, space } = world;
  const feed = follow(world, client.changes(space));
  await feed.news();
  const reads = countReads(world);
  await client.cell(space, "draft", { scope: "user" }).set(1);
  await client.cell(await client.createSpace(), "elsewhere").set(1);
  await world.clock.advance(60_000);
  await client.synced();
  assertEquals(reads.count, 0);
  for (let n = 1; n <= 20; n++) await client.cell(space, "n").set(n);
  assertEquals((await feed.news()).at(-1), "n=20");
  assertEquals(reads.count, 2);
  await world.server!.drain();
});

Deno.test("a quiet feed's cursor moves past the commits of its siblings", async () => {
  await using world = await World.shared();
  const { alice: { client }, space } = world;
  const feed = follow(world, client.changes(await client.createSpace({ parent: space })));
  await feed.news();
  const { cursor } = feed;
  await client.cell(space, "note").delete();
  await feed.news();
  assertEquals(feed.cursor, cursor);
  await world.clock.advance(SIBLING_DELAY);
  assertNotEquals(feed.cursor, cursor);
  assertEquals(await feed.news(), []);
});

Deno.test("a signal, a break and a close each end a waiting feed, and free the server of it", async () => {
  await using world = await World.shared();
  const { alice: { client }, space } = world;
  await world.idle();
  const watches = async () => (await world.idle(), world.server!.stats.watches);
  const before = await watches();
  const stop = new AbortController();
  const feeds = [{ signal: stop.signal }, {}, {}].map((options) => client.changes(space, options));
  for (const feed of feeds) await untilCaughtUp(feed);
  assertEquals(await watches(), before + 3);
  const [aborted, closed] = [track(feeds[0].next()), track(feeds[2].next())];
  stop.abort("enough");
  await feeds[1].return();
  assertEquals([await watches(), aborted.error], [before + 1, "enough"]);
  await client.close();
  await world.idle();
  assertInstanceOf(closed.error, ClosedError);
  await assertRejects(() => client.changes(space).next(), ClosedError);
});

Deno.test("one principal's many waiting feeds take turns with others, and have a limit", async () => {
  await using world = await World.shared("OWNER", { limits: { queriesPerConnection: 100 } });
  const { alice, bob, space } = world;
  const his = Array.from({ length: 100 }, () => follow(world, bob.client.changes(space)));
  await world.clock.advance(10_000);
  await assertRejects(() => bob.client.changes(space).next(), LimitError);
  const hers = alice.client.changes(space);
  await untilCaughtUp(hers);
  for (const feed of his) await feed.news();

  const reads = countReads(world);
  await alice.client.cell(space, "n").set(1);
  assertEquals((await hers.next()).value!.value, 1);
  assert(reads.count <= 32, `${reads.count} pages were read ahead of hers`);
  await world.clock.advance(10_000);
  for (const feed of his) assertEquals(await feed.news(), ["n=1"]);
  assertEquals(reads.count, 101);
});

for (const source of ["the cache", "the store"]) {
  Deno.test(`others work while a large document that was edited is read, with it in ${source}`, async () => {
    await using world = await World.shared();
    const { alice: { client, did }, bob, space } = world;
    const list = Array.from({ length: 40_000 }, (_, i) => ({ i }));
    await client.cell(space, "large").set({ n: 0, list });
    await client.cell(space, "large").key("n").increment();
    if (source === "the store") await world.restart();
    const { calls, tasks } = world.server!.parts;
    const page = track(calls.answer(serverCall("changes", {}), { principal: did, space }));
    for (let i = 0; i < 5; i++) await tasks.add(() => Promise.resolve(), bob.did);
    assert(!page.value, "The page came before five short tasks of another principal");
    const { changes } = await catchUp(client.changes(space));
    assertEquals(changes.at(-1)!.value, { n: 1, list });
    assert(page.value);
  });
}

Deno.test("many feeds on a slow connection are answered as it drains, and do not overflow it", async () => {
  await using world = await World.shared("none", { limits: { backlogBytes: 2 ** 20 } });
  const { alice: { client, link }, space } = world;
  await client.cell(space, "note").set("x".repeat(200_000));
  link.onDial = (wire) => wire.down.speed = 500;
  link.onDial(link.wire);
  const feeds = Array.from({ length: 40 }, () => track(catchUp(client.changes(space))));
  await world.clock.advance(20_000);
  assertEquals(feeds.map(({ value }) => value?.changes.length), Array(40).fill(2));
  assertEquals(link.wires.length, 1);
});

Deno.test("pages are shorter while another principal is writing or reading", async () => {
  await using world = await World.shared("WRITE");
  const { alice: { client }, bob, space } = world;
  await addItems(client, space, 900);
  const reads = countReads(world);
  const pagesAfter = async (act: () => Promise<unknown>) => {
    await world.clock.advance(ACTIVE_FOR);
    await act();
    const before = reads.count;
    await catchUp(client.changes(space));
    return reads.count - before;
  };
  assertEquals(await pagesAfter(() => client.cell(space, "a").set(1)), 1);
  assertEquals(await pagesAfter(() => bob.client.cell(space, "b").set(1)), 5);
  assertEquals(await pagesAfter(() => bob.client.collection(space, "none").query().get()), 5);
  assertEquals(await pagesAfter(async () => {}), 1);
});
