import { assert, assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { ClosedError, StoreError } from "../../mod.ts";
import { collection, handler, pattern } from "../../runner/builder/mod.ts";
import { shown, track } from "../support/observe.ts";
import { RawClient } from "../support/raw_client.ts";
import type { Person } from "../support/world.ts";
import { laptop } from "./laptop.ts";

const failures = ({ client }: Person) =>
  client.failedWrites.state.map(({ error, input }) => [
    error.code ?? error.name,
    error.outcome,
    "value" in input && input.value,
  ]);

Deno.test("writes made offline show after a restart, and land once, ahead of later ones", async () => {
  await using world = await laptop();
  const { bob, space } = world;
  await bob.link.unplug();
  bob.client.cell(space, "log").set(["a"]);
  bob.client.cell<string[]>(space, "log").push("b");
  await bob.client.persisted();
  await world.kill(bob);

  const next = await world.openOffline();
  const log = next.client.cell<string[]>(space, "log");
  log.subscribe(() => {});
  log.push("c");
  await world.idle();
  assertEquals([shown(log), next.client.device.state.otherWrites], [["a", "b", "c"], 2]);
  await next.link.plugIn();
  assertEquals([await world.stored("log"), shown(log)], [["a", "b", "c"], ["a", "b", "c"]]);
  assertEquals([world.outbox(), next.client.device.state.otherWrites], [[], 0]);
});

Deno.test("a write whose answer was lost is not applied again after a restart", async () => {
  await using world = await laptop();
  const { bob, space } = world;
  bob.link.wire.down.hold();
  bob.client.cell<number>(space, "count").increment(1);
  await world.clock.advance(100);
  assertEquals([await world.stored("count"), world.outbox().length], [1, 1]);
  await world.kill(bob);
  const next = await world.openTab();
  await world.clock.advance(1_000);
  assertEquals([await world.stored("count"), world.outbox(), failures(next)], [1, [], []]);
});

Deno.test("the server refuses a stamp that it has applied, from whichever session it comes", async () => {
  await using world = await laptop();
  const { bob, space } = world;
  await bob.client.cell(space, "note").set("first");
  const { stamp: [tab, n] } = bob.link.sent.findLast(({ type }) => type === "commit")!;
  const other = await RawClient.inSpace(world, "bob", space);
  const verdicts = await other.send(
    other.commit(":note", "again", { stamp: [tab, n, 0] }),
    other.commit(":note", "next", { stamp: [tab, n + 1, 0] }),
  );
  assertEquals(verdicts.map(({ type }) => type), ["commit/failed", "commit/applied"]);
});

Deno.test("a write that is answered at once is never stored", async () => {
  await using world = await laptop();
  await world.clock.advance(100);
  const { writes } = world.laptop;
  await world.bob.client.cell(world.space, "note").set("quick");
  await world.clock.advance(100);
  assertEquals(world.laptop.writes, writes);
});

Deno.test("a transaction lands after a restart if what it read is unchanged, and is kept if not", async () => {
  await using world = await laptop();
  const { alice, bob, space } = world;
  await alice.client.cell(space, "other").set("other");
  const [note, other] = ["note", "other"].map((id) => bob.client.cell<string>(space, id));
  await Promise.all([note.get(), other.get()]);
  await bob.link.unplug();
  note.set("hi");
  note.update((text) => `${text}!`);
  note.update((text) => `${text}?`);
  other.update((text) => `${text} words`);
  await bob.client.persisted();
  await world.kill(bob);
  await alice.client.cell(space, "other").set("changed");

  const next = await world.openTab();
  await world.clock.advance(1_000);
  assertEquals([await world.stored("note"), await world.stored("other")], ["hi!?", "changed"]);
  assertEquals(failures(next), [["ConflictError", "rejected", "other words"]]);
  await world.kill(next);

  const [third, fourth] = [await world.openTab(), await world.openTab()];
  await third.client.dismissFailedWrite(third.client.failedWrites.state[0].id);
  await world.idle();
  assertEquals([failures(third), failures(fourth)], [[], []]);
  assert(!world.laptop.text.includes("words"));
});

for (const restarts of [false, true]) {
  Deno.test(`a write to a space that was revoked meanwhile is kept (restart: ${restarts})`, async () => {
    await using world = await laptop();
    let { alice, bob, space } = world;
    await bob.link.unplug();
    bob.client.cell(space, "note").set("my text");
    await bob.client.persisted();
    await alice.client.revokeSpaceAccess(space, bob.did);
    if (restarts) {
      await world.kill(bob);
      bob = await world.openOffline();
    }
    await bob.link.plugIn();
    const outcome = restarts ? "unknown" : "rejected";
    assertEquals([failures(bob), world.outbox()], [[["denied", outcome, "my text"]], []]);
    await alice.client.grantSpaceAccess(space, bob.did, "WRITE");
    await world.clock.advance(10_000);
    assertEquals(await world.stored("note"), "hello");
  });
}

Deno.test("a stored write's caller hears of its failure only once the store has lost it", async () => {
  await using world = await laptop();
  const { alice, bob, space } = world;
  await bob.link.unplug();
  const write = track(bob.client.cell(space, "note").set("refused"));
  await bob.client.persisted();
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  const whenTold: string[][] = [];
  bob.client.addEventListener("writefailed", () => whenTold.push(world.outbox()));
  world.laptop.latency = () => 50;
  await bob.link.plugIn();
  assertEquals([write.error.code, whenTold, failures(bob)], ["level", [[]], []]);
});

Deno.test("closing offline leaves the writes to the next client, and says that their outcome is unknown", async () => {
  await using world = await laptop();
  const { bob, space } = world;
  await bob.link.unplug();
  const write = bob.client.cell(space, "note").set("later");
  await bob.client.close();
  assertEquals((await assertRejects(() => write, ClosedError)).outcome, "unknown");
  await world.openTab();
  await world.clock.advance(1_000);
  assertEquals(await world.stored("note"), "later");
});

Deno.test("a full store gives a typed state, and the client goes on in memory", async () => {
  await using world = await laptop();
  const { bob, space } = world;
  world.laptop.failure = new StoreError("The disk is full", { code: "full" });
  await bob.link.unplug();
  const write = track(bob.client.cell(space, "note").set("in memory"));
  await assertRejects(() => bob.client.persisted(), StoreError, "full");
  assertEquals(bob.client.device.state.error?.code, "full");
  await bob.link.plugIn();
  assertEquals([write.status, await world.stored("note")], ["resolved", "in memory"]);
  world.laptop.failure = undefined;
  await world.clock.advance(10_000);
  assertEquals([bob.client.device.state.status, world.outbox()], ["ready", []]);
});

const List = pattern({ name: "list", state: z.object({ n: z.number().default(0) }) }, (state) => {
  const items = collection("items", { schema: z.object({ text: z.string() }) });
  return {
    items,
    add: handler((text: string) => {
      state.key("n").increment(1);
      return items.add({ text });
    }),
    rename: handler(({ id, text }: { id: string; text: string }) => items.cell(id).set({ text })),
  };
});

for (const isServed of [false, true]) {
  Deno.test(`handler calls are delivered once, with the ids that they showed (served: ${isServed})`, async () => {
    await using world = await laptop([List], isServed);
    const { alice, bob, space } = world;
    const list = await bob.client.createPiece(space, List, { id: "root" });
    const items = bob.client.collection(space, "root:items").query();
    items.subscribe(() => {});
    await list.handlers.add("first");
    bob.link.wire.down.hold();
    list.handlers.add("answer lost");
    await world.clock.advance(100);
    await bob.link.unplug();
    list.handlers.add("offline");
    await world.idle();
    const { id } = (await items.get()).items.find(({ value }) =>
      JSON.stringify(value).includes("offline")
    )!;
    list.handlers.rename({ id, text: "renamed" });
    await bob.client.persisted();
    await world.kill(bob);

    const next = await world.openTab();
    await world.clock.advance(1_000);
    const page = await alice.client.collection<{ text: string }>(space, "root:items").query().get();
    assertEquals(page.items.map(({ value }) => value.text).sort(), [
      "answer lost",
      "first",
      "renamed",
    ]);
    assertEquals([await world.stored("root"), world.outbox(), failures(next)], [{ n: 3 }, [], []]);
  });
}

Deno.test("a steady run of writes that are answered quickly never reaches the disk", async () => {
  await using world = await laptop();
  const { bob, space, clock } = world;
  await clock.advance(100);
  const before = world.laptop.writes;
  const write = async (n: number) => {
    bob.link.wire.down.hold();
    bob.client.cell(space, "note").set(n);
    await clock.advance(n);
    await bob.link.wire.down.release();
  };
  for (let i = 0; i < 10; i++) await write(10);
  assertEquals(world.laptop.writes, before);
  await write(25);
  assertEquals(world.laptop.writes, before + 1);
});
