import { assertEquals, assertThrows } from "@std/assert";
import * as Y from "yjs";
import { LimitError } from "../../mod.ts";
import { PresenceAwareness } from "../../host/yjs/awareness.ts";
import { World } from "../support/world.ts";

/** Alice's awareness, and Bob's handle on its room. */
async function aware() {
  const world = await World.shared("READ");
  const [hers, room] = [world.alice, world.bob].map(({ client }) => client.presence(world.space));
  const alice = new PresenceAwareness(new Y.Doc(), hers);
  alice.setLocalState({ name: "Alice" });
  await world.idle();
  const others = () =>
    [...alice.getStates()].filter(([id]) => id !== alice.clientID).map(([, state]) => state);
  return Object.assign(world, {
    awareness: alice,
    room,
    others,
    principal: world.bob.client.principal,
  });
}

Deno.test("a peer is added, updated and removed, with the principal that the server stamped", async () => {
  await using world = await aware();
  const { awareness, principal, others } = world;
  const changes: number[][] = [];
  awareness.on(
    "change",
    (change: Record<string, number[]>) =>
      changes.push([change.added.length, change.updated.length, change.removed.length]),
  );
  const doc = new Y.Doc();
  const bob = new PresenceAwareness(doc, world.room);
  for (const name of ["Bob", "Robert"]) {
    bob.setLocalState({ name, principal: "did:example:boss" });
    await world.idle();
    assertEquals(others(), [{ name, principal }]);
  }
  assertEquals([...bob.getStates().values()].map(({ name }) => name), ["Robert", "Alice"]);
  assertThrows(() => bob.setLocalStateField("name", "x".repeat(5_000)), LimitError);
  assertEquals(bob.getLocalState()!.name, "Robert");

  doc.destroy();
  bob.setLocalState({ name: "Ghost" });
  await world.idle();
  assertEquals([others(), changes], [[], [[1, 0, 0], [0, 1, 0], [0, 0, 1]]]);
});

Deno.test("a peer that claims another's id is only one more peer", async () => {
  await using world = await aware();
  const { awareness, principal } = world;
  world.room.set({ clientID: awareness.clientID, state: { name: "Mallory" } });
  await world.idle();
  assertEquals(awareness.getLocalState(), { name: "Alice" });
  assertEquals(world.others(), [{ name: "Mallory", principal }]);
});

Deno.test("the end of one awareness leaves what the same client's other has set", async () => {
  await using world = await aware();
  const [first, second] = ["first", "second"].map((name) => {
    const awareness = new PresenceAwareness(new Y.Doc(), world.room);
    awareness.setLocalState({ name });
    return awareness;
  });
  await world.idle();
  for (const [ending, left] of [[first, ["second"]], [second, []]] as const) {
    ending.destroy();
    await world.idle();
    assertEquals(world.others().map(({ name }) => name), [...left]);
  }
});

Deno.test("a peer's cursor and user are fit for an editor, whatever was sent", async () => {
  await using world = await aware();
  const { doc } = world.awareness;
  doc.getText().insert(0, "text");
  const received = async (state: unknown) => {
    world.room.set({ state });
    await world.idle();
    return world.others()[0];
  };
  const good = { item: { client: doc.clientID, clock: 2 } };
  const { cursor } = await received({ cursor: { anchor: good, head: { tname: "" } } });
  const indexOf = (end: Y.RelativePosition) =>
    Y.createAbsolutePositionFromRelativePosition(end, doc)!.index;
  assertEquals([cursor.anchor, cursor.head].map(indexOf), [2, 4]);

  for (let i = 0; i < 64; i++) doc.get(`root ${i}`);
  const clocks = [-1, 0.5, "1"].map((clock) => ({ item: { client: doc.clientID, clock } }));
  for (const head of [null, {}, { type: 1 }, { tname: {} }, { tname: "one more" }, ...clocks]) {
    assertEquals((await received({ cursor: { anchor: good, head } })).cursor, null);
  }
  const user = { name: {}, color: "red;top:0", colorLight: "rgb(0 0 0 / 20%)", team: "a" };
  assertEquals((await received({ user })).user, { colorLight: user.colorLight, team: "a" });
  assertEquals(await received("no state"), undefined);
});
