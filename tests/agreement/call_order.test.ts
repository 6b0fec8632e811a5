import { assertEquals } from "@std/assert";
import { collection } from "../../runner/builder/mod.ts";
import { record, shown, track } from "../support/observe.ts";
import { otherOf, probed } from "../support/probe.ts";
import { World } from "../support/world.ts";
import { board } from "./board.ts";

type Post = { status?: string; edits?: number };

/** Bob has the post loaded, and Alice's edit will reach the server ahead of whatever he does next. */
async function contested() {
  const world = await World.shared("WRITE");
  const [hers, his] = [world.alice, world.bob].map(({ client }) =>
    client.cell<Post>(world.space, "post")
  );
  await hers.set({ status: "draft" });
  await his.get();
  world.bob.link.wire.down.hold();
  await hers.key("edits").increment();
  return Object.assign(world, { hers, his });
}

Deno.test("a set stays behind an update that conflicts, and shows throughout", async () => {
  await using world = await contested();
  const { hers, his } = world;
  const writes = [his.key("status").update(() => "published"), his.key("status").set("retracted")];
  const states = record(his.key("status"));
  await world.bob.link.wire.down.release();
  await Promise.all(writes);
  assertEquals(await hers.get({ fresh: true }), { status: "retracted", edits: 1 });
  assertEquals(new Set(states.map((state) => shown({ state }))), new Set(["retracted"]));
});

Deno.test("an update that conflicts does not bring back what was deleted after it", async () => {
  await using world = await contested();
  const { hers, his } = world;
  const writes = [his.update((post) => ({ ...post, status: "published" })), his.delete()];
  await world.bob.link.wire.down.release();
  assertEquals((await Promise.all(writes))[0], { status: "published", edits: 1 });
  assertEquals(await hers.get({ fresh: true }), undefined);
});

Deno.test("order holds when the conflict's answer is lost in a restart", async () => {
  await using world = await contested();
  const { hers, his } = world;
  const update = his.key("status").update(() => "published");
  await world.idle();
  world.bob.link.wire.up.hold();
  const set = his.key("status").set("retracted");
  await world.restart();
  await Promise.all([update, set]);
  assertEquals(await hers.key("status").get({ fresh: true }), "retracted");
});

Deno.test("a write that fails for its own reason sends no later one again", async () => {
  await using world = await World.shared();
  const { alice: { client, link }, space } = world;
  const note = client.cell<string>(space, "note");
  await note.get();
  link.clearRecord();
  const doomed = track(
    client.transact(space, (tx) => tx.cell("of:" + space).set(tx.cell("note").get())),
  );
  await client.cell(space, "other").set(1);
  assertEquals([doomed.error.code, link.count("commit")], ["accessList", 2]);
});

Deno.test("quick handler calls, transactions and plain writes land in call order under contention", async () => {
  await using world = await board();
  const { hers, his: { piece, state } } = world;
  await Promise.all([state.get(), piece.handlers.note("first")]);
  world.latency = () => 3 * world.clock.random();
  const log = state.key("log");
  const calls = [];
  for (let i = 0; i < 60; i++) {
    hers.state.key("n").increment();
    calls.push(
      i % 3 === 0
        ? piece.handlers.note(i)
        : i % 3 === 1
        ? log.update((all) => [...all!, i])
        : log.push(i),
    );
    await world.clock.advance(1);
  }
  await world.clock.advance(1_000);
  await Promise.all(calls);
  assertEquals(shown(log), ["first", ...calls.keys()]);
  assertEquals(world.bob.link.count("commit/failed") > 0, true);
});

Deno.test("a served call stays behind an update that conflicts", async () => {
  await using world = await board({ served: true });
  const { bob, hers, his: { piece, tasks } } = world;
  await Promise.all([tasks.cell("t0").get(), piece.outputs.ranks.get()]);
  bob.link.wire.down.hold();
  await hers.tasks.cell("t0").key("rank").set(1);
  const writes = [
    tasks.cell("t0").update((task) => ({ ...task!, done: false })),
    piece.handlers.finish("t0"),
  ];
  await bob.link.wire.down.release();
  await Promise.all(writes);
  assertEquals(await hers.tasks.cell("t0").get({ fresh: true }), { rank: 1, done: true });
});

Deno.test("a transaction does not commit on what a served call was only predicted to write", async () => {
  let isPrediction = true;
  await using world = await probed({
    served: true,
    handle: ({ state }) => void (isPrediction && state.key("other").key("n").set(100)),
  });
  const { alice: { client, link }, space } = world;
  const n = client.cell<{ n: number }>(space, "plain").key("n");
  await n.set(1);
  const piece = await client.createPiece(space, world.Probe, {
    state: { other: { $link: { space, id: "plain" } } },
  });
  await Promise.all([n.get(), piece.outputs.state.get()]);
  link.wire.up.hold();
  const call = piece.handlers.run();
  await world.idle();
  assertEquals(shown(n), 100);
  const doubled = n.update((value) => 2 * value!);
  isPrediction = false;
  await Promise.all([link.wire.up.release(), call]);
  assertEquals(await doubled, 2);
});

Deno.test("handlers in two spaces that write to each other's wait for neither", async () => {
  await using world = await probed({
    handle: ({ state }, entry) => otherOf(state).key("log").push(entry),
  });
  const { alice, space, far } = world;
  await alice.client.cell(far.space, "root").key("other").set({ $link: { space, id: "root" } });
  const { client } = await world.join("alice");
  const [near, away] = [space, far.space].map((did) => client.piece<typeof world.Probe>(did));
  await Promise.all(
    [1, 2, 3].flatMap((i) => [near.handlers.run(`near ${i}`), away.handlers.run(`far ${i}`)]),
  );
  assertEquals(
    await Promise.all([away, near].map(async ({ outputs }) => (await outputs.state.get()).log)),
    [["near 1", "near 2", "near 3"], ["far 1", "far 2", "far 3"]],
  );
});

Deno.test("writes that were waiting behind a load are rejected by a revoke, and never replayed", async () => {
  await using world = await board();
  const { alice, bob, space, his: { piece } } = world;
  await bob.link.unplug();
  const fates = [
    bob.client.cell<number>(space, "n").update((n = 0) => n + 1),
    bob.client.cell(space, "plain").set(1),
    piece.handlers.add(1),
  ].map((write) => track<unknown>(write));
  await alice.client.revokeSpaceAccess(space, bob.did);
  await bob.link.plugIn();
  await alice.client.grantSpaceAccess(space, bob.did, "WRITE");
  await world.idle();
  assertEquals(
    new Set(fates.map(({ error }) => `${error.code} ${error.outcome}`)),
    new Set(["denied rejected"]),
  );
  assertEquals([bob.link.count("commit"), await bob.client.cell(space, "plain").get()], [
    0,
    undefined,
  ]);
});

Deno.test("an update is not kept waiting by the handlers that are called after it", async () => {
  await using world = await board();
  const { state, piece: { handlers } } = world.his;
  await Promise.all([state.get(), handlers.note(0)]);
  world.latency = () => 100;
  handlers.note(0);
  const update = track(state.key("n").update((n = 0) => n + 1));
  for (let i = 0; i < 100; i++) {
    handlers.note(i);
    await world.clock.advance(8);
  }
  assertEquals(update.status, "resolved");
  await world.clock.advance(1_000);
});

Deno.test("a handler writes to another space only what came of the writes before it", async () => {
  await using world = await probed({
    handle({ state }) {
      otherOf(state).key("n").set(state.key("n").get());
    },
  });
  const { alice, bob, hers } = world;
  const countIn = (space: typeof world.space, { client } = alice) =>
    client.cell<{ n: number }>(space, "root").key("n");
  const [near, far] = [countIn(world.space), countIn(world.far.link.$link.space)];
  await Promise.all([hers.handlers.run(), near.get(), far.get()]);
  await alice.link.unplug();
  const writes = [near.update((n = 0) => n + 1), hers.handlers.run()];
  await countIn(world.space, bob).set(100);
  await alice.link.plugIn();
  await Promise.all(writes);
  assertEquals([shown(near), shown(far)], [101, 101]);
});

Deno.test("a handler that queries what an earlier call has added shows at once", async () => {
  const rows = () => collection("rows", { of: "space" });
  const count = () => rows().query({ limit: 50 })?.items.length;
  await using world = await probed({
    compute: count,
    handle: () => void rows().add({ n: count() }),
  });
  const { handlers, outputs } = world.his;
  record(outputs.value);
  await outputs.value.get();
  world.bob.link.wire.up.hold();
  const calls = [handlers.run(), handlers.run()];
  await world.idle();
  assertEquals(shown(outputs.value), 2);
  await world.bob.link.wire.up.release();
  await Promise.all(calls);
});

for (const served of [false, true]) {
  for (const end of ["close", "revoke"]) {
    Deno.test(`a ${served ? "served" : "local"} call that was made offline is rejected by a ${end}`, async () => {
      await using world = await board({ served });
      const { alice, bob, his: { piece } } = world;
      await piece.handlers.note(0);
      await bob.link.unplug();
      const call = track(piece.handlers.note(1));
      await world.idle();
      if (end === "close") await bob.client.close();
      else {
        await alice.client.revokeSpaceAccess(world.space, bob.did);
        await bob.link.plugIn();
      }
      await world.idle();
      assertEquals(call.error?.outcome, "rejected");
    });
  }
}

Deno.test("an update does not overwrite a write that was made while its function ran", async () => {
  await using world = await World.shared();
  const n = world.alice.client.cell<number>(world.space, "n");
  await n.set(1);
  let increment: Promise<void> | undefined;
  await n.update((value) => {
    increment ??= n.increment(10);
    return 2 * value!;
  });
  await increment;
  assertEquals(await n.get({ fresh: true }), 22);
});

Deno.test("a write that reaches the worker during a denial is not sent after the regrant", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  const [n, note] = [bob.client.cell<number>(space, "n"), bob.client.cell(space, "note")];
  await Promise.all([n.get(), note.get()]);
  bob.thread.toHost.hold();
  await alice.client.revokeSpaceAccess(space, bob.did);
  await world.idle();
  const fates = [n.update((value = 0) => value + 1), note.set("his")].map(track<unknown>);
  await world.idle();
  await alice.client.grantSpaceAccess(space, bob.did, "WRITE");
  await world.idle();
  await bob.thread.toHost.release();
  await world.idle();
  assertEquals(
    [fates.map(({ error }) => error?.outcome), await note.get({ fresh: true })],
    [["rejected", "rejected"], "hello"],
  );
});
