import { assertEquals } from "@std/assert";
import * as z from "zod";
import { type DID, StoreError } from "../../mod.ts";
import { follow, grantSpaceAccess, handler, pattern } from "../../runner/builder/mod.ts";
import { didOf } from "../support/keys.ts";
import { record, track } from "../support/observe.ts";
import { otherOf, probePattern } from "../support/probe.ts";
import { RawClient } from "../support/raw_client.ts";
import type { Person } from "../support/world.ts";
import { laptop } from "./laptop.ts";

const failures = ({ client }: Person) =>
  client.failedWrites.state.map(({ error }) => error.outcome);

const Probe = probePattern({
  handle({ state }, what: "far" | "near" | "claim" | "grant" | "either") {
    if (what === "either") {
      const far = otherOf(state).key("n");
      return (far.get() === 0 ? far : state.key("n")).increment(1);
    }
    if (what === "claim") {
      const n = otherOf(state).key("n");
      if (n.get() !== 0) throw new Error("It ran on its own effect");
      return n.set(1);
    }
    if (what === "grant") grantSpaceAccess(otherOf(state), didOf("carol"), "READ");
    (what === "far" ? otherOf(state) : state).key("n").increment(1);
  },
});

/** The space's probe links to one in a space that Bob owns. */
async function linked(isServed: boolean) {
  const world = await laptop([Probe], isServed);
  const { alice, bob, space } = world;
  const farSpace = await alice.client.createSpace({ grants: { [bob.did]: "OWNER" } });
  const far = await alice.client.createPiece(farSpace, Probe, { id: "root" });
  const { handlers } = await bob.client.createPiece(space, Probe, {
    id: "root",
    state: { other: far.link },
  });
  const count = (did: string) =>
    alice.client.cell<{ n: number }>(did, "root").key("n").get({ fresh: true });
  return Object.assign(world, {
    farSpace,
    run: (what: string) => track(handlers.run(what)),
    counts: async () => [await count(space), await count(farSpace)],
    async restartTab() {
      await bob.client.persisted();
      await world.kill(bob);
    },
  });
}

for (const what of ["far", "claim", "grant"]) {
  Deno.test(`a served call that was cut short has its effect in another space once (${what})`, async () => {
    await using world = await linked(true);
    const { alice, farSpace } = world;
    world.faults.onDurable = ({ documents }) => {
      if (documents.some(({ space }) => space === farSpace)) world.runtimeThread!.toWorker.hold();
    };
    world.run(what);
    await world.idle();
    world.faults.onDurable = undefined;
    await world.restartTab();
    await world.restart();
    if (what === "grant") await alice.client.revokeSpaceAccess(farSpace, didOf("carol"));
    assertEquals(world.outbox().length, 1);

    const next = await world.openTab();
    await world.clock.advance(1_000);
    const { principals } = (await alice.client.spaceMembers(farSpace).get())!;
    assertEquals(
      [await world.counts(), didOf("carol") in principals, failures(next), world.outbox()],
      [what === "grant" ? [1, 0] : [0, 1], false, [], []],
    );
  });
}

for (const what of ["far", "grant"]) {
  Deno.test(`a served call whose record has made room for other tabs' is not run again (${what})`, async () => {
    await using world = await linked(true);
    const { alice, space, farSpace } = world;
    world.faults.onDurable = ({ documents }) => {
      if (documents.some(({ space }) => space === farSpace)) world.runtimeThread!.toWorker.hold();
    };
    world.run(what);
    await world.idle();
    world.faults.onDurable = undefined;
    await world.restartTab();
    await world.restart();
    if (what === "grant") await alice.client.revokeSpaceAccess(farSpace, didOf("carol"));
    const elsewhere = await RawClient.inSpace(world, "bob", space);
    const event = { calls: [["root", { handler: "run", event: "far" }]] };
    for (let tab = 0; tab < 32; tab++) {
      await elsewhere.send(
        elsewhere.commit("", 0, { writes: [], event, stamp: [`t${tab}`, 1, 1] }),
      );
    }
    const before = await world.counts();
    assertEquals(before, [0, what === "far" ? 33 : 32]);

    const next = await world.openTab();
    await world.clock.advance(1_000);
    const { principals } = (await alice.client.spaceMembers(farSpace).get())!;
    assertEquals(
      [await world.counts(), didOf("carol") in principals, failures(next)],
      [before, false, ["unknown"]],
    );
  });
}

Deno.test("a served call with only an effect elsewhere counts as applied, though its answer was lost", async () => {
  await using world = await linked(true);
  world.faults.onDurable = () => world.bob.link.wire.down.hold();
  for (const what of ["far", "far", "near"]) world.run(what);
  await world.clock.advance(100);
  world.faults.onDurable = undefined;
  await world.restartTab();
  assertEquals([await world.counts(), world.outbox().length], [[1, 2], 3]);
  const next = await world.openTab();
  await world.clock.advance(1_000);
  assertEquals([await world.counts(), failures(next)], [[1, 2], []]);
});

for (const wasSent of [false, true]) {
  Deno.test(`an unserved call writes another space once across a restart (sent: ${wasSent})`, async () => {
    await using world = await linked(false);
    world.run("far");
    await world.clock.advance(100);
    const { wire } = world.bob.link;
    if (wasSent) world.faults.onDurable = () => wire.down.hold();
    else await world.bob.link.unplug();
    world.run("far");
    await world.clock.advance(100);
    await world.restartTab();
    assertEquals(await world.counts(), [0, wasSent ? 2 : 1]);
    const next = await world.openTab();
    await world.clock.advance(1_000);
    assertEquals([await world.counts(), failures(next)], [
      [0, 2],
      wasSent ? ["unknown"] : [],
    ]);
  });
}

Deno.test("an unserved call that wrote another space is not listed as rejected once a later write has landed", async () => {
  await using world = await linked(false);
  world.run("far");
  await world.clock.advance(100);
  world.faults.onDurable = () => world.bob.link.wire.down.hold();
  world.run("far");
  world.bob.client.cell(world.space, "note").set("later");
  await world.clock.advance(100);
  await world.restartTab();
  assertEquals([await world.counts(), await world.stored("note")], [[0, 2], "later"]);
  const next = await world.openTab();
  await world.clock.advance(1_000);
  assertEquals([await world.counts(), failures(next)], [[0, 2], ["unknown"]]);
});

Deno.test("an adopted call does not run again once its own tab's commit has arrived late", async () => {
  const Counter = pattern(
    { name: "counter", state: z.object({ n: z.number().default(0) }) },
    (state) => ({
      count: handler(() => state.key("n").set(state.key("n").get() + 1)),
    }),
  );
  await using world = await laptop([Counter]);
  const { bob, space } = world;
  const { handlers } = await bob.client.createPiece(space, Counter, { id: "root" });
  const other = await world.openTab();
  await other.client.piece<typeof Counter>(space).handlers.count();
  await handlers.count();
  const states = record(other.client.cell<{ n: number }>(space, "root").key("n"));
  await world.idle();
  const wires = [bob.link.wire, other.link.wire];
  for (const { up } of wires) up.hold();
  wires[0].losesClose = true;
  handlers.count();
  await bob.client.persisted();
  await world.kill(bob);
  await world.clock.advance(1_000);
  for (const { up } of wires) await up.release();
  const counts = states.flatMap((state) => state.status === "ready" ? state.value : []);
  assertEquals([Math.max(...counts), await world.stored("root"), failures(other)], [
    3,
    { n: 3 },
    [],
  ]);
});

Deno.test("an unserved call that comes back from another space lands, though later writes have", async () => {
  await using world = await linked(false);
  const { alice, bob, space, farSpace } = world;
  const far = alice.client.cell<{ n: number }>(farSpace, "root").key("n");
  bob.client.cell(farSpace, "root").subscribe(() => {});
  bob.client.piece<typeof Probe>(farSpace).outputs.state.subscribe(() => {});
  world.run("either");
  await world.clock.advance(100);
  await far.set(0);
  await world.idle();
  bob.link.wire.down.hold();
  await far.set(5);
  const call = world.run("either");
  bob.client.cell(space, "note").set("later");
  await world.idle();
  assertEquals(await world.stored("note"), "later");
  await bob.link.wire.down.release();
  await world.clock.advance(100);
  assertEquals([call.error, await world.counts()], [undefined, [1, 5]]);
});

Deno.test("an unserved call does not write another space while the store says that it was never sent", async () => {
  await using world = await linked(false);
  world.run("far");
  await world.clock.advance(100);
  await world.bob.link.unplug();
  const call = world.run("far");
  await world.clock.advance(100);
  world.laptop.failure = new StoreError("The disk is full", { code: "full" });
  await world.bob.link.plugIn();
  assertEquals([await world.counts(), call.error?.outcome], [[0, 1], "unknown"]);
  await world.kill(world.bob);
  world.laptop.failure = undefined;
  await world.openTab();
  await world.clock.advance(1_000);
  assertEquals(await world.counts(), [0, 2]);
});

const Poll = pattern({ name: "poll", state: z.object({ n: z.number().default(0) }) }, (state) => ({
  vote: handler(() => state.key("n").increment(1), { needs: "READ" }),
  voteIn: handler((space: DID) => {
    follow<{ n: number }>({ $link: { space, id: "root" } }, () => true).key("n").increment(1);
  }, { needs: "READ" }),
}));

Deno.test("a reader's served calls are delivered once across a restart", async () => {
  await using world = await laptop([Poll], true);
  const { alice, bob, space } = world;
  await alice.client.createPiece(space, Poll, { id: "root" });
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  const { handlers } = bob.client.piece<typeof Poll>(space);
  await handlers.vote();
  bob.link.wire.down.hold();
  handlers.vote();
  await world.clock.advance(100);
  await bob.link.unplug();
  handlers.vote();
  await bob.client.persisted();
  await world.kill(bob);
  assertEquals(await world.stored("root"), { n: 2 });
  const next = await world.openTab();
  await world.clock.advance(1_000);
  assertEquals([await world.stored("root"), failures(next), world.outbox()], [{ n: 3 }, [], []]);
});

Deno.test("a reader's kept call can write a space in which they are a writer", async () => {
  await using world = await laptop([Poll], true);
  const { alice, bob, space } = world;
  const far = await bob.client.createSpace();
  await bob.client.cell(far, "root").set({ n: 0 });
  await alice.client.createPiece(space, Poll, { id: "root" });
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  await bob.client.piece<typeof Poll>(space).handlers.voteIn(far);
  assertEquals(await bob.client.cell(far, "root").get({ fresh: true }), { n: 1 });
});

Deno.test("an adopted call that fails with the store does not come back to the outbox", async () => {
  await using world = await linked(false);
  const { bob, laptop, clock } = world;
  await bob.link.unplug();
  // It has yet to load the other space, so it is stored as a call that writes only its own.
  world.run("far");
  await clock.advance(100);
  await world.restartTab();
  laptop.failure = new StoreError("The disk is full", { code: "full" });
  laptop.latency = () => 20;
  const opening = world.openTab();
  await clock.advance(200);
  const next = await opening;
  for (let i = 0; i < 50; i++) {
    next.client.persisted().catch(() => {});
    await clock.advance(10);
  }
  laptop.failure = undefined;
  await clock.advance(6_000);
  assertEquals([await world.counts(), failures(next).length, world.outbox()], [[0, 0], 1, []]);
});
