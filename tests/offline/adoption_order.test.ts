// The writes of tabs that have gone keep their order, whatever interrupts their delivery.
import { assertEquals } from "@std/assert";
import type { DID } from "../../mod.ts";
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
