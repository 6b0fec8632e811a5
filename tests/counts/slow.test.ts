import { assertEquals } from "@std/assert";
import { idOf, withItems } from "../queries/support.ts";
import { record, shown, track } from "../support/observe.ts";
import { follow } from "./support.ts";

/** Alice watches a count and a cell. She has written to an item, and has lost the answer with the server. */
async function crashed(items: number) {
  const world = await withItems(items, () => ({ list: ["a"] }));
  const { client, link } = world.alice;
  const collection = client.collection(world.space, "items");
  const [count, note] = [collection.count({ by: "list" }), client.cell(world.space, "note")];
  const counted = follow(count);
  record(note);
  await collection.cell(idOf(0)).get();
  await count.get();
  world.faults.onDurable = () => link.wire.mute();
  const writing = track(collection.cell(idOf(0)).set({ list: ["b"] }));
  await world.idle();
  world.faults.onDurable = undefined;
  world.crash();
  link.blocked = true;
  world.start();
  await world.clock.advance(30_000);
  counted();
  return Object.assign(world, { count, counted, note, writing });
}

/** Makes each slice take 100 ms, and lets Alice's client come back. Resolves at the sixth slice. */
async function reconnectSlowly(world: Awaited<ReturnType<typeof crashed>>) {
  let slices = 0;
  world.faults.intercept = async (call, perform) => {
    if (call === "scanIndex" && ++slices) {
      await new Promise<void>((resolve) => world.clock.after(100, resolve));
    }
    return perform();
  };
  world.alice.link.blocked = false;
  for (let i = 0; i < 1_000 && slices < 6; i++) await world.clock.advance(100);
}

Deno.test("a count that is soon made again arrives with the reconnect", async () => {
  await using world = await crashed(600);
  await world.alice.link.plugIn();
  assertEquals(world.counted(), ["a:599 b:1"]);
});

Deno.test("a slow count holds up neither cells nor writes at a reconnect, and synced() waits for it", async () => {
  await using world = await crashed(3_000);
  const { alice: { client }, space, count, counted, note, writing } = world;
  const waits = [client.synced(), client.synced(space), count.get({ fresh: true })].map(
    track<unknown>,
  );
  await reconnectSlowly(world);
  const noting = track(note.set("new"));
  await world.clock.advance(500);
  assertEquals([writing.status, noting.status], ["resolved", "resolved"]);
  assertEquals(note.state, { status: "ready", value: "new", stale: false, pending: false });
  assertEquals(counted(), ["a:3000?"]);
  assertEquals(waits.map(({ status }) => status), ["waiting", "waiting", "waiting"]);
  await world.clock.advance(30_000);
  assertEquals(counted(), ["a:2999 b:1"]);
  assertEquals(waits.map(({ status }) => status), ["resolved", "resolved", "resolved"]);
});

Deno.test("a revoke ends the wait for a slow count", async () => {
  await using world = await crashed(3_000);
  const { alice, bob, space } = world;
  await reconnectSlowly(world);
  const count = bob.client.collection(space, "items").count({ by: "list" });
  record(count);
  const waiting = track(bob.client.synced());
  await world.clock.advance(300);
  assertEquals([shown(count), waiting.status], ["loading", "waiting"]);
  track(alice.client.revokeSpaceAccess(space, bob.did));
  await world.clock.advance(500);
  assertEquals([shown(count), waiting.status], ["denied", "resolved"]);
  await world.clock.advance(30_000);
});
