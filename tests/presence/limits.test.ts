import { assert, assertEquals, assertRejects, assertThrows } from "@std/assert";
import { LimitError, ValidationError } from "../../mod.ts";
import { directoryOf } from "../../protocol/access/directory.ts";
import { presenceName } from "../../protocol/presence/room.ts";
import { record } from "../support/observe.ts";
import { open, RawClient } from "../support/raw_client.ts";
import { TestDevice } from "../support/test_device.ts";
import { together, values } from "./room.ts";

const ROOM = presenceName();
const watch = (id: number, name = ROOM) => ({ type: "watch", watches: [[id, 1, name]] });
const set = (value: unknown, watch = 2) => ({ type: "presence", session: 1, watch, value });

Deno.test("a tick's values leave as one message", async () => {
  await using world = await together();
  const { bob, hers, his, space } = world;
  const other = bob.client.presence(space, { name: "other" });
  bob.link.clearRecord();
  for (let i = 1; i <= 100; i++) [his, other].forEach((room) => room.set(i));
  await world.idle();
  assertEquals([bob.link.count("presence"), values(hers)], [2, ["alice", 100]]);
});

Deno.test("a room sends 60 times a second, and ends with the latest", async () => {
  await using world = await together();
  const { alice, clock, hers, his } = world;
  alice.link.clearRecord();
  for (let i = 1; i <= 250; i++) {
    his.set(i);
    await clock.advance(4);
  }
  await clock.advance(17);
  assertEquals(values(hers), ["alice", 250]);
  // One second's worth, and the burst.
  const count = alice.link.count("watch/change");
  assert(count > 100 && count <= 121, `${count}`);
});

Deno.test("a peer that is behind gets the latest state and no backlog", async () => {
  await using world = await together();
  const { alice, bob, clock, hers, his, space } = world;
  const third = await world.join("alice");
  third.client.presence(space).set("third");
  await world.idle();
  assertEquals(values(his), ["bob", "alice", "third"]);
  bob.link.wire.down.hold();
  bob.link.clearRecord();
  for (let i = 0; i < 50; i++) {
    hers.set("x".repeat(4_000) + i);
    await clock.advance(20);
  }
  hers.set("latest");
  await third.client.close();
  await world.idle();
  assert(alice.link.count("watch/change") > 50);
  bob.link.wire.down.release();
  await world.idle();
  assertEquals(values(his), ["bob", "latest"]);
  assert(bob.link.count("watch/change") < 20);
});

Deno.test("a value past 4,096 characters is refused by the client, and by the server", async () => {
  await using world = await together();
  const longest = "x".repeat(4_094);
  world.his.set(longest);
  assertEquals(assertThrows(() => world.his.set(`${longest}x`), LimitError).code, "presenceLength");
  const raw = await RawClient.inSpace(world, "bob", world.space);
  await raw.send(watch(2), set("raw"));
  assertEquals(values(world.hers), ["alice", longest, "raw"]);
  const [refusal] = await raw.send(set(`${longest}x`));
  assertEquals([refusal.type, refusal.error.code], ["watch/refused", "presenceLength"]);
  assertEquals(values(world.hers), ["alice", longest]);
});

Deno.test("a value that is nested too deeply ends only its sender's watch", async () => {
  await using world = await together();
  const raw = await RawClient.inSpace(world, "bob", world.space);
  const nested = (depth: number) => JSON.parse("[".repeat(depth) + "]".repeat(depth));
  await raw.send(watch(2), set(nested(256)));
  assertEquals(values(world.hers), ["alice", "bob", nested(256)]);
  const [refusal] = await raw.send(set(nested(257)));
  assertEquals([refusal.error.code, values(world.hers)], ["nesting", ["alice", "bob"]]);
  assertEquals(world.alice.link.wires.length, 1);
});

Deno.test("a session is in a room once, and a directory has no rooms", async () => {
  await using world = await together();
  const raw = await RawClient.inSpace(world, "bob", world.space);
  const answers = await raw.send(watch(2), watch(3), watch(4, 'view:["presence", ""]'));
  assertEquals(Object.fromEntries(answers.map(({ watch, type }) => [watch, type])), {
    2: "watch/document",
    3: "watch/refused",
    4: "watch/refused",
  });
  const outsider = await RawClient.as(world, "carol");
  const refusal = await outsider.send(open("carol", directoryOf(world.bob.did)), watch(2));
  assertEquals(refusal.at(-1)!.error.message, "Only a space has presence");
  const { client } = world.bob;
  assertThrows(() => client.presence(world.space, { name: 1 as never }), ValidationError, "name");
  assertThrows(() => client.presence(world.space, { name: "x".repeat(1_025) }), LimitError);
});

Deno.test("in a full room, the principal with the most sessions gives way", async () => {
  await using world = await together({ limits: { peersPerRoom: 3 } });
  const { alice, hers, space } = world;
  const enter = async (name: string) => {
    const person = await world.join(name);
    await alice.client.grantSpaceAccess(space, person.did, "READ");
    const room = person.client.presence(space);
    room.set(name);
    await world.idle();
    return room;
  };
  const [second, third] = [await enter("bob"), await enter("bob")];
  assertEquals((await assertRejects(() => third.get(), LimitError)).code, "peersPerRoom");
  const carols = await enter("carol");
  assertEquals([values(hers), values(second)], [["alice", "bob", "carol"], "failed"]);
  carols.clear();
  await world.bob.client.close();
  await second.get();
  await world.idle();
  assertEquals(values(hers), ["alice", "bob"]);
});

Deno.test("rooms count as queries, and their values as memory for queries", async () => {
  for (const limits of [{ queriesPerConnection: 8 }, { queryMemory: 100_000 }]) {
    await using world = await together({ limits });
    const rooms = Array.from({ length: 8 }, (_, i) => {
      const room = world.bob.client.presence(world.space, { name: `${i}` });
      room.set("x".repeat(4_000));
      return room;
    });
    await world.idle();
    const { state } = rooms.at(-1)!;
    assertEquals(state.status === "failed" && state.error.code, Object.keys(limits)[0]);
    assertEquals(values(world.hers), ["alice", "bob"]);
  }
});

Deno.test("presence is written neither to the store nor to a device", async () => {
  await using world = await together();
  const on = new TestDevice(world.clock);
  const { client } = await world.join("bob", { on, persist: true });
  await client.cell(world.space, "note").get();
  const room = client.presence(world.space);
  let writes = 0;
  world.faults.onDurable = () => writes++;
  room.set("fleeting 1");
  world.hers.set("fleeting 2");
  await world.idle();
  assertEquals(values(room), ["fleeting 1", "fleeting 2", "bob"]);
  await client.persisted();
  assertEquals([writes, on.text.includes("hello"), /fleeting|presence/.test(on.text)], [
    0,
    true,
    false,
  ]);
});

Deno.test("a room gives up the seats of a crowd that has gone, and a revoke still removes the right peer", async () => {
  await using world = await together();
  const { alice, hers, space } = world;
  const crowd = Array.from({ length: 20 }, () => world.device("bob").storage);
  for (const storage of crowd) {
    storage.open(space).observe(ROOM, () => {});
    storage.open(space).setPresence(ROOM, "crowd");
  }
  const carol = await world.join("carol");
  await alice.client.grantSpaceAccess(space, carol.did, "READ");
  for (const [name, { client }] of Object.entries({ carol, last: await world.join("bob") })) {
    client.presence(space).set(name);
    await world.idle();
  }
  const last = (await hers.get()).at(-1)!;
  for (const { client } of crowd) client.close();
  await world.clock.advance(100);
  const raw = await RawClient.inSpace(world, "bob", space);
  const [{ value }] = await raw.send(watch(2));
  assert(value.values.length <= 16, `${value.values.length}`);

  const seen = record(hers);
  await alice.client.revokeSpaceAccess(space, carol.did);
  assertEquals(values(hers), ["alice", "bob", "last"]);
  assert(seen.every((state) => values({ state }).includes("last")));
  assert((await hers.get()).at(-1) === last);
});
