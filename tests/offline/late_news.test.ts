// What a tab does when it learns of something later than of what came after it.
import { assert, assertEquals } from "@std/assert";
import { type DID, StoreError } from "../../mod.ts";
import { coreOf } from "../../host/core/core.ts";
import { toErrorData } from "../../protocol/errors/error_data.ts";
import { STAMPS_VIEW } from "../../protocol/document/stamp.ts";
import { record, shown } from "../support/observe.ts";
import type { Person } from "../support/world.ts";
import { keptLaptop } from "./kept_laptop.ts";
import { laptop, overtakenUpdate } from "./laptop.ts";

const logOf = ({ client }: Person, space: DID) => client.cell<string[]>(space, "log");

Deno.test("a document is kept only with the record of the writes that it includes", async () => {
  await using world = await keptLaptop();
  const { alice, space } = world;
  await world.kill(world.bob);
  await alice.client.cell(space, "log").set(["first"]);
  const tab = await world.online();
  const error = toErrorData(new StoreError("The store is busy", { code: "unavailable" }));
  tab.link.tamperDown = (message) =>
    message.type === "watch/document" && !Array.isArray(message.value)
      ? { type: "watch/refused", session: message.session, watch: message.watch, error }
      : message;
  record(tab.client.cell(space, "log"));
  await world.clock.advance(1_000);
  assert(JSON.stringify(tab.link.sent).includes(JSON.stringify(STAMPS_VIEW)));
  assertEquals(shown(tab.client.cell(space, "log")), ["first"]);
  assert(!world.laptop.text.includes("first"));

  tab.link.tamperDown = undefined;
  await world.clock.advance(5_000);
  assert(world.laptop.text.includes("first"));
});

Deno.test("a document that a new tab has just read is kept by persisted()", async () => {
  await using world = await keptLaptop();
  const { bob, space } = world;
  const { down } = bob.link.wire;
  bob.link.onReply = (piece) => piece.includes("hello") && queueMicrotask(() => down.hold());
  const kept = bob.client.cell(space, "note").get().then(() => bob.client.persisted())
    .then(() => world.laptop.text.includes("hello"));
  await world.clock.advance(100);
  await down.release();
  assert(await kept);
});

Deno.test("a dead tab's write goes ahead of those that followed it, though its news was lost", async () => {
  await using world = await laptop();
  const { alice, bob, space } = world;
  await logOf(alice, space).set([]);
  const witness = await world.openTab();
  await bob.link.unplug();
  world.laptop.onWrite = (writer, step) => {
    if (writer === bob.tab && step === "after") bob.thread.worker.terminate();
  };
  logOf(bob, space).push("a");
  await world.idle();
  const next = await world.openOffline();
  logOf(next, space).push("b");
  await next.client.persisted();
  await world.kill(next);
  logOf(witness, space).push("c");
  await world.clock.advance(12_000);
  assertEquals(await world.stored("log"), ["a", "b", "c"]);
});

Deno.test("a write that was sent while the store failed is not listed as rejected after a revoke", async () => {
  await using world = await laptop();
  const { alice, bob, space } = world;
  await bob.link.unplug();
  bob.client.cell(space, "note").set("my text");
  await bob.client.persisted();
  world.laptop.failure = new StoreError("The disk is full", { code: "full" });
  await bob.link.plugIn();
  await world.kill(bob);
  world.laptop.failure = undefined;
  await alice.client.revokeSpaceAccess(space, bob.did);

  const { client } = await world.openTab();
  await world.clock.advance(1_000);
  assertEquals(await world.stored("note"), "my text");
  assertEquals(client.failedWrites.state.map(({ error }) => error.outcome), ["unknown"]);
});

Deno.test("a frozen tab adds no write to a copy that was stored together with a purge", async () => {
  await using world = await keptLaptop();
  const { alice, bob, space } = world;
  await logOf(alice, space).set([]);
  const other = await world.online();
  for (const tab of [bob, other]) record(logOf(tab, space));
  await world.clock.advance(1_000);
  await logOf(bob, space).push("a");
  bob.clock.sleep();
  bob.link.wire.mute();

  world.laptop.failure = new StoreError("The disk has failed", { code: "device" });
  await alice.client.revokeSpaceAccess(space, bob.did);
  await world.clock.advance(100);
  await alice.client.grantSpaceAccess(space, bob.did, "WRITE");
  await world.clock.advance(100);
  world.laptop.failure = undefined;
  await world.quit(other);
  await world.quit(bob);
  assertEquals(await logOf(await world.offline(), space).get(), ["a"]);
});

Deno.test("a write that a tab hears of after its commit, and offline, does not show twice", async () => {
  await using world = await laptop();
  const { alice, bob, space } = world;
  await logOf(alice, space).set([]);
  record(logOf(bob, space));
  await world.idle();
  bob.tab!.pipe.hold();
  const other = await world.openOffline();
  logOf(other, space).push("a");
  await other.link.plugIn();
  await bob.link.unplug();
  assertEquals(shown(logOf(bob, space)), ["a"]);
  await bob.tab!.pipe.release();
  assertEquals(shown(logOf(bob, space)), ["a"]);
});

for (const lead of [0, 16]) {
  Deno.test(`a write that is applied at once does not show twice, if its tab's clock is ${lead} ms ahead`, async () => {
    await using world = await laptop();
    const { alice, bob, clock, space } = world;
    await logOf(alice, space).set([]);
    record(logOf(bob, space));
    await clock.advance(10);
    bob.link.wire.up.hold();
    const other = await world.openTab();
    await other.client.synced(space);
    await clock.advance(10);
    bob.tab!.pipe.hold();
    other.link.wire.down.hold();
    other.clock.skew = lead;
    const madeAt = clock.now();
    logOf(other, space).push("a").catch(() => {});
    await other.client.persisted();
    await world.idle();
    assertEquals([shown(logOf(bob, space)), clock.now()], [["a"], madeAt]);
    await bob.tab!.pipe.release();
    await clock.advance(10);
    assertEquals(shown(logOf(bob, space)), ["a"]);
  });
}

Deno.test("a copy that has a later write replaces another tab's, though its clock was set back", async () => {
  await using world = await keptLaptop();
  const { alice, bob, space } = world;
  await logOf(alice, space).set([]);
  const other = await world.online();
  for (const tab of [bob, other]) record(logOf(tab, space));
  await world.clock.advance(1_000);
  bob.tab!.pipe.hold();
  bob.clock.skew = -60_000;
  await world.clock.advance(10);
  await logOf(alice, space).push("a");
  await world.quit(other);
  await logOf(alice, space).push("b");
  await logOf(bob, space).push("c");
  await bob.tab!.pipe.release();
  await world.quit(bob);
  assertEquals(await logOf(await world.offline(), space).get(), ["a", "b", "c"]);
});

Deno.test("a tab whose server is silent shows another's write, and then shows it only once", async () => {
  await using world = await laptop();
  const { alice, bob, space } = world;
  await logOf(alice, space).set([]);
  const lengths = new Set<number>();
  logOf(bob, space).subscribe((state) =>
    state.status === "ready" && lengths.add(state.value.length)
  );
  await world.idle();
  bob.link.wire.up.hold();
  const other = await world.openOffline();
  logOf(other, space).push("a");
  await world.idle();
  assertEquals(shown(logOf(bob, space)), ["a"]);
  bob.tab!.pipe.hold();
  await other.link.plugIn();
  assertEquals([shown(logOf(bob, space)), [...lengths]], [["a"], [0, 1]]);
});

Deno.test("a tab does not show its unanswered write on top of a kept copy that includes it", async () => {
  await using world = await keptLaptop();
  const { alice, bob, space } = world;
  await logOf(alice, space).set([]);
  record(logOf(bob, space));
  // Its first record of stamps will be the device's.
  const tab = await world.online();
  tab.link.wire.down.hold();
  const pushed = logOf(tab, space).push("a");
  await world.clock.advance(1_000);
  await world.quit(bob);
  await tab.link.unplug();
  const lengths = new Set<number>();
  logOf(tab, space).subscribe((state) =>
    state.status === "ready" && lengths.add(state.value.length)
  );
  await world.clock.advance(1_000);
  await tab.link.plugIn();
  await pushed;
  assertEquals([shown(logOf(tab, space)), [...lengths]], [["a"], [1]]);
});

Deno.test("a denial that is stored late lets in nothing from before another tab's later one", async () => {
  await using world = await keptLaptop();
  const { alice, bob, space } = world;
  const other = await world.online();
  for (const tab of [bob, other]) record(tab.client.cell(space, "note"));
  await world.clock.advance(1_000);
  // Bob's tab is still waiting for an earlier change when it is denied.
  bob.tab!.pipe.hold();
  await alice.client.cell(space, "note").set("secret");
  await world.clock.advance(300);
  await alice.client.revokeSpaceAccess(space, bob.did);
  await world.clock.advance(100);
  await alice.client.grantSpaceAccess(space, bob.did, "WRITE");
  await world.clock.advance(300);
  assertEquals(shown(bob.client.cell(space, "note")), "secret");
  await bob.link.unplug();
  await alice.client.revokeSpaceAccess(space, bob.did);
  await world.quit(other);
  const hasSecret = new Set<boolean>();
  world.laptop.onWrite = () => hasSecret.add(world.laptop.text.includes("secret"));
  await bob.tab!.pipe.release();
  await world.quit(bob);
  assertEquals([...hasSecret], [false]);
});

Deno.test("an erasure that is stored late lets in nothing from before another tab's denial", async () => {
  await using world = await keptLaptop();
  const { alice, bob, space } = world;
  const note = bob.client.cell(space, "note");
  record(note);
  await world.clock.advance(1_000);
  await bob.link.unplug();
  world.laptop.failure = new StoreError("The disk has failed", { code: "device" });
  world.clock.skew += 8 * 86_400_000;
  await world.clock.advance(60_000);
  assertEquals(shown(note), "loading");
  await alice.client.cell(space, "note").set("secret");
  await bob.link.plugIn();
  assertEquals(shown(note), "secret");
  await bob.link.unplug();
  bob.clock.sleep();
  world.laptop.failure = undefined;
  await alice.client.revokeSpaceAccess(space, bob.did);
  // A tab that keeps no replica stores the denial, and does not count the time away.
  const other = await world.openTab();
  record(other.client.cell(space, "note"));
  await world.clock.advance(1_000);
  await world.quit(other);

  const hasSecret = new Set<boolean>();
  world.laptop.onWrite = () => hasSecret.add(world.laptop.text.includes("secret"));
  await world.quit(bob);
  assertEquals([...hasSecret], [false]);
});

Deno.test("a new tab shows no document without another tab's write, though the stamps come late", async () => {
  await using world = await laptop();
  const { alice, bob, space } = world;
  await logOf(alice, space).set(["first"]);
  await bob.link.unplug();
  const tab = await world.openTab();
  const { down } = tab.link.wire;
  tab.link.onReply = (piece) => piece.includes("first") && queueMicrotask(() => down.hold());
  const log = logOf(tab, space);
  record(log);
  await world.clock.advance(100);
  logOf(bob, space).push("a");
  await world.clock.advance(100);
  assertEquals(shown(log), "loading");
  await down.release();
  assertEquals(shown(log), ["first", "a"]);
});

Deno.test("news of writes that have ended does not reorder those that a tab has since read", async () => {
  await using world = await laptop();
  const { alice, bob, space } = world;
  await logOf(alice, space).set([]);
  const { tabs } = bob.tab!;
  const [post, delayed] = [tabs.post, [] as Parameters<typeof tabs.post>[0][]];
  tabs.post = (message) => void delayed.push(message);
  await bob.link.unplug();
  logOf(bob, space).push("a");
  await bob.client.persisted();
  await bob.link.plugIn();
  await bob.client.persisted();
  await bob.link.unplug();
  logOf(bob, space).push("b");
  await bob.client.persisted();

  const next = await world.openOffline();
  logOf(next, space).push("c");
  await world.idle();
  for (const message of delayed) post(message);
  await world.kill(bob);
  await next.link.plugIn();
  await world.clock.advance(1_000);
  assertEquals(await world.stored("log"), ["a", "b", "c"]);
});

for (const isLate of ["the commit", "its news"]) {
  Deno.test(`a transaction that was sent while the store failed is not listed as rejected (${isLate} is late)`, async () => {
    await using world = await laptop();
    const { bob } = world;
    const other = await overtakenUpdate(world);
    world.laptop.failure = new StoreError("The disk is full", { code: "full" });
    const late = () => isLate === "the commit" ? bob.link.wire.up : other.link.wire.down;
    bob.link.tamperUp = (message) => {
      if (message.type === "commit" && JSON.stringify(message.writes).includes("11")) late().hold();
      return message;
    };
    await bob.link.plugIn();
    const held = late();
    bob.link.wire.losesClose = true;
    await world.kill(bob);
    if (isLate === "its news") world.laptop.failure = undefined;
    await world.clock.advance(1_000);
    await held.release();
    world.laptop.failure = undefined;
    await world.clock.advance(6_000);
    assertEquals(
      [
        await world.stored("count"),
        other.client.failedWrites.state.map(({ error }) => error.outcome),
      ],
      [11, isLate === "the commit" ? ["unknown"] : []],
    );
  });
}

Deno.test("late news of a failed write does not undo its dismissal", async () => {
  await using world = await laptop();
  const { alice, bob, space } = world;
  const { tabs } = bob.tab!;
  const [post, delayed] = [tabs.post, [] as Parameters<typeof tabs.post>[0][]];
  tabs.post = (message) => void delayed.push(message);
  await bob.link.unplug();
  bob.client.cell(space, "note").set("my text").catch(() => {});
  await alice.client.revokeSpaceAccess(space, bob.did);
  await bob.link.plugIn();
  const { client } = await world.openTab();
  await world.idle();
  await client.dismissFailedWrite(client.failedWrites.state[0].id);
  for (const message of delayed) post(message);
  await world.idle();
  assertEquals(client.failedWrites.state, []);
});

Deno.test("a write that a tab hears of after its commit does not show twice, though the clock was set back", async () => {
  await using world = await laptop();
  const { alice, bob, space } = world;
  await logOf(alice, space).set([]);
  record(logOf(bob, space));
  await world.idle();
  bob.tab!.pipe.hold();
  const other = await world.openOffline();
  logOf(other, space).push("a");
  await other.client.persisted();
  for (const { clock } of [bob, other]) clock.skew = -60_000;
  await other.link.plugIn();
  await bob.link.unplug();
  await bob.tab!.pipe.release();
  assertEquals(shown(logOf(bob, space)), ["a"]);
});

Deno.test("an offline tab shows the write of a new one, though the clock was set back", async () => {
  await using world = await laptop();
  const { alice, bob, space } = world;
  await logOf(alice, space).set([]);
  record(logOf(bob, space));
  await world.idle();
  await bob.link.unplug();
  const other = await world.openOffline();
  for (const { clock } of [bob, other]) clock.skew = -60_000;
  logOf(other, space).push("a");
  await world.idle();
  assertEquals(shown(logOf(bob, space)), ["a"]);
});

Deno.test("a tab that appears while a space opens has its writes shown, though the stamps never come", async () => {
  await using world = await laptop();
  const { alice, space } = world;
  await logOf(alice, space).set(["first"]);
  await world.kill(world.bob);
  const tab = await world.openTab();
  await world.idle();
  const { up, down } = tab.link.wire;
  down.hold();
  const log = logOf(tab, space);
  record(log);
  await world.idle();
  up.hold();
  const other = await world.openOffline();
  await down.release();
  await tab.link.unplug();
  logOf(other, space).push("a");
  await world.idle();
  assertEquals(shown(log), ["first", "a"]);
});

for (const when of ["before", "after"]) {
  Deno.test(`a write without a stamp is kept once, in a copy that another tab stored ${when} it`, async () => {
    await using world = await keptLaptop();
    const { alice, bob, space } = world;
    await logOf(alice, space).set([]);
    const other = await world.online();
    record(logOf(other, space));
    record(bob.client.cell(space, "note"));
    await world.clock.advance(1_000);
    if (when === "before") await world.quit(other);
    await bob.client.cell(space, "note").set("a change that has this tab read the store");
    await bob.client.persisted();
    bob.link.wire.down.hold();
    const writes = [[":log", [["push", [], ["a"]]]]];
    const committed = coreOf(bob.client).bridge.call("tryCommit", space, { writes } as never);
    await world.clock.advance(1_000);
    if (when === "after") await world.quit(other);
    await bob.link.wire.down.release();
    await committed;
    await world.quit(bob);
    assertEquals(await logOf(await world.offline(), space).get(), ["a"]);
  });
}

Deno.test("a message that changes no document of a space does not hide another tab's write there", async () => {
  await using world = await laptop();
  const { alice, bob, space } = world;
  const elsewhere = await alice.client.createSpace({ grants: { [bob.did]: "READ" } });
  await logOf(alice, space).set([]);
  for (const each of [space, elsewhere]) record(logOf(bob, each));
  await world.clock.advance(1_000);
  bob.tab!.pipe.hold();
  const other = await world.openOffline();
  logOf(other, space).push("a");
  await world.clock.advance(1_000);
  await logOf(alice, elsewhere).set(["later"]);
  await world.idle();
  await bob.link.unplug();
  await bob.tab!.pipe.release();
  assertEquals([shown(logOf(bob, elsewhere)), shown(logOf(bob, space))], [["later"], ["a"]]);
});
