import { assertEquals } from "@std/assert";
import { ClusterWorld } from "../simulation/cluster_world.ts";
import { values } from "./room.ts";

/** Alice and Bob are present, each through a router of their own. */
async function routed() {
  const world = new ClusterWorld();
  await world.clock.advance(2_000);
  const [alice, bob] = [await world.join("alice"), await world.join("bob")];
  const space = await alice.client.createSpace({ grants: { [bob.did]: "READ" } });
  const [hers, his] = [alice, bob].map(({ client }) => client.presence(space));
  hers.set("alice");
  his.set("bob");
  await world.idle();
  assertEquals(values(hers), ["alice", "bob"]);
  return Object.assign(world, { bob, space, hers, his });
}

Deno.test("peers return as the same sessions after a failover", async () => {
  await using world = await routed();
  const before = await world.hers.get();
  world.ownerOf(world.space)!.machine.kill();
  await world.idle();
  assertEquals(values(world.hers), ["alice"]);
  await world.clock.advance(10_000);
  assertEquals(await world.hers.get(), before);
});

Deno.test("a peer leaves when its router dies", async () => {
  await using world = await routed();
  world.routers[1].machine.kill();
  await world.clock.advance(20_000);
  assertEquals(values(world.hers), ["alice"]);
});

Deno.test("behind a router, a slow peer gets the latest state and no backlog", async () => {
  await using world = await routed();
  const { bob, hers, his } = world;
  bob.link.wire.down.hold();
  bob.link.clearRecord();
  for (let i = 0; i < 40; i++) {
    hers.set("x".repeat(4_000) + i);
    await world.idle();
  }
  hers.set("latest");
  await world.idle();
  bob.link.wire.down.release();
  await world.idle();
  assertEquals([values(his), bob.link.count("watch/change") < 20], [["bob", "latest"], true]);
});
