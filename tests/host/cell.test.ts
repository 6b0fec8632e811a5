import {
  assert,
  assertEquals,
  assertLess,
  assertRejects,
  assertStrictEquals,
  assertThrows,
} from "@std/assert";
import { stub } from "@std/testing/mock";
import * as z from "zod";
import {
  AuthorizationError,
  ClosedError,
  Identity,
  RuntimeClient,
  ValidationError,
} from "../../mod.ts";
import { record, shown, track } from "../support/observe.ts";
import { World } from "../support/world.ts";

Deno.test("writes show at once, in call order, and settle without changing the value", async () => {
  await using world = await World.shared();
  const cell = world.alice.client.cell<{ n?: number; list?: string[]; x?: 1 }>(world.space, "doc");
  const writes = [
    cell.set({ x: 1 }),
    cell.key("n").increment(),
    cell.key("n").increment(-3),
    cell.key("list").push("a"),
    cell.key("x").delete(),
  ];
  const value = { n: -2, list: ["a"] };
  assertEquals(cell.state, { status: "ready", value, stale: true, pending: true });
  assertEquals(world.alice.client.connection.state.pendingWrites, 5);
  await Promise.all(writes);
  assertEquals(cell.state, { status: "ready", value, stale: false, pending: false });
  assertEquals(await world.bob.client.cell(world.space, "doc").get(), value);
});

Deno.test("a state is frozen, and is the same object until it changes", async () => {
  await using world = await World.shared();
  const doc = world.alice.client.cell(world.space, "doc");
  const mine = { a: { deep: [1] }, b: 1 };
  await doc.set(mine);
  mine.a.deep.push(2);
  const a = world.bob.client.cell<typeof mine>(world.space, "doc").key("a");
  const value = (await a.get())!;
  const states = record(a);
  await doc.key("b").set(2);
  await world.idle();
  assertEquals([states.length, value], [1, { deep: [1] }]);
  assertStrictEquals(a.state, states[0]);
  assert([a.state, value, value.deep].every(Object.isFrozen));
});

Deno.test("another's change goes in under a pending write", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  const list = bob.client.cell<string[]>(space, "list");
  await list.get();
  bob.link.wire.up.hold();
  list.push("mine");
  await alice.client.cell(space, "list").push("hers");
  await world.idle();
  assertEquals(list.state, {
    status: "ready",
    value: ["hers", "mine"],
    stale: false,
    pending: true,
  });
  await bob.link.wire.up.release();
  assertEquals(shown(list), ["hers", "mine"]);
});

Deno.test("a change to a large document costs its own size, on the wire and to the worker", async () => {
  await using world = await World.shared();
  const { alice, bob, space } = world;
  const doc = alice.client.cell<{ title: string; list: number[] }>(space, "doc");
  await doc.set({ title: "", list: Array(100_000).fill(1234) });
  await bob.client.cell(space, "doc").get();
  const traffic = () =>
    [alice, bob].reduce(
      (sum, { link, thread }) =>
        sum + link.sentCharacters + link.receivedText.length + thread.posted.join().length +
        thread.answered.join().length,
      0,
    );
  const before = traffic();
  await doc.key("title").set("one");
  await doc.key("list").push(5);
  await doc.update((value) => ({ ...value!, title: "two" }));
  assertEquals(await bob.client.cell(space, "doc").get({ fresh: true }), await doc.get());
  assertLess(traffic() - before, 2_500);
});

Deno.test("a value that JSON would change is refused with its path", async () => {
  await using world = await World.shared();
  const note = world.alice.client.cell(world.space, "note");
  const loop: unknown[] = [];
  loop.push(loop);
  const values = [
    undefined,
    NaN,
    Infinity,
    1n,
    new Date(),
    new Map(),
    () => {},
    Symbol(),
    new Uint8Array(),
  ];
  for (const value of values) {
    const error = await assertRejects(
      () => note.key("a").set({ b: [0, value] }),
      ValidationError,
      "$.a.b[1]",
    );
    assertEquals([error.path, error.outcome, error.input?.kind], [
      ["a", "b", 1],
      "rejected",
      "set",
    ]);
  }
  await assertRejects(() => note.set(loop), ValidationError, "circular");
  await assertRejects(() => note.set(Array(2)), ValidationError, "$[0]");
  await assertRejects(() => note.increment("1" as never), ValidationError, "amount");
  await assertRejects(() => note.push({ a: 1 }, { a: 2 } as never), ValidationError, "no option");
  assertEquals(shown(note), "hello");
  await note.set(-0);
  assertStrictEquals(shown(note), 0);
});

Deno.test("malformed arguments name their cause, and untidy ones work", async () => {
  await using world = await World.shared("none");
  const { alice: { client }, bob, space } = world;
  assertThrows(() => client.cell("notes", "a"), ValidationError, "space must be a DID");
  assertThrows(() => client.cell(space, 7 as never), ValidationError, "id must be a string");
  assertThrows(() => client.cell(space, "a", { scope: "me" as never }), ValidationError, "scope");
  assertThrows(
    () => client.cell(space, "a", { schema: {} as never }),
    ValidationError,
    "Standard Schema",
  );
  assertThrows(() => client.cell(space, "a", "user" as never), ValidationError, "scope");
  assertThrows(() => client.cell(space, "a", { scop: "user" } as never), ValidationError, '"scop"');
  assertThrows(
    () => client.cell(space, "a").key(...["b", "c"] as never as [""]),
    ValidationError,
    "chain",
  );
  assertThrows(() => client.cell(space, "a").subscribe(5 as never), ValidationError, "function");
  await assertRejects(
    () => client.createSpace({ grants: new Map() as never }),
    ValidationError,
    "Map",
  );
  for (const did of [bob.did.slice(0, -1), bob.did.toLowerCase()]) {
    await assertRejects(() => client.revokeSpaceAccess(space, did), ValidationError, "44 more");
  }
  assertThrows(() => client.cell(space, "a").key(-1), ValidationError, "index");
  await assertRejects(() => client.retrySpaceAccess("*"), ValidationError);
  await assertRejects(() => client.synced(""), ValidationError);
  await assertRejects(
    () => client.grantSpaceAccess(space, "bob", "READ"),
    ValidationError,
    '"bob"',
  );
  await assertRejects(
    () => client.grantSpaceAccess(space, bob.did, "ADMIN" as never),
    ValidationError,
    "level",
  );
  await assertRejects(
    () => client.createSpace({ grants: { [client.principal]: "READ" } }),
    ValidationError,
  );
  const identity = await Identity.generate();
  for (const url of ["localhost:8787", "", "ftp://host"]) {
    await assertRejects(() => RuntimeClient.connect({ url, identity }), ValidationError, "url");
  }
  const unawaited = { url: "http://127.0.0.1", identity: Promise.resolve(identity) as never };
  await assertRejects(() => RuntimeClient.connect(unawaited), ValidationError, "await");

  await client.grantSpaceAccess(` ${space}\r\n`, `\ufeff${bob.did} `, " write" as never);
  assertEquals(await bob.client.spaceAccess(space).get(), "WRITE");
});

Deno.test("a schema checks writes and reads, and gives its defaults", async () => {
  await using world = await World.shared();
  const { client } = world.alice;
  const schema = z.object({ title: z.string(), tags: z.array(z.string()).default([]) });
  const [typed, plain] = [
    client.cell(world.space, "doc", { schema }),
    client.cell(world.space, "doc"),
  ];
  assertEquals(await typed.get(), undefined);
  await plain.set({ title: "a" });
  assertEquals(await typed.key("tags").get(), []);
  await assertRejects(() => typed.key("tags").push(1 as never), ValidationError, "$.tags[0]");
  await assertRejects(() => typed.update(() => ({}) as never), ValidationError, "$.title");
  await plain.key("title").set(7);
  await assertRejects(() => typed.get(), ValidationError, "$.title");
  assertEquals(shown(typed), "failed");
  await typed.set({ title: "mended", tags: [] });
  assertStrictEquals(typed.state, typed.state);
});

Deno.test("an update through a schema keeps the fields that the schema does not know", async () => {
  await using world = await World.shared();
  const { client } = world.alice;
  const schema = z.object({
    rows: z.array(z.object({ id: z.number() })),
    n: z.number().default(0),
  });
  const plain = client.cell(world.space, "doc");
  await plain.set({ rows: [{ id: 1, new: "a" }, { id: 2, new: "b" }], extra: true });
  const typed = client.cell(world.space, "doc", { schema });
  await typed.update((doc) => ({
    ...doc,
    n: 1,
    rows: [{ id: 3 }, ...doc!.rows.toReversed().map((row) => ({ ...row, id: row.id * 10 }))],
  }));
  const rows = [{ id: 3 }, { id: 20, new: "b" }, { id: 10, new: "a" }];
  assertEquals(await plain.get(), { rows, extra: true, n: 1 });
});

Deno.test("writes build on a schema's defaults, loaded or not, and a transform is refused", async () => {
  await using world = await World.shared("WRITE");
  const schema = z.object({
    n: z.number().default(10),
    tags: z.array(z.string().trim()).default(["a"]),
    point: z.object({ x: z.number(), y: z.number() }).default({ x: 1, y: 2 }),
    cents: z.number().transform((cents) => cents / 100),
  });
  await world.alice.client.cell(world.space, "doc").set({ cents: 500 });
  const [hers, his] = [world.alice, world.bob].map(({ client }) =>
    client.cell(world.space, "doc", { schema })
  );
  const points = record(hers.key("point"));
  await Promise.all([
    hers.key("n").increment(),
    his.key("n").increment(),
    his.key("tags").push(" b "),
  ]);
  await world.idle();
  assertEquals(new Set(points.map((state) => shown({ state }))).size, 1);
  await hers.key("point").key("x").update((x) => x! + 4);
  await assertRejects(() => hers.key("cents").update((n) => n! + 1), ValidationError, "transforms");
  await assertRejects(
    () =>
      world.bob.client.transact(
        world.space,
        (tx) => tx.cell("doc", { schema }).key("n").set("x" as never),
      ),
    ValidationError,
  );
  assertEquals(await hers.get(), { n: 12, tags: ["a", "b"], point: { x: 5, y: 2 }, cents: 5 });
});

Deno.test("a key that was just set shows before its document has loaded", async () => {
  await using world = await World.shared();
  const doc = world.alice.client.cell(world.space, "doc");
  doc.key("a").set(1);
  assertEquals([doc.key("a"), doc.key("b"), doc].map(shown), [1, "loading", "loading"]);
});

Deno.test("listeners hear a turn's first write at once, and the rest together", async () => {
  await using world = await World.shared();
  const count = world.alice.client.cell(world.space, "count");
  await count.set(0);
  const states = record(count);
  for (let i = 0; i < 100; i++) count.increment();
  assertEquals([states.map((state) => shown({ state })), shown(count)], [[0, 1], 100]);
  await undefined;
  assertEquals(states.map((state) => shown({ state })), [0, 1, 100]);
});

Deno.test("close refuses new writes, finishes a creation, and can be hurried", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  const created = track(alice.client.createSpace());
  const closed = alice.client.close();
  await assertRejects(() => alice.client.cell(space, "note").set("late"), ClosedError);
  await closed;
  assertEquals(created.status, "resolved");

  bob.link.wire.up.hold();
  const write = track(bob.client.cell(space, "note").set("stuck"));
  const patient = bob.client.close();
  await world.idle();
  await Promise.all([patient, bob.client.close({ signal: AbortSignal.abort() })]);
  assertEquals(write.error.outcome, "unknown");
});

Deno.test("a failed write rolls back, and is logged only if nobody hears of it", async () => {
  using logged = stub(console, "error");
  await using world = await World.shared("READ");
  const { client, stopHearingFailures } = world.bob;
  const note = client.cell(world.space, "note");
  await note.get();
  const states = record(note);
  note.set("heard by a listener");
  await world.idle();
  assertEquals(states.map((state) => shown({ state })), ["hello", "heard by a listener", "hello"]);
  stopHearingFailures();
  await assertRejects(() => note.set("awaited"), AuthorizationError);
  await assertRejects(() => note.set(NaN), ValidationError);
  await world.idle();
  assertEquals(logged.calls.length, 0);
  note.set("unheard");
  note.set(NaN);
  note.update(() => assert(false));
  await world.idle();
  assertEquals(logged.calls.length, 3);
});

Deno.test("one throwing listener starves no other", async () => {
  using logged = stub(console, "error");
  await using world = await World.shared();
  const { alice, bob, space } = world;
  const note = bob.client.cell(space, "note");
  await note.get();
  note.subscribe(() => Promise.reject(new Error()));
  const states = record(note);
  bob.client.addEventListener("spaceaccesslost", () => assert(false));
  const lost = new Promise((resolve) => bob.client.addEventListener("spaceaccesslost", resolve));
  await Promise.all([lost, alice.client.revokeSpaceAccess(space, bob.did)]);
  await world.idle();
  assertEquals([states.at(-1)!.status, logged.calls.length], ["denied", 3]);
});

Deno.test("a signal ends a wait, and a write that it had not started", async () => {
  await using world = await World.shared();
  const { alice: { client, link }, space } = world;
  await link.unplug();
  const abort = new AbortController();
  const { signal } = abort;
  const waits = [
    client.cell(space, "unloaded").get({ signal }),
    client.cell(space, "note").get({ signal, fresh: true }),
    client.cell(space, "note").set("sent anyway", { signal }),
    client.cell(space, "unloaded").update(() => "never", { signal }),
    client.spaceAccess(space).get({ signal }),
    client.grantSpaceAccess(space, "*", "READ", { signal }),
    client.online({ signal }),
    client.synced({ signal }),
    client.synced(space, { signal }),
    client.createSpace({ signal }),
  ].map((wait) => track<unknown>(wait));
  await world.idle();
  abort.abort("enough");
  waits.push(track(client.cell(space, "note").set("not sent", { signal })));
  await world.idle();
  assertEquals(waits.map(({ error }) => error), Array(11).fill("enough"));
  await link.plugIn();
  const values = ["note", "unloaded"].map((id) => world.bob.client.cell(space, id).get());
  assertEquals(await Promise.all(values), ["sent anyway", undefined]);
  assertEquals(client.connection.state.pendingWrites, 0);
});

Deno.test("close flushes when online, and rejects what is pending when not", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  const flushed = track(alice.client.cell<string>(space, "other").update(() => "flushed"));
  await alice.client.close();
  assertEquals([flushed.status, await bob.client.cell(space, "other").get()], [
    "resolved",
    "flushed",
  ]);

  bob.link.wire.up.hold();
  const sent = track(bob.client.cell(space, "note").set("sent"));
  await world.idle();
  await bob.link.unplug();
  const unsent = track(bob.client.cell(space, "note").set("unsent"));
  await bob.client.close();
  assertEquals([sent.error.outcome, unsent.error.outcome], ["unknown", "rejected"]);
  assertEquals(bob.client.connection.state, { status: "closed", pendingWrites: 0 });
  await assertRejects(() => bob.client.cell(space, "other").get(), ClosedError);
  await assertRejects(() => bob.client.cell(space, "other").set(1), ClosedError);
  await assertRejects(() => bob.client.online(), ClosedError);
});

Deno.test("ten thousand subscribe and stop cycles leave every side flat", async () => {
  await using world = await World.shared();
  const { bob, space } = world;
  const cycle = async (from: number, to: number) => {
    for (let i = from; i < to; i++) {
      bob.client.cell(space, `doc ${i}`).subscribe(() => {})();
      bob.client.spaceAccess(`did:example:${i}`).subscribe(() => {})();
      if (i % 500 === 0) await world.idle();
    }
    await world.idle();
    const { sessions, watches } = world.server!.stats;
    return [sessions, watches, bob.storage.size];
  };
  assertEquals(await cycle(0, 2_000), await cycle(2_000, 10_000));
  assertLess(world.server!.stats.watches, 1_000);
});
