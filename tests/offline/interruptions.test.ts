// What happens when a tab is killed, or the store fails, between two steps of keeping a write.
import { assert, assertEquals } from "@std/assert";
import { StoreError } from "../../mod.ts";
import { STAMPS_VIEW } from "../../protocol/document/stamp.ts";
import { record, shown, track } from "../support/observe.ts";
import type { Person } from "../support/world.ts";
import { laptop } from "./laptop.ts";

const full = () => new StoreError("The disk is full", { code: "full" });

const failures = ({ client }: Person) =>
  client.failedWrites.state.map((
    { error, input },
  ) => [error.outcome, "value" in input && input.value]);

async function withLog() {
  const world = await laptop();
  await world.alice.client.cell(world.space, "log").set([]);
  const logOf = ({ client }: Person) => client.cell<string[]>(world.space, "log");
  const killAfterNextWrite = (tab: Person) =>
    world.laptop.onWrite = (writer, step) => {
      if (writer === tab.tab && step === "after") tab.thread.worker.terminate();
    };
  return Object.assign(world, { logOf, killAfterNextWrite });
}

/** Bob has a stored write, which the server will refuse when he comes back. */
async function withDoomedWrite() {
  const world = await withLog();
  const { alice, bob, space } = world;
  await bob.link.unplug();
  const write = track(bob.client.cell(space, "note").set("my text"));
  await bob.client.persisted();
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  return Object.assign(world, { write });
}

Deno.test("an open tab delivers the write of one that was killed before it could tell of it", async () => {
  await using world = await withLog();
  await world.openTab();
  await world.bob.link.unplug();
  world.killAfterNextWrite(world.bob);
  world.logOf(world.bob).push("a");
  await world.clock.advance(11_000);
  assertEquals([await world.stored("log"), world.outbox()], [["a"], []]);
});

Deno.test("a failure is kept if its tab is killed before the caller has heard", async () => {
  await using world = await withDoomedWrite();
  const { bob, laptop } = world;
  const other = await world.openOffline();
  laptop.onWrite = () => world.outbox().length > 0 || bob.thread.worker.terminate();
  await bob.link.plugIn();
  assertEquals(world.write.status, "waiting");
  await world.clock.advance(10_000);
  for (const tab of [other, await world.openTab()]) {
    assertEquals(failures(tab), [["rejected", "my text"]]);
  }
});

Deno.test("a failure that its caller has heard of leaves nothing on the device", async () => {
  await using world = await withDoomedWrite();
  const lists = record((await world.openOffline()).client.failedWrites);
  await world.bob.link.plugIn();
  await world.clock.advance(20_000);
  assertEquals([world.write.error.outcome, lists.flat()], ["rejected", []]);
  assert(!world.laptop.text.includes("my text"));
});

Deno.test("a refused write that the store can't remove has an unknown outcome", async () => {
  await using world = await withDoomedWrite();
  const { alice, bob, space, laptop } = world;
  laptop.onWrite = () => laptop.failure = laptop.rows.has(world.outbox()[0]) ? full() : undefined;
  await bob.link.plugIn();
  assertEquals([world.write.error.code, world.write.error.outcome], ["level", "unknown"]);
  await world.kill(bob);
  laptop.onWrite = laptop.failure = undefined;
  await alice.client.grantSpaceAccess(space, bob.did, "WRITE");
  await world.openTab();
  await world.clock.advance(1_000);
  assertEquals(await world.stored("note"), "my text");
});

Deno.test("a refused write that a full store never took is rejected", async () => {
  await using world = await withLog();
  const { alice, bob, space } = world;
  world.laptop.failure = full();
  await bob.link.unplug();
  const write = track(bob.client.cell(space, "note").set("my text"));
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  await bob.link.plugIn();
  assertEquals(write.error.outcome, "rejected");
});

Deno.test("a store that was slow to read is ready again by itself", async () => {
  await using world = await withLog();
  const { bob } = world;
  await world.clock.advance(100);
  bob.tab!.pipe.hold();
  await bob.link.unplug();
  await bob.link.plugIn();
  assertEquals(bob.client.device.state.error?.code, "locked");
  await bob.tab!.pipe.release();
  await world.clock.advance(10_000);
  assertEquals(bob.client.device.state.status, "ready");
});

Deno.test("writes that a store took at the second try show and land in call order", async () => {
  await using world = await withLog();
  const { bob, laptop } = world;
  const other = await world.openTab();
  await bob.link.unplug();
  laptop.failure = full();
  bob.tab!.pipe.hold();
  for (const text of ["a", "b"]) {
    world.logOf(bob).push(text);
    await world.idle();
  }
  laptop.failure = undefined;
  await bob.tab!.pipe.release();
  await bob.client.persisted();
  assertEquals(await world.logOf(other).get(), ["a", "b"]);
  await world.kill(bob);
  await world.clock.advance(1_000);
  assertEquals([await world.stored("log"), failures(other)], [["a", "b"], []]);
});

Deno.test("another tab's write does not show on documents that came without the stamps", async () => {
  await using world = await withLog();
  const { bob } = world;
  bob.link.wire.down.hold();
  world.logOf(bob).push("a");
  await bob.client.persisted();
  const other = await world.openOffline();
  const { link } = other;
  link.tamperDown = (message) => message.value?.tabs ? [] : message;
  const log = world.logOf(other);
  const states = record(log);
  await link.plugIn();
  assert(JSON.stringify(link.sent).includes(JSON.stringify(STAMPS_VIEW)));
  await link.unplug();
  assertEquals(shown(log), ["a"]);
  assertEquals(states.filter((state) => state.status === "ready" && state.value.length > 1), []);
});

Deno.test("a tab that keeps no replica erases an earlier tab's copy before it tells of a revoke", async () => {
  await using world = await laptop();
  const { alice, bob, space, laptop: device } = world;
  const keeping = await world.openTab({ persist: true });
  await keeping.client.cell(space, "note").get();
  await keeping.client.persisted();
  await world.kill(keeping);
  await bob.client.cell(space, "note").get();
  const hasCopy = [device.text.includes("hello")];
  bob.client.addEventListener("spaceaccesslost", () => hasCopy.push(device.text.includes("hello")));
  device.latency = () => 10;
  await alice.client.revokeSpaceAccess(space, bob.did);
  await world.clock.advance(1_000);
  assertEquals(hasCopy, [true, false]);
});

Deno.test("a killed tab's commit that arrives late shows once, ahead of its redelivery", async () => {
  await using world = await withLog();
  const { bob } = world;
  const other = await world.openTab();
  const states = record(world.logOf(other));
  await world.idle();
  const wires = [bob.link.wire, other.link.wire];
  for (const { up } of wires) up.hold();
  wires[0].losesClose = true;
  world.logOf(bob).push("a");
  await bob.client.persisted();
  await world.kill(bob);
  await world.clock.advance(1_000);
  assertEquals(other.link.count("commit"), 1);
  for (const { up } of wires) await up.release();
  assertEquals([await world.stored("log"), failures(other)], [["a"], []]);
  assertEquals(states.filter((state) => state.status === "ready" && state.value.length > 1), []);
});

Deno.test("a killed tab's transaction is not listed as rejected while its last run may arrive", async () => {
  await using world = await withLog();
  const { alice, bob, laptop } = world;
  await world.logOf(bob).get();
  const { up, down } = bob.link.wire;
  bob.link.wire.losesClose = true;
  down.hold();
  await world.logOf(alice).push("a");
  world.logOf(bob).update((log) => [...log!, "b"]);
  await bob.client.persisted();
  laptop.failure = full();
  bob.link.tamperUp = (message) => (message.type === "commit" && up.hold(), message);
  await down.release();
  await world.kill(bob);
  laptop.failure = undefined;
  const next = await world.openTab();
  await world.clock.advance(1_000);
  await up.release();
  assertEquals([await world.stored("log"), failures(next)], [["a", "b"], [["unknown", ["b"]]]]);
});

Deno.test("adopted transactions that read one document all land, also after a conflict", async () => {
  await using world = await withLog();
  const { alice, bob, space } = world;
  await Promise.all([world.logOf(bob).get(), bob.client.cell(space, "note").get()]);
  await bob.link.unplug();
  for (const text of ["a", "b"]) {
    bob.client.transact(space, (tx) => {
      tx.cell("note").get();
      tx.cell("log").push(text);
    });
  }
  await bob.client.persisted();
  await world.kill(bob);
  const next = await world.openOffline();
  // No document outlives its last observer.
  next.storage.recent.offer = () => false;
  // The second conflicts once, and is sent again when the first has ended.
  next.link.tamperUp = (message) => {
    if (message.stamp?.[1] !== 2) return message;
    next.link.tamperUp = undefined;
    return { ...message, reads: [[":note", "-"]] };
  };
  await next.link.plugIn();
  assertEquals([await world.logOf(alice).get(), world.outbox()], [["a", "b"], []]);
});

Deno.test("news that reaches a tab as it opens does not put a write ahead of older ones", async () => {
  await using world = await withLog();
  const { bob, laptop } = world;
  await bob.link.unplug();
  world.logOf(bob).push("a");
  await world.idle();
  const other = await world.openOffline();
  await world.kill(bob);
  // Before the new tab reads the outbox, it hears of the second write.
  const open = laptop.open.bind(laptop);
  laptop.open = () => {
    const tab = open();
    const { get } = tab.store;
    let pushed: Promise<void> | undefined;
    tab.store.get = async (keys) => {
      if (keys.includes("server")) {
        await (pushed ??= (world.logOf(other).push("b"), world.idle()));
      }
      return await get(keys);
    };
    return tab;
  };
  const next = await world.openOffline();
  await world.kill(other);
  await next.link.plugIn();
  assertEquals(await world.stored("log"), ["a", "b"]);
});

Deno.test("a client that closes behind another tab's write does not flood the server", async () => {
  await using world = await withLog();
  const { bob } = world;
  const other = await world.openTab();
  await bob.link.unplug();
  world.logOf(bob).push("a");
  await world.idle();
  world.logOf(other).push("b");
  world.latency = () => 1;
  const closed = track(other.client.close());
  await world.clock.advance(3_000);
  assertEquals(closed.status, "resolved");
  assert(other.link.count("sync") < 100, `${other.link.count("sync")} round trips`);
});
