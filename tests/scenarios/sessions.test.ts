import {
  assert,
  assertEquals,
  assertInstanceOf,
  assertLess,
  assertStrictEquals,
} from "@std/assert";
import { type DID, type PosternError, ProtocolError, SessionRevokedError } from "../../mod.ts";
import { toPullError } from "../../storage/replica/pull_error.ts";
import { signerOf } from "../support/keys.ts";
import type { TestLink } from "../support/network.ts";
import { shown, track } from "../support/observe.ts";
import { open, RawClient } from "../support/raw_client.ts";
import { World } from "../support/world.ts";

const OWNER_DOWN = { name: "AuthorizationError", message: "The owner is down", retriable: true };

/** Answers opens of one space as a router would while its owner is down. Returns their times. */
function refuseOpens(world: World, link: TestLink, space: DID, error: () => object): number[] {
  const times: number[] = [];
  link.tamperUp = (message) => {
    const entry = message.sessions?.find(([, did]: [number, DID]) => did === space);
    if (!entry) return message;
    times.push(world.clock.elapsed);
    link.wire.inject(
      JSON.stringify([{ type: "session/refused", session: entry[0], error: error() }]),
    );
    return { ...message, sessions: message.sessions.filter((other: unknown) => other !== entry) };
  };
  return times;
}

Deno.test("while one space is held others work, and its commit lands on the same link", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  const opens = refuseOpens(world, bob.link, space, () => OWNER_DOWN);
  const held = track(bob.client.cell(space, "note").set("held"));
  const retry = track(bob.client.retrySpaceAccess(space));
  await bob.client.cell(bob.did, "note").set("home");
  await bob.client.synced(await bob.client.createSpace());
  await world.clock.advance(120_000);
  assertEquals([held.status, retry.status, bob.events], ["waiting", "waiting", []]);
  assertEquals(bob.client.connection.state.error?.message, OWNER_DOWN.message);
  assert(opens.length > 10 && opens.length < 45, `${opens.length} opens`);

  bob.link.tamperUp = undefined;
  await world.clock.advance(10_000);
  assertEquals([held.status, retry.value, bob.link.wires.length], ["resolved", "admitted", 1]);
  assertEquals(bob.client.connection.state, { status: "online", pendingWrites: 0 });
  assertEquals(shown(alice.client.cell(space, "note")), "held");
});

Deno.test("the restart backoff grows through hold-then-fail cycles, until nothing is held", async () => {
  await using world = await World.shared();
  const { bob, space } = world;
  let opens = 0;
  const lostKey = { ...OWNER_DOWN, code: "unauthenticated" };
  refuseOpens(world, bob.link, space, () => opens++ % 2 === 0 ? OWNER_DOWN : lostKey);
  const restartWaits: number[] = [];
  let since = 0;
  bob.client.connection.subscribe(({ status }) =>
    status === "offline" && (since = world.clock.elapsed)
  );
  bob.link.onDial = () => restartWaits.push(world.clock.elapsed - since);
  bob.client.cell(space, "note").subscribe(() => {});
  await world.clock.advance(300_000);
  assertLess(restartWaits[0], 250);
  assertLess(5_000, Math.max(...restartWaits));

  bob.link.tamperUp = undefined;
  await world.clock.advance(20_000);
  await world.restart();
  assertLess(restartWaits.at(-1)!, 250);
  assertEquals(shown(bob.client.cell(space, "note")), "hello");
});

Deno.test("a server that takes no holdings ends only the sessions that declare them", async () => {
  await using world = await World.shared();
  const { storage, link, did } = world.device("bob", {
    prepare: (link) => link.tamperDown = (message) => ({ ...message, flags: { dataModel: 1 } }),
  });
  const replica = storage.open(world.space);
  replica.observe(":note", () => {});
  const plain = storage.client.mount({ space: did, signer: signerOf("bob"), consumer: {} });
  const received: string[] = [];
  plain.watch({ name: ":note", receive: ({ type }) => received.push(type) });
  await world.idle();
  assertEquals(replica.find(":note")!.value, "hello");

  await link.unplug();
  await link.plugIn();
  assertInstanceOf(replica.failure, ProtocolError);
  assertEquals([replica.denial, plain.state, received.length], [undefined, "open", 2]);
});

Deno.test("a takeover ends the session without being a loss of access", async () => {
  await using world = await World.shared();
  const { space } = world;
  const first = await world.join("bob", { id: "same" });
  const note = first.client.cell(space, "note");
  await note.get();
  const { session } = first.storage.find(space)!;
  const second = await RawClient.as(world, "bob");
  await second.send(open("bob", space, { id: "same", batch: session.batch }));
  assertInstanceOf(session.termination, SessionRevokedError);
  assertEquals([shown(note), first.events], ["failed", []]);
  assertEquals(first.storage.spaceAccessError(space), undefined);
  assertEquals(await first.client.retrySpaceAccess(space), "admitted");
  assertEquals(shown(note), "hello");
});

for (const [socket, later] of [["client", { attempt: 2 }], ["router", { batch: 2 }]] as const) {
  Deno.test(`a late open from a socket that a ${socket} has replaced does not take over`, async () => {
    await using world = await World.shared("WRITE");
    const [old, fresh] = [await RawClient.as(world, "bob"), await RawClient.as(world, "bob")];
    await fresh.send(open("bob", world.space, later));
    const late = open("bob", world.space, { batch: 1 });
    const [refusal] = await old.send(late, old.commit(":note", "late"));
    assertEquals([refusal.type, old.link.count("commit/applied")], ["session/refused", 0]);
    assertEquals((await fresh.send(fresh.commit(":note", "new")))[0].type, "commit/applied");
  });
}

Deno.test("a late subscriber gets the same termination, until a reopen succeeds", async () => {
  await using world = await World.shared();
  const { alice, bob, space } = world;
  await bob.client.synced(space);
  const { session } = bob.storage.find(space)!;
  const heard: PosternError[] = [];
  const listen = () => session.subscribeTermination((error) => heard.push(error));
  listen();
  await world.restart();
  assertEquals(heard, []);
  await alice.client.revokeSpaceAccess(space, bob.did);
  await world.idle();
  listen();
  assertEquals(heard.map(({ name }) => name), ["AuthorizationError", "AuthorizationError"]);
  assertStrictEquals(heard[0], heard[1]);

  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  await world.idle();
  listen();
  await bob.client.close();
  assertEquals([heard.length, bob.events], [2, ["lost", "restored"]]);
});

Deno.test("a pull error keeps a typed failure, and makes any other a connection error", () => {
  const typed = new SessionRevokedError("gone", { retriable: true });
  assertStrictEquals(toPullError(typed), typed);
  const { name, message } = toPullError(new Error("reset"));
  assertEquals([name, message], ["ConnectionError", "reset"]);
});

Deno.test("close, abort and revoke leave no timer or listener behind", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  const { signal } = new AbortController();
  let listening = 0;
  signal.addEventListener = () => void listening++;
  signal.removeEventListener = () => void listening--;
  await bob.client.cell(space, "note").get({ signal, fresh: true });
  await bob.client.cell(space, "note").update(() => "edited", { signal });
  await bob.client.online({ signal });
  await alice.client.revokeSpaceAccess(space, bob.did);
  refuseOpens(world, bob.link, bob.did, () => OWNER_DOWN);
  const held = track(bob.client.synced(bob.did, { signal }));
  await world.idle();
  assertEquals(listening, 1);
  await alice.link.unplug();

  await Promise.all([alice.client.close(), bob.client.close()]);
  await world.idle();
  assertEquals([held.error.name, listening], ["ClosedError", 0]);
  assertEquals({ ...world.server!.stats, cacheBytes: 0 }, {
    connections: 0,
    sessions: 0,
    watches: 0,
    cacheBytes: 0,
  });
  await world.server!.close();
  assertEquals(world.clock.pendingTimers, 0);
});
