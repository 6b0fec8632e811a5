import { assert, assertEquals } from "@std/assert";
import type { Query } from "../../mod.ts";
import { record, track } from "../support/observe.ts";
import { idOf, withItems } from "./support.ts";

type Item = { n: number; title: string };
const QUERIES: Record<string, Query<Item>> = {
  search: { search: { text: "task", fields: ["title"] }, orderBy: "n", limit: 3 },
  query: { where: { title: "task" }, orderBy: "n", limit: 3 },
};

/** Alice watches a page and a cell. She has written to an item, and has lost the answer with the server. */
async function crashed(query: Query<Item>) {
  const world = await withItems(3_000, (i) => ({ n: 10 * i, title: "task" }));
  const { client, link } = world.alice;
  const items = client.collection<Item>(world.space, "items");
  const [list, note] = [items.query(query), client.cell(world.space, "note")];
  const seen: string[] = [];
  list.subscribe((state) => {
    const text = state.status === "ready" && state.value.items.map(({ value }) => value.n).join();
    if (text && text !== seen.at(-1)) seen.push(text);
  });
  record(note);
  await list.get();
  world.faults.onDurable = () => link.wire.mute();
  const writing = track(items.cell(idOf(0)).key("n").increment(1));
  await world.idle();
  world.faults.onDurable = undefined;
  world.crash();
  link.blocked = true;
  world.start();
  await world.clock.advance(30_000);
  return Object.assign(world, { items, list, note, seen, writing });
}

/** Makes each read of items take 100 ms, and lets Alice's client come back. Resolves once it has. */
async function reconnectSlowly(world: Awaited<ReturnType<typeof crashed>>) {
  world.faults.intercept = async (call, perform) => {
    if (call.startsWith("scan")) await new Promise<void>((end) => world.clock.after(100, end));
    return perform();
  };
  world.alice.link.clearRecord();
  world.alice.link.blocked = false;
  for (let i = 0; i < 1_000 && world.writing.status === "waiting"; i++) {
    await world.clock.advance(100);
  }
}

Deno.test("a slow search holds up no reconnect, and its page keeps each own write, once", async () => {
  await using world = await crashed(QUERIES.search);
  const { alice: { client, link }, items, list, note, seen } = world;
  const waits = [client.synced(), list.get({ fresh: true })].map(track<unknown>);
  const added = items.cell("new");
  const writes = [track(added.set({ n: 5, title: "task" }))];
  await reconnectSlowly(world);
  for (
    const write of [
      () => added.key("n").increment(1),
      () => items.cell(idOf(0)).key("n").increment(1),
      () => items.cell(idOf(1)).delete(),
    ]
  ) {
    writes.push(track(write()));
    await world.clock.advance(200);
  }
  assertEquals(writes.map(({ status }) => status), Array(4).fill("resolved"));
  assertEquals(note.state, { status: "ready", value: "hello", stale: false, pending: false });
  assert(list.state.status === "ready" && list.state.pending);
  assertEquals(waits.map(({ status }) => status), ["waiting", "waiting"]);
  await world.clock.advance(30_000);
  assertEquals(seen, ["0,10,20", "1,10,20", "1,5,10", "1,6,10", "2,6,10", "2,6,20"]);
  assert(list.state.status === "ready" && !list.state.pending);
  assertEquals(waits.map(({ status }) => status), ["resolved", "resolved"]);
  assert(!link.receivedText.includes(idOf(2)), "An item that the client holds is not sent again");
});

Deno.test("a query whose index is being built holds up no reconnect, and its reads wait for it", async () => {
  await using world = await crashed(QUERIES.query);
  const latest = world.items.query({ orderBy: { n: "desc" }, limit: 1 });
  record(latest);
  const syncing = track(world.alice.client.synced());
  await reconnectSlowly(world);
  assertEquals([world.writing.status, syncing.status], ["resolved", "waiting"]);
  assertEquals(latest.state.status, "loading");
  await world.clock.advance(60_000);
  assertEquals([syncing.status, latest.state.status], ["resolved", "ready"]);
  assertEquals(world.seen, ["0,10,20", "1,10,20"]);
});
