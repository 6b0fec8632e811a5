import { assert, assertEquals } from "@std/assert";
import { record } from "../support/observe.ts";
import { together, values } from "./room.ts";

Deno.test("a slow upload carries the latest value, and no backlog", async () => {
  await using world = await together();
  const { bob, clock, hers, his } = world;
  for (const end of [() => his.set("latest"), () => his.clear()]) {
    bob.link.wire.up.hold();
    bob.link.clearRecord();
    for (let i = 0; i < 50; i++) {
      his.set("x".repeat(4_000) + i);
      await clock.advance(20);
    }
    end();
    await world.idle();
    bob.link.wire.up.release();
    await world.idle();
    assertEquals(values(hers).slice(1), values(his).slice(0, -1));
    assert(bob.link.count("presence") <= 5, `${bob.link.count("presence")}`);
  }
  assertEquals(values(hers), ["alice"]);
});

Deno.test("a value that was waiting for a link that died is sent on the next, and so are later ones", async () => {
  await using world = await together();
  const { bob, clock, hers, his } = world;
  bob.link.wire.mute();
  for (let i = 0; i < 100; i++) {
    his.set(i);
    await world.idle();
  }
  await clock.advance(30_000);
  assertEquals(values(hers), ["alice", 99]);
  his.set("later");
  await world.idle();
  assertEquals(values(hers), ["alice", "later"]);
});

/** Bob's host takes nothing while Alice sets a hundred values. */
async function blocked() {
  const world = await together();
  const states = record(world.his);
  world.bob.thread.toHost.hold();
  for (let i = 1; i <= 100; i++) {
    world.hers.set(i);
    await world.clock.advance(20);
  }
  return Object.assign(world, { states });
}

Deno.test("a blocked host gets the latest state, and no backlog", async () => {
  await using world = await blocked();
  const { bob, hers, his, states } = world;
  bob.thread.toHost.release();
  await world.idle();
  assertEquals(values(his), ["bob", 100]);
  assert(states.length < 40, `${states.length}`);
  hers.set("next");
  await world.idle();
  assertEquals(values(his), ["bob", "next"]);
});

Deno.test("what a blocked host has missed does not reach it after a revoke", async () => {
  await using world = await blocked();
  const { alice, bob, his, space, states } = world;
  await alice.client.revokeSpaceAccess(space, bob.did);
  await world.idle();
  bob.thread.answered.length = 0;
  bob.thread.toHost.release();
  await world.idle();
  assertEquals(bob.thread.answered.filter((batch) => `${batch}`.includes('"document"')), []);
  assertEquals([values(his), states.some((state) => values({ state })[1] === 100)], [
    "denied",
    false,
  ]);
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  await world.idle();
  assertEquals(values(his), ["bob", 100]);
});
