import { assertEquals } from "@std/assert";
import { laptop } from "../../offline/laptop.ts";
import { record, shown } from "../../support/observe.ts";
import { Arrivals } from "./arrivals.ts";

Deno.test("a tab hides another's write only from an update until its stamps arrive", async () => {
  await using world = await laptop();
  const { alice, bob, clock, space } = world;
  const arrivals = new Arrivals(bob.link, () => clock.elapsed);
  await alice.client.cell(space, "log").set([]);
  const log = bob.client.cell(space, "log");
  record(log);
  await clock.advance(10);
  bob.link.wire.up.hold();
  const other = await world.openOffline();
  const madeAt = clock.elapsed;
  other.client.cell<string[]>(space, "log").push("bob's").catch(() => {});
  const look =
    async () => (await clock.advance(10), [shown(log), arrivals.mayInclude(space, madeAt)]);
  assertEquals(await look(), [["bob's"], false]);

  await alice.client.cell<string[]>(space, "log").push("alice's");
  assertEquals(await look(), [["alice's"], true]);
  bob.link.wire.down.hold();
  await bob.link.wire.up.release();
  assertEquals(await look(), [["alice's"], true]);
  await bob.link.wire.down.release();
  assertEquals(await look(), [["alice's", "bob's"], false]);
});
