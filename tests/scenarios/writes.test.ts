import { assert, assertEquals, assertRejects } from "@std/assert";
import { StoreError } from "../../mod.ts";
import { diskFull, failing, holdNext, storeBusy } from "../support/faulty_store.ts";
import { record, shown, track } from "../support/observe.ts";
import { type Person, World } from "../support/world.ts";

const HOUR = 3_600_000;

/** Lets the server take what `write` sends, loses the replies, and leaves the client offline. */
async function loseReplies<T>(world: World, person: Person, write: () => T): Promise<T> {
  person.link.wire.down.hold();
  const result = write();
  await world.idle();
  await person.link.unplug();
  return result;
}

async function writers(options?: Parameters<typeof World.shared>[1]) {
  const world = await World.shared("WRITE", options);
  await world.bob.client.synced(world.space);
  const stored = (id: string) => world.alice.client.cell(world.space, id).get({ fresh: true });
  return Object.assign(world, { stored });
}

for (const restart of [false, true]) {
  Deno.test(`a lost acknowledgement counts once (restart: ${restart})`, async () => {
    await using world = await writers();
    const { bob, space } = world;
    const count = bob.client.cell<number>(space, "count");
    await count.get();
    const states = record(count);
    const write = await loseReplies(world, bob, () => track(count.increment()));
    if (restart) await world.restart();
    await bob.link.plugIn();
    assertEquals([write.status, await world.stored("count")], ["resolved", 1]);
    assertEquals(bob.link.count("commit"), 2);
    assert(states.slice(1).every((state) => state.status === "ready" && state.value === 1));
  });
}

Deno.test("a revoke before the resend leaves an applied write unknown, not rejected", async () => {
  await using world = await writers();
  const { alice, bob, space } = world;
  const count = bob.client.cell(space, "count");
  const applied = await loseReplies(world, bob, () => track(count.increment()));
  const unsent = track(count.increment());
  await alice.client.revokeSpaceAccess(space, bob.did);
  await bob.link.plugIn();
  assertEquals([applied.error.outcome, unsent.error.outcome], ["unknown", "rejected"]);
  assertEquals(await world.stored("count"), 1);
});

Deno.test("a replay is answered as applied although its writer can no longer write", async () => {
  await using world = await writers();
  const { alice, bob, space } = world;
  const write = await loseReplies(world, bob, () => track(bob.client.cell(space, "n").increment()));
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  await bob.link.plugIn();
  assertEquals(write.status, "resolved");
});

Deno.test("a rejected commit and the applied one after it each get their true answer", async () => {
  await using world = await writers();
  const { alice, bob, space } = world;
  const [fifth, sixth] = await loseReplies(world, bob, () => [
    track(bob.client.cell(space, "note").increment()),
    track(bob.client.cell(space, "list").push("once")),
  ]);
  // The fifth would fit now, if it were tried again.
  await alice.client.cell(space, "note").set(0);
  await world.restart();
  await bob.link.plugIn();
  assertEquals([fifth.error.code, fifth.error.outcome, sixth.status], [
    "patch",
    "rejected",
    "resolved",
  ]);
  assertEquals([await world.stored("note"), await world.stored("list")], [0, ["once"]]);
});

Deno.test("a replay past its mark's lifetime is unknown, and is not applied again", async () => {
  await using world = await writers({ timing: { sessionLifetime: HOUR } });
  const { bob, space } = world;
  await bob.client.cell(space, "draft", { scope: "session" }).set("mine");
  await world.alice.client.cell(space, "draft", { scope: "session" }).set("hers");
  const count = bob.client.cell(space, "count");
  const old = await loseReplies(world, bob, () => [1, 2].map(() => track(count.increment())));
  const unsent = track(count.increment(10));
  bob.clock.sleep();
  await world.clock.advance(1.1 * HOUR);
  bob.clock.wake();
  await bob.link.plugIn();
  assertEquals(old.map(({ error }) => error.outcome), ["unknown", "unknown"]);
  assertEquals([unsent.status, await world.stored("count")], ["resolved", 12]);
  const drafts = [bob, world.alice].map(({ client }) =>
    client.cell(space, "draft", { scope: "session" })
  );
  assertEquals(drafts.map(shown), ["absent", "hers"]);
  assertEquals(world.log.filter(({ event }) => event === "session.expired").length, 1);
});

for (const landed of [false, true]) {
  Deno.test(`a passing store failure goes through by itself, once (landed: ${landed})`, async () => {
    await using world = await writers();
    const { bob, space } = world;
    world.faults.intercept = async (call, perform) => {
      if (call !== "write") return perform();
      world.faults.intercept = undefined;
      if (landed) await perform();
      throw storeBusy();
    };
    const write = track(bob.client.cell(space, "count").increment());
    await world.clock.advance(1_000);
    assertEquals([write.status, await world.stored("count"), bob.events], ["resolved", 1, []]);
  });
}

Deno.test("a wedged store holds sessions after its deadline, and says so", async () => {
  await using world = await writers();
  const { bob, space } = world;
  const release = holdNext(world.faults, "write");
  const write = track(bob.client.cell(space, "count").increment());
  await world.clock.advance(120_000);
  const { status, error } = bob.client.connection.state;
  assertEquals([write.status, status, error?.name], ["waiting", "online", "StoreError"]);
  release();
  await world.clock.advance(10_000);
  assertEquals([write.status, await world.stored("count")], ["resolved", 1]);
});

Deno.test("a full disk rejects the commit, rolls it back, and loses nothing", async () => {
  await using world = await writers();
  const { alice, bob, space } = world;
  const note = bob.client.cell(space, "note");
  await note.get();
  const watched = record(alice.client.cell(space, "note"));
  world.faults.intercept = failing("write", diskFull);
  const error = await assertRejects(() => note.set("lost"), StoreError);
  assertEquals([error.outcome, shown(note), watched.length], ["rejected", "hello", 1]);
  assert(!error.message.includes("disk"));
  await assertRejects(() => alice.client.revokeSpaceAccess(space, bob.did), StoreError);
  await assertRejects(() => alice.client.createSpace(), StoreError);
  const home = track(bob.client.synced(bob.did));
  await world.idle();

  world.faults.intercept = undefined;
  await note.set("kept");
  await world.restart();
  assertEquals([await world.stored("note"), home.status, bob.events], ["kept", "resolved", []]);
});

Deno.test("a rejection that the full disk could not record still answers the replay", async () => {
  await using world = await writers();
  const { bob, space } = world;
  world.faults.intercept = failing("write", diskFull);
  const write = await loseReplies(world, bob, () => track(bob.client.cell(space, "n").increment()));
  world.faults.intercept = undefined;
  await bob.link.plugIn();
  assertEquals([write.error.outcome, await world.stored("n")], ["rejected", undefined]);
});

Deno.test("nothing of a commit goes out before it is durable, and commits share a write", async () => {
  await using world = await writers();
  const { alice, bob, space } = world;
  const note = bob.client.cell(space, "note");
  await Promise.all([note.get(), bob.client.synced(bob.did)]);
  const release = holdNext(world.faults, "write");
  const first = track(alice.client.cell(space, "note").set("not yet"));
  await world.idle();
  assertEquals([first.status, shown(note)], ["waiting", "hello"]);
  const writes: number[] = [];
  world.faults.onDurable = ({ documents }) => writes.push(documents.length);
  for (let i = 0; i < 50; i++) bob.client.cell(i % 2 ? space : bob.did, `doc ${i}`).set(i);
  await world.idle();
  release();
  await world.idle();
  assertEquals([first.status, shown(note), writes], ["resolved", "not yet", [1, 50]]);
});

Deno.test("commit numbers go on after a space was closed and opened again", async () => {
  await using world = new World();
  const { storage, did } = world.device("alice");
  for (let i = 0; i < 3; i++) {
    const writes = [[":count", [["increment", [], 1]]]] as const;
    await new Promise((settle) => storage.open(did).commit({ writes }, settle));
    await world.idle();
    assertEquals(storage.size, 0);
  }
  assertEquals(await storage.open(did).sync(":count"), 3);
});

Deno.test("a thousand alternating failures and successes each get their outcome on a replay", async () => {
  await using world = await writers();
  const { bob, space } = world;
  const ids = Array.from({ length: 2_000 }, (_, i) => i % 2 ? "note" : "count");
  const writes = await loseReplies(
    world,
    bob,
    () => ids.map((id) => track(bob.client.cell(space, id).increment())),
  );
  await world.restart();
  await bob.link.plugIn();
  assertEquals(
    writes.map(({ error }) => error?.outcome),
    ids.map((id) => id === "note" ? "rejected" : undefined),
  );
  assertEquals(await world.stored("count"), 1_000);
});

Deno.test("a rejected commit leaves the order of a document's keys as it was", async () => {
  await using world = await writers();
  const { alice, bob, space } = world;
  await bob.client.cell(space, "doc").set({ a: 1, b: 2 });
  await assertRejects(() =>
    bob.client.transact(space, (tx) => {
      tx.cell("doc").key("a").delete();
      tx.cell("note").increment();
    })
  );
  assertEquals(JSON.stringify(await alice.client.cell(space, "doc").get()), '{"a":1,"b":2}');
});
