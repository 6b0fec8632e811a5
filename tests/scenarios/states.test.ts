import { assert, assertEquals, assertInstanceOf, assertRejects } from "@std/assert";
import { AuthorizationError, type DID } from "../../mod.ts";
import { Runtime } from "../../runner/runtime.ts";
import { didOf } from "../support/keys.ts";
import { record, shown, track } from "../support/observe.ts";
import { World } from "../support/world.ts";

Deno.test("forbidden, missing, slow and offline are four different states", async () => {
  await using world = await World.shared();
  const { alice, bob, space } = world;
  const look = (space: DID, id: string) => [
    bob.client.cell(space, id).state.status,
    bob.client.connection.state.status,
  ];
  const closed = await alice.client.createSpace();
  look(closed, "note");
  look(space, "nothing");
  await world.idle();
  assertEquals(look(closed, "note"), ["denied", "online"]);
  assertEquals(look(space, "nothing"), ["absent", "online"]);
  bob.link.wire.down.hold();
  const read = track(bob.client.cell(space, "note").get());
  await world.idle();
  assertEquals(look(space, "note"), ["loading", "online"]);
  await bob.link.unplug();
  assertEquals([...look(space, "note"), read.status], ["loading", "offline", "waiting"]);
  await bob.link.plugIn();
  assertEquals(read.value, "hello");
});

Deno.test("a root that names three spaces, one forbidden, still reads the other two", async () => {
  await using world = await World.shared();
  const { alice, bob, space } = world;
  const children: DID[] = [];
  for (const shared of [true, false, true]) {
    children.push(await alice.client.createSpace({ grants: shared ? { [bob.did]: "READ" } : {} }));
    await alice.client.cell(children.at(-1)!, "name").set(`child ${children.length}`);
  }
  await alice.client.cell(space, "root").set(children);

  const { storage } = world.device("bob");
  using runtime = new Runtime(storage);
  let names;
  runtime.computed(() =>
    runtime.cell<DID[]>(space, "root").get()?.map((child) => runtime.cell(child, "name").get())
  ).sink((result) => names = result);
  await world.idle();
  await storage.synced();
  assertEquals(names, { value: ["child 1", undefined, "child 3"] });
  assertEquals(children.map((child) => !!storage.authorizationError(child)), [false, true, false]);
  assertEquals(await storage.open(children[1]).sync(":name"), undefined);
});

Deno.test("every way to read reports the same denial, and synced() is quiet", async () => {
  await using world = await World.shared("none");
  const { bob, space } = world;
  const note = bob.client.cell(space, "note");
  const errors = [
    await assertRejects(() => note.get(), AuthorizationError),
    await assertRejects(() => note.get({ fresh: true }), AuthorizationError),
    await assertRejects(() => bob.client.synced(space), AuthorizationError),
    (record(note.key("x"))[0] as { error: AuthorizationError }).error,
    bob.storage.authorizationError(space)!,
    bob.storage.spaceAccessError(space)!,
  ];
  for (const error of errors) {
    assertInstanceOf(error, AuthorizationError);
    assertEquals({ ...error }, {
      name: "AuthorizationError",
      retriable: false,
      code: "denied",
      space,
    });
  }
  await assertRejects(() => note.update(() => 1), AuthorizationError);
  await bob.client.synced();
});

Deno.test("missing, malformed and forbidden spaces look alike, and the log tells them apart", async () => {
  await using world = await World.shared("none");
  const { alice, bob, space } = world;
  const broken = await alice.client.createSpace({ grants: { [bob.did]: "READ" } });
  await world.clock.advance(3_600_000);
  world.db.prepare("UPDATE documents SET value = ? WHERE space = ?")
    .run(JSON.stringify({ [bob.did]: "READ" }), broken);
  await world.restart();
  for (const did of [space, didOf("nowhere"), broken]) {
    await assertRejects(() => bob.client.synced(did), AuthorizationError);
  }
  const refusals = bob.link.received.filter(({ type }) => type === "session/refused");
  assertEquals(new Set(refusals.map(({ error }) => JSON.stringify(error))).size, 1);
  const causes = world.log.filter(({ principal }) => principal === bob.did).map(({ cause }) =>
    cause
  );
  assertEquals(new Set(causes).size, 3);
});

Deno.test("a server's diagnostic text does not reach the host with a denial", async () => {
  await using world = await World.shared("none");
  const { bob, space } = world;
  const error = { name: "AuthorizationError", message: "row 17 of the list is corrupt" };
  bob.link.tamperDown = (message) => ({ ...message, error });
  await assertRejects(() => bob.client.synced(space), AuthorizationError);
  assert(!JSON.stringify(bob.thread.answered).includes("row 17"));
});

Deno.test("a new space, and a home space, never show as denied", async () => {
  await using world = new World();
  const { client, events, did } = await world.join("alice");
  for (const space of [await client.createSpace(), did]) {
    const states = record(client.cell(space, "note"));
    assertEquals(await client.spaceAccess(space).get(), "OWNER");
    assertEquals(states.map(({ status }) => status), ["loading", "absent"]);
  }
  assertEquals(events, []);
});

Deno.test("opening another's home space neither creates it nor gets in", async () => {
  await using world = new World();
  const [alice, bob] = [await world.join("alice"), await world.join("bob")];
  const profile = bob.client.cell(alice.did, "profile");
  await assertRejects(() => profile.get(), AuthorizationError);
  await alice.client.cell(alice.did, "profile").set("Alice");
  await world.idle();
  assertEquals(shown(profile), "denied");
  await alice.client.grantSpaceAccess(alice.did, bob.did, "READ");
  await world.restart();
  assertEquals(shown(profile), "Alice");
});
