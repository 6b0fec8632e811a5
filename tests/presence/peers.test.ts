import { assert, assertEquals, assertThrows } from "@std/assert";
import { z } from "zod";
import { ValidationError } from "../../mod.ts";
import { record } from "../support/observe.ts";
import { together, values } from "./room.ts";

Deno.test("a reader takes part, and the server says who each peer is", async () => {
  await using world = await together();
  const { alice, bob, hers, his, space } = world;
  his.set({ principal: alice.did });
  assertEquals(values(his), [{ principal: alice.did }, "alice"]);
  const again = await world.join("bob");
  again.client.presence(space).set(null);
  await world.idle();
  const peers = await hers.get();
  assertEquals(peers.map(({ principal, isSelf, value }) => [principal, isSelf, value]), [
    [alice.did, true, "alice"],
    [bob.did, false, { principal: alice.did }],
    [bob.did, false, null],
  ]);
  assertEquals(new Set(peers.map(({ session }) => session)).size, 3);
  assertEquals((await his.get())[0].session, peers[1].session);
  const { id } = bob.link.sent.find(({ type }) => type === "session.open")!;
  assert(id && !alice.link.receivedText.includes(id));
});

Deno.test("rooms are apart, and a client that has set nothing only watches", async () => {
  await using world = await together();
  const { alice, bob, hers, his, space } = world;
  const [herDraft, hisDraft] = [alice, bob].map(({ client }) =>
    client.presence(space, { name: "draft" })
  );
  herDraft.set(1);
  assertEquals((await hisDraft.get()).length, 1);
  assertEquals([values(hisDraft), values(his)], [[1], ["bob", "alice"]]);
  bob.client.presence(space).clear();
  assertEquals(values(his), ["alice"]);
  await world.idle();
  assertEquals(values(hers), ["alice"]);
});

Deno.test("a peer whose value fails the schema is left out, until it fits", async () => {
  await using world = await together();
  const typed = world.alice.client.presence(world.space, { schema: z.object({ x: z.number() }) });
  typed.set({ x: 1 });
  assertThrows(() => typed.set({ x: "1" } as never), ValidationError);
  assertThrows(() => world.hers.set(undefined), ValidationError, "not JSON");
  assertEquals(values(typed), [{ x: 1 }]);
  const [self] = await typed.get();
  world.his.set({ x: 2 });
  await world.idle();
  assertEquals(values(typed), [{ x: 1 }, { x: 2 }]);
  assert((await typed.get())[0] === self);
});

Deno.test("a revoked peer leaves in the revoke's frame, sees nobody, and is back with a regrant", async () => {
  await using world = await together();
  const { alice, bob, hers, his, space } = world;
  const frames: string[] = [];
  alice.link.onReply = (frame) => frames.push(frame);
  const seen = record(his);
  await alice.client.revokeSpaceAccess(space, bob.did);
  assert(frames.find((frame) => frame.includes("commit/applied"))!.includes(`["values",1],null`));
  await world.idle();
  hers.set("secret");
  his.set("outside");
  await world.idle();
  assertEquals([values(hers), values(his)], [["secret"], "denied"]);
  assert(!bob.link.receivedText.includes("secret"));
  hers.set("welcome");
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  await world.idle();
  assertEquals(values(hers), ["welcome", "outside"]);
  assertEquals(seen.map((state) => values({ state })), [
    ["bob", "alice"],
    "denied",
    ["outside", "welcome"],
  ]);
});

Deno.test("someone who is not admitted is not shown", async () => {
  await using world = await together();
  const theirs = (await world.join("carol")).client.presence(world.space);
  theirs.set("carol");
  await world.idle();
  assertEquals([values(theirs), values(world.hers)], ["denied", ["alice", "bob"]]);
});

Deno.test("a peer leaves at once when it closes", async () => {
  await using world = await together();
  await world.bob.client.close();
  await world.idle();
  assertEquals(values(world.hers), ["alice"]);
});

Deno.test("a peer on a dead link leaves within 20 s, sees only itself, and returns as the same session", async () => {
  await using world = await together();
  const { bob, hers, his } = world;
  const { session } = (await hers.get())[1];
  bob.link.blocked = true;
  bob.link.wire.mute();
  await world.clock.advance(20_000);
  his.set("back");
  assertEquals([values(hers), values(his)], [["alice"], ["back"]]);
  assert(his.state.status === "ready" && his.state.stale);
  await bob.link.plugIn();
  assertEquals([values(hers), values(his)], [["alice", "back"], ["back", "alice"]]);
  assertEquals((await hers.get())[1].session, session);
});

Deno.test("a peer that reconnects before its old link is found dead is shown once, and stays", async () => {
  await using world = await together();
  world.bob.link.wire.abandon();
  await world.clock.advance(5_000);
  assertEquals(values(world.hers), ["alice", "bob"]);
  await world.clock.advance(30_000);
  assertEquals(values(world.hers), ["alice", "bob"]);
});

Deno.test("peers return after a restart, apart from one that cleared meanwhile", async () => {
  await using world = await together();
  const { hers, his } = world;
  await world.restart();
  assertEquals([values(hers), values(his)], [["alice", "bob"], ["bob", "alice"]]);
  world.crash();
  await world.idle();
  his.subscribe(() => {});
  his.clear();
  await world.restart();
  assertEquals([values(hers), values(his)], [["alice"], ["alice"]]);
});

Deno.test("a revoke of a peer whom others have yet to be sent leaves their connections alone", async () => {
  await using world = await together();
  const { alice, hers, his, space } = world;
  const carol = await world.join("carol");
  await alice.client.grantSpaceAccess(space, carol.did, "READ");
  // The room's burst is used up, so the next changes wait for the clock.
  for (let i = 0; i < 60; i++) {
    his.set(i);
    await world.idle();
  }
  for (const { client } of [await world.join("bob"), carol]) client.presence(space).set("new");
  await world.idle();
  await alice.client.revokeSpaceAccess(space, carol.did);
  assert(!values(hers).includes("new"));
  await world.clock.advance(17);
  assertEquals([values(hers), alice.link.wires.length], [["alice", 59, "new"], 1]);
});
