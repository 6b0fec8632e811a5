// A store that fails as its tab connects goes on saying that the tab's writes were never sent.
import { assertEquals } from "@std/assert";
import { StoreError } from "../../mod.ts";
import { RawClient } from "../support/raw_client.ts";
import { laptop, overtakenUpdate } from "./laptop.ts";

const failure = new StoreError("The disk has failed", { code: "device" });

Deno.test("a transaction that arrives late is not listed as rejected, though the store has recovered", async () => {
  await using world = await laptop();
  const { bob } = world;
  const other = await overtakenUpdate(world);
  world.laptop.failure = failure;
  bob.link.tamperUp = (message) => {
    const isRerun = message.type === "commit" && JSON.stringify(message.writes).includes("11");
    if (isRerun) bob.link.wire.up.hold();
    return message;
  };
  await bob.link.plugIn();
  const { wire } = bob.link;
  wire.losesClose = true;
  await world.kill(bob);
  world.laptop.failure = undefined;
  await world.clock.advance(1_000);
  await wire.up.release();
  assertEquals(await world.stored("count"), 11);
  assertEquals(other.client.failedWrites.state.map(({ error }) => error.outcome), ["unknown"]);
});

for (const sender of ["its tab", "an adopter"]) {
  Deno.test(`a write that ${sender} has sent is not applied again once the server has forgotten the tab`, async () => {
    await using world = await laptop();
    const { alice, bob, space } = world;
    await alice.client.cell(space, "log").set([]);
    await bob.link.unplug();
    bob.client.cell(space, "log").push("a");
    await bob.client.persisted();
    const tab = sender === "its tab" ? bob : await world.openOffline();
    if (tab !== bob) await world.kill(bob);
    world.laptop.failure = failure;
    await tab.link.plugIn();
    assertEquals(await world.stored("log"), ["a"]);
    await world.kill(tab);
    world.laptop.failure = undefined;

    const raw = await RawClient.inSpace(world, "bob", space);
    for (let i = 0; i < 128; i++) {
      await raw.send(raw.commit(":note", i, { stamp: [`tab${i}`, 1, 1] }));
    }
    const { client } = await world.openTab();
    await client.synced(space);
    assertEquals(await world.stored("log"), ["a"]);
    assertEquals(client.failedWrites.state.map(({ error }) => error.outcome), ["unknown"]);
  });
}
