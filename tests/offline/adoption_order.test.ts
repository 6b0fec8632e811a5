// The writes of tabs that have gone keep their order, whatever interrupts their delivery.
import { assertEquals } from "@std/assert";
import type { DID } from "../../mod.ts";
import { record } from "../support/observe.ts";
import type { Person } from "../support/world.ts";
import { laptop } from "./laptop.ts";

const logOf = ({ client }: Person, space: DID) => client.cell<string[]>(space, "log");

Deno.test("two dead tabs' writes keep their order through a denial that ends before their adoption", async () => {
  await using world = await laptop();
  const { alice, bob, space } = world;
  await logOf(alice, space).set([]);
  const second = await world.openOffline();
  await bob.link.unplug();
  for (const [tab, item] of [[bob, "a"], [second, "b"], [bob, "c"]] as const) {
    logOf(tab, space).push(item);
    await tab.client.persisted();
    await world.idle();
  }
  await alice.client.revokeSpaceAccess(space, bob.did);
  await world.openTab();
  await world.idle();
  await alice.client.grantSpaceAccess(space, bob.did, "WRITE");
  await world.idle();
  for (const tab of [bob, second]) await world.kill(tab);
  await world.clock.advance(1_000);
  assertEquals(await world.stored("log"), ["a", "b", "c"]);
});

for (const kind of ["a transaction", "a push"]) {
  Deno.test(`${kind} that fails in a tab which is then killed does not land behind that tab's write`, async () => {
    await using world = await laptop();
    const { alice, bob, space } = world;
    await logOf(alice, space).set([]);
    record(logOf(bob, space));
    await world.idle();
    await bob.link.unplug();
    if (kind === "a push") logOf(bob, space).push("earlier");
    else logOf(bob, space).update((log) => [...log!, "earlier"]);
    await bob.client.persisted();
    await world.kill(bob);
    await alice.client.cell(space, "log").set("no list");

    const next = await world.openOffline();
    logOf(next, space).set([]);
    await next.client.persisted();
    world.laptop.latency = () => 100;
    world.laptop.onWrite = (writer, step) => {
      const isDecided = kind === "a push"
        ? next.link.sent.some(({ type }) => type === "commit")
        : world.outbox().every((key) => !key.endsWith("/"));
      if (writer === next.tab && step === "before" && isDecided) next.thread.worker.terminate();
    };
    const online = next.link.plugIn();
    await world.clock.advance(3_000);
    await online;
    await world.kill(next);
    world.laptop.latency = () => 0;
    await world.clock.advance(1_000);
    const { client } = await world.openTab();
    await world.clock.advance(1_000);
    assertEquals([await world.stored("log"), client.failedWrites.state.length], [[], 1]);
  });
}

for (const cause of ["a conflict", "a revoke"]) {
  Deno.test(`synced() waits until an earlier run's write that fails by ${cause} is listed`, async () => {
    await using world = await laptop();
    const { alice, bob, space } = world;
    const note = bob.client.cell<string>(space, "note");
    record(note);
    await world.idle();
    await bob.link.unplug();
    note.update((text) => `${text}!`);
    await bob.client.persisted();
    await world.kill(bob);
    if (cause === "a revoke") await alice.client.revokeSpaceAccess(space, bob.did);
    else await alice.client.cell(space, "note").set("changed");

    const { client, link } = await world.openOffline();
    world.laptop.latency = () => 20;
    const listed = client.synced().then(() => client.failedWrites.state.length);
    const online = link.plugIn();
    await world.clock.advance(3_000);
    await online;
    world.laptop.latency = () => 0;
    assertEquals(await listed, 1);
  });
}

Deno.test("a dead tab's write whose news was lost goes ahead of its follower, behind one to another space", async () => {
  await using world = await laptop();
  const { alice, bob, space } = world;
  const elsewhere = await alice.client.createSpace({ grants: { [bob.did]: "WRITE" } });
  await logOf(alice, space).set([]);
  await world.openTab();
  await bob.link.unplug();
  bob.tab!.tabs.post = ((post) => (news) => `${news}`.includes("stored") || post(news))(
    bob.tab!.tabs.post,
  );
  bob.client.cell(elsewhere, "note").set("first");
  logOf(bob, space).push("a");
  await bob.client.persisted();
  await world.kill(bob);
  const next = await world.openOffline();
  logOf(next, space).push("b");
  await next.client.persisted();
  await world.kill(next);
  await world.clock.advance(12_000);
  assertEquals(await world.stored("log"), ["a", "b"]);
});
