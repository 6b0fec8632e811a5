import { assert, assertEquals, assertRejects } from "@std/assert";
import { ValidationError } from "../../mod.ts";
import { diskFull, failing, holdNext, storeBusy } from "../support/faulty_store.ts";
import { track } from "../support/observe.ts";
import { World } from "../support/world.ts";

/** Bob watches the note, and his access ends in a minute. */
async function expiring() {
  const world = await World.shared("none");
  const until = world.clock.now() + 60_000;
  await world.alice.client.grantSpaceAccess(world.space, world.bob.did, "WRITE", {
    until: new Date(until),
  });
  const note = world.bob.client.cell(world.space, "note");
  note.subscribe(() => {});
  await world.idle();
  return Object.assign(world, { until, note });
}

Deno.test("a grant ends at its time, as a revoke that the history shows", async () => {
  await using world = await expiring();
  const { alice, bob, space, until, note } = world;
  await world.clock.advance(59_999);
  assertEquals(note.state.status, "ready");
  await world.clock.advance(1);
  assertEquals([note.state.status, bob.events], ["denied", ["lost"]]);
  const first = await alice.client.accessHistory(space, { limit: 2 });
  const at = until - 60_000;
  assertEquals(first.items, [
    { principal: bob.did, level: null, cause: "expiry", at: until },
    { principal: bob.did, level: "WRITE", cause: "change", by: alice.did, at, until },
  ]);
  assertEquals(await alice.client.accessHistory(space, { after: first.next }), {
    items: [{ principal: alice.did, level: "OWNER", cause: "creation", by: alice.did, at }],
  });
});

Deno.test("a grant that ended while the server was down is revoked before anything else happens", async () => {
  await using world = await expiring();
  world.crash();
  await world.idle();
  const his = track(world.note.set("too late"));
  world.alice.client.cell(world.space, "note").set("marker");
  await world.clock.advance(120_000);
  await world.restart();
  assertEquals([his.error?.code, await world.alice.client.cell(world.space, "note").get()], [
    "denied",
    "marker",
  ]);
  assert(!world.bob.link.receivedText.includes("marker"));
});

Deno.test("while an expiry can't be written, its space serves nobody", async () => {
  await using world = await expiring();
  world.faults.intercept = failing("write", diskFull);
  await world.clock.advance(61_000);
  const read = track(world.note.get({ fresh: true }));
  const history = track(world.alice.client.accessHistory(world.space));
  await world.clock.advance(20_000);
  assertEquals([read.status, history.status, world.bob.events], ["waiting", "waiting", []]);
  world.faults.intercept = undefined;
  await world.clock.advance(20_000);
  assertEquals(read.error?.code, "denied");
});

Deno.test("an expiry that has failed is tried again, also if the clock is set back meanwhile", async () => {
  await using world = await expiring();
  const hour = 3_600_000;
  world.clock.skew = hour;
  world.faults.intercept = failing("write", diskFull);
  await world.clock.advance(61_000);
  world.clock.skew = 0;
  world.faults.intercept = undefined;
  await world.clock.advance(20_000);
  assertEquals(world.bob.events, ["lost"]);
});

Deno.test("a grant whose write was in doubt still ends", async () => {
  await using world = await World.shared("none");
  const { alice, bob, space, clock, faults } = world;
  faults.intercept = async (call, perform) => {
    const result = await perform();
    if (call !== "write") return result;
    faults.intercept = undefined;
    throw storeBusy();
  };
  alice.client.grantSpaceAccess(space, bob.did, "READ", { until: clock.now() + 60_000 });
  const level = bob.client.spaceAccess(space);
  level.subscribe(() => {});
  await clock.advance(59_999);
  assertEquals(level.state, "READ");
  await clock.advance(1);
  assertEquals(level.state, "none");
});

Deno.test("a write that comes after the end does not slip into a round that began before it", async () => {
  await using world = await expiring();
  await world.clock.advance(59_000);
  const release = holdNext(world.faults, "readSpaces");
  world.alice.client.cell("did:example:elsewhere", "note").subscribe(() => {});
  await world.clock.advance(2_000);
  const his = track(world.note.set("too late"));
  await world.idle();
  release();
  await world.idle();
  assertEquals(his.error?.code, "denied");
});

Deno.test("a later grant replaces the end", async () => {
  await using world = await expiring();
  await world.alice.client.grantSpaceAccess(world.space, world.bob.did, "WRITE");
  await world.clock.advance(120_000);
  assertEquals([world.bob.events, world.db.prepare("SELECT * FROM dues").all()], [[], []]);
});

Deno.test("the last owner can't expire, and a time must be clear and ahead", async () => {
  await using world = await expiring();
  const { alice: { client, did }, bob, space, until } = world;
  await assertRejects(
    () => client.grantSpaceAccess(space, did, "OWNER", { until }),
    ValidationError,
    "can't have an end",
  );
  await client.grantSpaceAccess(space, bob.did, "WRITE", { until });
  await assertRejects(
    () => client.revokeSpaceAccess(space, did),
    ValidationError,
    "does not expire",
  );
  for (
    const until of [
      1_900_000_000,
      "2099-01-01",
      "2099-01-01T10:00",
      "2099-02-30T10:00Z",
      new Date(NaN),
    ]
  ) {
    assertEquals(
      (await assertRejects(
        () => client.grantSpaceAccess(space, bob.did, "READ", { until }),
        ValidationError,
      )).code,
      "time",
    );
  }
  await assertRejects(
    () => client.grantSpaceAccess(space, bob.did, "READ", new Date() as never),
    ValidationError,
    "{ until }",
  );
  await client.grantSpaceAccess(space, bob.did, "READ", { until: " 2099-01-01 10:00 +01:00 " });
  assertEquals((await client.accessHistory(space)).items[0].until, Date.UTC(2099, 0, 1, 9));
});
