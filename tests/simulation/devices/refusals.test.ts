import { assertEquals } from "@std/assert";
import { laptop } from "../../offline/laptop.ts";
import { record, shown } from "../../support/observe.ts";
import { wasRefused } from "./refusals.ts";

Deno.test("only a write that the server has refused may stop showing before its caller hears", async () => {
  await using world = await laptop();
  const { alice, bob, space } = world;
  await alice.client.cell(space, "log").set([]);
  const log = bob.client.cell<string[]>(space, "log");
  record(log);
  await log.push("#t1#");
  bob.link.wire.up.hold();
  let isReported = false;
  log.push("#t2#").catch(() => isReported = true);
  await bob.client.persisted();
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  const look = () => [shown(log), ["#t1#", "#t2#"].filter((it) => wasRefused(bob.link, it))];
  assertEquals(look(), [["#t1#", "#t2#"], []]);

  bob.tab!.pipe.hold();
  await bob.link.wire.up.release();
  await world.idle();
  assertEquals([look(), isReported], [[["#t1#"], ["#t2#"]], false]);
  await bob.tab!.pipe.release();
  await world.idle();
  assertEquals(isReported, true);
});
