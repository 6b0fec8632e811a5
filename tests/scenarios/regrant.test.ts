import { assertEquals, assertRejects, assertStrictEquals } from "@std/assert";
import * as z from "zod";
import { AuthorizationError, SessionRevokedError } from "../../mod.ts";
import { pattern } from "../../runner/builder/mod.ts";
import { coreOf } from "../../host/core/core.ts";
import { didOf } from "../support/keys.ts";
import { record, shown, track } from "../support/observe.ts";
import { open, RawClient } from "../support/raw_client.ts";
import { World } from "../support/world.ts";

const HOUR = 3_600_000;

async function refused(options?: Parameters<typeof World.shared>[1]) {
  const world = await World.shared("none", options);
  const note = world.bob.client.cell(world.space, "note");
  record(note);
  await world.idle();
  world.bob.link.clearRecord();
  const grant = () => world.alice.client.grantSpaceAccess(world.space, world.bob.did, "READ");
  return Object.assign(world, { note, grant });
}

Deno.test("a grant heals a refused space with no call from the app", async () => {
  await using world = await refused();
  await world.grant();
  await world.idle();
  assertEquals([shown(world.note), world.bob.events], ["hello", ["lost", "restored"]]);
});

Deno.test("a grant that was made while the client was offline heals on its return", async () => {
  await using world = await refused();
  await world.bob.link.unplug();
  await world.grant();
  await world.bob.link.plugIn();
  assertEquals(shown(world.note), "hello");
});

Deno.test("a denial causes no traffic for an hour, and one open per new connection", async () => {
  await using world = await refused();
  const { bob } = world;
  await world.clock.advance(HOUR);
  assertEquals(bob.link.count("session.open"), 0);
  await world.restart();
  assertEquals([bob.link.count("session.open"), bob.events], [1, ["lost"]]);
});

for (const news of ["notice", "retry"]) {
  Deno.test(`a refusal that is in flight does not swallow a grant's ${news}`, async () => {
    await using world = await World.shared("none", { admissionNotice: news === "notice" });
    const { alice, bob, space } = world;
    bob.link.wire.down.hold();
    const note = bob.client.cell(space, "note");
    record(note);
    await world.idle();
    await alice.client.grantSpaceAccess(space, bob.did, "READ");
    const retry = news === "retry" ? track(bob.client.retrySpaceAccess(space)) : undefined;
    await world.idle();
    await bob.link.wire.down.release();
    assertEquals(shown(note), "hello");
    if (retry) assertEquals(retry.value, "admitted");
  });
}

Deno.test("a notice that overtakes a retry's refusal causes one more attempt", async () => {
  await using world = await refused();
  const { bob, space } = world;
  const kept: Parameters<NonNullable<typeof bob.link.tamperDown>>[0][] = [];
  bob.link.tamperDown = (message) => {
    if (message.type !== "session/admissible") return kept.push(message) ? [] : [];
    bob.link.tamperDown = undefined;
    return [message, ...kept];
  };
  const retry = track(bob.client.retrySpaceAccess(space));
  await world.idle();
  await world.grant();
  await world.idle();
  assertEquals([retry.value, shown(world.note)], ["refused", "hello"]);
  assertEquals(bob.link.count("session.open"), 2);
});

Deno.test("two refusals and two grants give one notice, and another's grant gives none", async () => {
  await using world = await World.shared("none");
  const { alice, bob, space } = world;
  const raw = await RawClient.as(world, "bob");
  await raw.send(open("bob", space));
  await raw.send(open("bob", space));
  await alice.client.grantSpaceAccess(space, didOf("carol"), "READ");
  assertEquals([raw.link.count("session/refused"), raw.link.count("session/admissible")], [2, 0]);
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  await alice.client.grantSpaceAccess(space, bob.did, "WRITE");
  assertEquals(raw.link.count("session/admissible"), 1);
});

Deno.test("with notices off nothing happens until a retry, which opens once", async () => {
  await using world = await refused({ admissionNotice: false });
  const { bob, space } = world;
  await world.grant();
  await world.restart();
  await world.clock.advance(HOUR);
  assertEquals([shown(world.note), bob.link.count("session.open")], ["denied", 0]);
  assertEquals(await bob.client.retrySpaceAccess(space), "admitted");
  assertEquals([shown(world.note), bob.link.count("session.open")], ["hello", 1]);
});

Deno.test("reading a document that was never asked for asks for the space again", async () => {
  await using world = await refused({ admissionNotice: false });
  const { alice, bob, space } = world;
  await alice.client.cell(space, "other").set("more");
  await world.grant();
  await assertRejects(() => world.note.get(), AuthorizationError);
  assertEquals(await bob.client.cell(space, "other").get(), "more");
  assertEquals([shown(world.note), bob.link.count("session.open")], ["hello", 1]);
});

Deno.test("a retry opens nothing for an unopened space, and leaves a healthy one alone", async () => {
  await using world = await World.shared();
  const { bob, space } = world;
  assertEquals(await bob.client.retrySpaceAccess(space), "unopened");
  assertEquals(bob.link.count("session.open"), 0);
  const note = bob.client.cell(space, "note");
  await note.get();
  const { state } = note;
  assertEquals(await bob.client.retrySpaceAccess(space), "admitted");
  assertStrictEquals(note.state, state);
  assertEquals([bob.link.count("session.open"), bob.events], [1, []]);
});

Deno.test("a retry of a standing session repeats its failed loads, a piece's too", async () => {
  await using world = new World({ limits: { watchesPerConnection: 8 } });
  const Counter = pattern(
    { name: "counter", state: z.object({ n: z.number() }) },
    (state) => ({ n: state.key("n") }),
  );
  world.patterns = [Counter];
  const [alice, bob] = [await world.join("alice"), await world.join("bob")];
  const space = await alice.client.createSpace({ grants: { [bob.did]: "READ" } });
  const { link } = await alice.client.createPiece(space, Counter, { state: { n: 7 } });
  const stops = Array.from(
    { length: 8 },
    (_, i) => bob.client.cell(space, `${i}`).subscribe(() => {}),
  );
  const failed = [
    bob.client.cell(space, "other"),
    bob.client.piece<typeof Counter>(link).outputs.n,
  ];
  for (const live of failed) live.subscribe(() => {});
  await world.idle();
  for (const stop of stops) stop();
  await world.idle();
  const statuses = () => failed.map(({ state }) => state.status);
  assertEquals(statuses(), ["failed", "failed"]);
  assertEquals(await bob.client.retrySpaceAccess(space), "admitted");
  await world.idle();
  assertEquals([statuses(), bob.link.count("session.open")], [["absent", "ready"], 1]);
});

Deno.test("a retry learns of a revoke that is still on its way", async () => {
  await using world = await World.shared();
  const { alice, bob, space } = world;
  await bob.client.synced(space);
  bob.link.wire.down.hold();
  await alice.client.revokeSpaceAccess(space, bob.did);
  const retry = track(bob.client.retrySpaceAccess(space));
  await world.idle();
  await bob.link.wire.down.release();
  assertEquals(retry.value, "refused");
});

for (const size of [1, 100, 10_000]) {
  Deno.test(`a burst of ${size} retries costs one Comlink call and one open`, async () => {
    await using world = await refused();
    const { bob, space, note } = world;
    const [posted, { state }] = [bob.thread.posted.length, note];
    const burst = Array.from({ length: size }, () => bob.client.retrySpaceAccess(space));
    assertEquals(new Set(await Promise.all(burst)), new Set(["refused"]));
    const messages = bob.thread.posted.slice(posted);
    assertEquals(messages.map((message) => (message as { path: string[] }).path), [[
      "retrySpaceAccess",
    ]]);
    assertEquals([bob.link.count("session.open"), bob.events], [1, ["lost"]]);
    assertStrictEquals(note.state, state);
  });
}

Deno.test("the host's retry shares one that the worker has in flight", async () => {
  await using world = await refused();
  const { bob, space } = world;
  bob.link.wire.down.hold();
  const retries = [bob.storage, bob.client].map((asker) => track(asker.retrySpaceAccess(space)));
  await world.idle();
  await bob.link.wire.down.release();
  assertEquals(retries.map(({ value }) => value), ["refused", "refused"]);
  assertEquals(bob.link.count("session.open"), 1);
});

Deno.test("a retry that a notice starts shows as one in flight, and a caller's joins it", async () => {
  await using world = await refused();
  const { bob, space } = world;
  const retries = coreOf(bob.client).retries.of(space);
  bob.link.wire.up.hold();
  await world.grant();
  await world.idle();
  assertEquals(retries.state, { inFlight: 1, settled: 0 });
  const retry = track(bob.client.retrySpaceAccess(space));
  await world.idle();
  await bob.link.wire.up.release();
  assertEquals([retry.value, retries.state], ["admitted", { inFlight: 0, settled: 1 }]);
  assertEquals(bob.link.count("session.open"), 1);
});

Deno.test("the retry that a new connection makes settles when it is refused", async () => {
  await using world = await refused();
  await world.restart();
  const { state } = coreOf(world.bob.client).retries.of(world.space);
  assertEquals([shown(world.note), state], ["denied", { inFlight: 0, settled: 1 }]);
});

Deno.test("an offline retry waits for the reopen, and an abort ends only its own wait", async () => {
  await using world = await refused({ admissionNotice: false });
  const { bob, space } = world;
  await bob.link.unplug();
  const abort = new AbortController();
  const impatient = track(bob.client.retrySpaceAccess(space, abort));
  const patient = track(bob.client.retrySpaceAccess(space));
  abort.abort("enough");
  await world.grant();
  assertEquals([impatient.error, patient.status], ["enough", "waiting"]);
  await bob.link.plugIn();
  assertEquals(patient.value, "admitted");
});

Deno.test("a retry rejects on a failure that is not a verdict", async () => {
  await using world = await refused();
  const error = { name: "SessionRevokedError", message: "superseded" };
  world.bob.link.tamperDown = (message) => ({ ...message, error });
  await assertRejects(() => world.bob.client.retrySpaceAccess(world.space), SessionRevokedError);
});
