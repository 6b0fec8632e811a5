import { assert, assertEquals } from "@std/assert";
import type { DID, RuntimeClient } from "../../mod.ts";
import { World } from "../support/world.ts";
import { values } from "./room.ts";

/** Each admits Bob to a new space under `root`, and gives that space and what ends his access. */
const WAYS: Record<
  string,
  (
    owner: RuntimeClient,
    root: DID,
    bob: DID,
    world: World,
  ) => Promise<[DID, () => Promise<unknown>]>
> = {
  async "a group"(owner, root, bob) {
    const team = await owner.createSpace({ parent: root, grants: { [bob]: "READ" } });
    const space = await owner.createSpace({ parent: root, grants: { [`group:${team}`]: "READ" } });
    return [space, () => owner.revokeSpaceAccess(team, bob)];
  },
  async "a parent"(owner, root, bob) {
    await owner.grantSpaceAccess(root, bob, "READ");
    const space = await owner.createSpace({ parent: root, grants: { [bob]: "READ" } });
    return [space, () => owner.revokeSpaceAccess(root, bob)];
  },
  async "an expiry"(owner, root, bob, { clock }) {
    await owner.grantSpaceAccess(root, bob, "READ", { until: clock.now() + 1_000 });
    return [root, () => clock.advance(1_000)];
  },
  async "the deletion of a group"(owner, root, bob) {
    const team = await owner.createSpace({ parent: root, grants: { [bob]: "READ" } });
    const space = await owner.createSpace({ parent: root, grants: { [`group:${team}`]: "READ" } });
    return [space, () => owner.deleteSpace(team)];
  },
};

for (const [way, admit] of Object.entries(WAYS)) {
  Deno.test(`a peer who loses access through ${way} leaves, and is sent no more`, async () => {
    await using world = await World.shared("none");
    const { alice, bob } = world;
    const [space, end] = await admit(alice.client, world.space, bob.did, world);
    const [hers, his] = [alice, bob].map(({ client }) => client.presence(space));
    hers.set("alice");
    his.set("bob");
    await world.idle();
    assertEquals([values(hers), values(his)], [["alice", "bob"], ["bob", "alice"]]);
    await end();
    hers.set("secret");
    his.set("outside");
    await world.idle();
    assertEquals([values(hers), values(his)], [["secret"], "denied"]);
    assert(!bob.link.receivedText.includes("secret"));
  });
}

Deno.test("the deletion of a space ends its rooms", async () => {
  await using world = await World.shared();
  const rooms = [world.alice, world.bob].map(({ client }) => client.presence(world.space));
  for (const room of rooms) room.set("here");
  await world.idle();
  assertEquals(values(rooms[1]), ["here", "here"]);
  await world.alice.client.deleteSpace(world.space);
  await world.idle();
  assertEquals(rooms.map(values), ["denied", "denied"]);
});

Deno.test("a client that takes another's id gets a seat of its own", async () => {
  await using world = await World.shared();
  const [alice, bob] = [
    await world.join("alice", { id: "same" }),
    await world.join("bob", { id: "same" }),
  ];
  const hers = alice.client.presence(world.space);
  hers.set("alice");
  await world.idle();
  bob.client.presence(world.space).set("bob");
  await world.idle();
  const peers = await world.alice.client.presence(world.space).get();
  assertEquals(peers.map(({ principal, value }) => [principal, value]), [
    [alice.did, "alice"],
    [bob.did, "bob"],
  ]);
});
