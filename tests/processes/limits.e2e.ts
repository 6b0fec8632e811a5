import { assert, assertEquals, assertLess, assertRejects, assertThrows } from "@std/assert";
import { LimitError } from "../../mod.ts";
import { holdNext } from "../support/faulty_store.ts";
import { didOf } from "../support/keys.ts";
import { record, shown, track } from "../support/observe.ts";
import { RawClient } from "../support/raw_client.ts";
import { World } from "../support/world.ts";

async function assertOver(limit: string, job: () => Promise<unknown>) {
  assertEquals((await assertRejects(job, LimitError, limit)).code, limit);
}

const nested = (depth: number) => JSON.parse("[".repeat(depth) + "]".repeat(depth));

Deno.test("documentBytes counts bytes, in a set and in a patch, and lets a document shrink", async () => {
  await using world = await World.shared("READ", { limits: { documentBytes: 1000 } });
  const cell = world.alice.client.cell(world.space, "doc");
  await cell.set("é".repeat(499));
  await assertOver("documentBytes", () => cell.set("é".repeat(499) + "x"));
  await cell.set(["x".repeat(993)]);
  await cell.push(1);
  await assertOver("documentBytes", () => cell.push(1));
  world.options = { limits: { documentBytes: 500 } };
  await world.restart();
  await cell.key(1).delete();
  assertEquals(shown(cell), ["x".repeat(993)]);
});

Deno.test("spaceBytes refuses growth, frees on delete, and never blocks a revoke", async () => {
  await using world = await World.shared("READ", { limits: { spaceBytes: 2000 } });
  const { alice: { client }, bob, space } = world;
  await client.grantSpaceAccess(space, "*", "READ");
  await client.cell(space, "a").set("x".repeat(1740));
  await world.restart();
  await assertOver("spaceBytes", () => client.cell(space, "b").set("x".repeat(100)));
  for (const did of [bob.did, didOf("carol")]) await client.revokeSpaceAccess(space, did);
  await client.cell(space, "a").delete();
  await client.cell(space, "b").set("x".repeat(100));
});

Deno.test("a commit over frameSize fails alone, and takes down only what read it", async () => {
  await using world = await World.shared("READ", { limits: { frameSize: 65_536 } });
  const { alice: { client, link }, space } = world;
  const note = client.cell<string>(space, "note");
  const tooLarge = track(note.set("x".repeat(65_536)));
  const reader = note.update((text) => `${text!.length}`);
  const many = Array.from(
    { length: 50 },
    (_, i) => client.cell(space, `${i}`).set("x".repeat(60_000)),
  );
  await Promise.all(many);
  assertEquals([tooLarge.error.code, await reader, link.wires.length], ["frameSize", "5", 1]);
});

Deno.test("a catch-up larger than a frame is split", async () => {
  await using world = await World.shared("READ", { limits: { frameSize: 65_536 } });
  const { bob: { client }, space } = world;
  const cells = Array.from(
    { length: 300 },
    (_, i) => client.cell(space, `${i}`.padEnd(1000, "\0")),
  );
  await Promise.all(cells.map((cell) => cell.get()));
  await world.restart();
  assertEquals(cells.at(-1)!.state, { status: "absent", stale: false, pending: false });
});

Deno.test("a frame over the limit is refused before it has all arrived", async () => {
  await using world = new World({ limits: { frameSize: 200_000 } });
  for (
    const [client, max] of [[await RawClient.as(world, "a"), 200_000], [
      new RawClient(world),
      65_536,
    ]] as const
  ) {
    client.link.wire.send("+" + " ".repeat(max));
    await world.idle();
    assert(!client.closed);
    client.link.wire.send("+ ");
    await world.idle();
    assertEquals([client.closed, client.link.received.at(-1)!.error.max], [true, max]);
  }
});

Deno.test("nesting and id length are limited on the host and on the server", async () => {
  await using world = await World.shared("WRITE");
  const { alice: { client }, space } = world;
  await client.cell(space, "x".repeat(1024)).set(nested(256));
  assertThrows(() => client.cell(space, "x".repeat(1025)), LimitError, "idLength");
  await assertOver("nesting", () => client.cell(space, "deep").set(nested(257)));
  await assertOver("nesting", () => client.cell(space, "deep").key("a").set(nested(256)));
  await assertOver("nesting", () => client.cell(space, "deep").push(nested(256)));

  const raw = await RawClient.inSpace(world, "bob", space);
  const deepPath = { writes: [[":deep", [["set", Array(257).fill("a"), 1]]]] };
  const replies = await raw.send(raw.commit(":deep", nested(257)), raw.commit("", 0, deepPath));
  assertEquals(replies.map(({ error }) => error.code), ["nesting", "nesting"]);
});

Deno.test("spacesPerCreator survives a restart, and does not count the home space", async () => {
  await using world = new World({ limits: { spacesPerCreator: 2 } });
  const { client, did } = await world.join("alice");
  const results = await Promise.allSettled([1, 2, 3].map(() => client.createSpace()));
  assertEquals(results.map(({ status }) => status), ["fulfilled", "fulfilled", "rejected"]);
  await world.clock.advance(3_600_000);
  await world.restart();
  await assertOver("spacesPerCreator", () => client.createSpace());
  await client.synced(did);
});

Deno.test("spacesPerConnection fails the one space too many, and is no denial", async () => {
  await using world = await World.shared("READ", { limits: { spacesPerConnection: 1 } });
  const { bob, space } = world;
  await bob.client.synced(space);
  await assertOver("spacesPerConnection", () => bob.client.cell(bob.did, "note").get());
  assertEquals([await bob.client.cell(space, "note").get(), bob.events], ["hello", []]);
});

Deno.test("watchesPerConnection fails the one document too many", async () => {
  await using world = await World.shared("READ", { limits: { watchesPerConnection: 2 } });
  const cells = ["note", "b", "c"].map((id) => world.bob.client.cell(world.space, id));
  cells.forEach(record);
  await assertOver("watchesPerConnection", () => cells[2].get());
  await world.idle();
  assertEquals(cells.map(shown), ["hello", "absent", "failed"]);
});

Deno.test("keysPerConnection refuses the one key too many", async () => {
  await using world = new World({ limits: { keysPerConnection: 1 } });
  const raw = await RawClient.as(world, "alice");
  const [{ error }] = await raw.send(await raw.auth("bob"));
  assertEquals([error.code, raw.closed], ["keysPerConnection", false]);
});

Deno.test("unauthenticated connections are limited in number and in time", async () => {
  await using world = await World.shared("READ", { limits: { unauthenticatedConnections: 2 } });
  const idlers = [await RawClient.greeted(world), await RawClient.greeted(world)];
  const { client } = await world.join("carol");
  assertEquals(client.connection.state.error?.code, "unauthenticatedConnections");
  for (let beat = 0; beat < 16; beat++) {
    for (const idler of idlers) await idler.send({ type: "ping" });
    await world.clock.advance(5_000);
  }
  assertEquals([...idlers.map(({ closed }) => closed), client.connection.state.status], [
    true,
    true,
    "online",
  ]);
});

Deno.test("a client over requestsPerSecond is told, backs off, and loses nothing", async () => {
  await using world = await World.shared("WRITE", { limits: { requestsPerSecond: 10 } });
  const { bob: { client }, space } = world;
  const count = client.cell(space, "count");
  const states = record(client.connection);
  await world.clock.advance(5_000);
  await Promise.all(Array.from({ length: 48 }, () => count.increment()));
  assert(states.every(({ status }) => status === "online"));
  const more = track(Promise.all(Array.from({ length: 200 }, () => count.increment())));
  await world.clock.advance(1_000);
  assert(states.some(({ error }) => error instanceof LimitError && error.retriable));
  assertEquals([more.status, await count.get()], ["resolved", 248]);
});

Deno.test("a subscriber that stops reading is dropped, and the others go on", async () => {
  await using world = await World.shared("READ", { limits: { backlogBytes: 100_000 } });
  const { alice, bob, space } = world;
  const stalled = await RawClient.inSpace(world, "bob", space);
  const note = bob.client.cell(space, "note");
  await note.get();
  stalled.link.wire.down.hold();
  for (let i = 0; i < 20; i++) await alice.client.cell(space, "note").set(`${i}`.padEnd(30_000));
  await world.idle();
  assertLess(stalled.link.wire.down.backlog, 200_000);
  assertEquals(stalled.link.received.at(-1)!.error.code, "backlogBytes");
  assertEquals([shown(note), bob.link.wires.length], ["19".padEnd(30_000), 1]);
});

Deno.test("a catch-up larger than the backlog and the cache goes at the reader's pace", async () => {
  const MB = 1_000_000;
  await using world = await World.shared("READ", {
    cacheBytes: 2 * MB,
    limits: { backlogBytes: 6 * MB },
  });
  const { alice, bob, space } = world;
  const ids = Array.from({ length: 40 }, (_, i) => `${i}`);
  for (const id of ids) await alice.client.cell(space, id).set(id.padEnd(MB / 2));
  bob.link.wire.down.speed = 1_000;
  let [backlog, cache] = [0, 0];
  bob.link.onReply = () => {
    backlog = Math.max(backlog, bob.link.wire.down.backlog);
    cache = Math.max(cache, world.server!.stats.cacheBytes);
  };
  const read = track(Promise.all(ids.map((id) => bob.client.cell(space, id).get())));
  await world.clock.advance(30_000);
  assertEquals([read.value?.length, bob.link.wires.length], [40, 1]);
  assertLess(backlog, 6 * MB);
  assertLess(cache, 8 * MB);
});

Deno.test("a client that writes faster than the store is read more slowly", async () => {
  await using world = await World.shared("WRITE");
  const { bob: { client, link }, space } = world;
  const release = holdNext(world.faults, "write");
  const writes = [];
  for (let i = 0; i < 7; i++) {
    writes.push(client.cell(space, "big").set("x".repeat(7_000_000)));
    await world.idle();
  }
  assertLess(7_000_000, link.wire.up.backlog);
  await world.clock.advance(25_000);
  release();
  await Promise.all([...writes, world.clock.advance(10)]);
  assertEquals(link.wires.length, 1);
});

Deno.test("what a client keeps idle leaves room under low limits, and a refused cell can recover", async () => {
  await using world = await World.shared("READ", {
    limits: { watchesPerConnection: 8, spacesPerConnection: 8 },
  });
  const { client } = world.alice;
  for (let i = 0; i < 30; i++) await client.cell(await client.createSpace(), "a").get();
  const cells = Array.from({ length: 9 }, (_, i) => client.cell(world.space, `${i}`));
  const stops = cells.map((cell) => cell.subscribe(() => {}));
  await assertOver("watchesPerConnection", () => cells[8].get());
  for (const stop of stops.slice(0, 8)) stop();
  assertEquals(await cells[8].get(), undefined);
});

Deno.test("a first list over frameSize fails its own call alone", async () => {
  await using world = new World({ limits: { frameSize: 65_536 } });
  const { client } = await world.join("alice");
  const grants = Object.fromEntries(
    Array.from({ length: 4_000 }, (_, i) => [`did:example:${i}`, "READ"] as const),
  );
  await assertOver("frameSize", () => client.createSpace({ grants }));
  await client.createSpace();
});
