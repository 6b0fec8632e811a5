import { assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError, PatternError } from "../../mod.ts";
import { currentPrincipal, grantSpaceAccess, revokeSpaceAccess } from "../../runner/builder/mod.ts";
import { track } from "../support/observe.ts";
import { type Cells, otherOf, probed } from "../support/probe.ts";
import { RawClient } from "../support/raw_client.ts";

/** Counts by reading and writing, so that a run on a stale copy would lose a count. */
function count({ state }: Cells, label?: string): number {
  if (label === "throw") throw new Error("no luck");
  const n = state.key("n").get() + 1;
  state.key("n").set(n);
  if (label) state.key("log").push(`${label} ${currentPrincipal()}`);
  return n;
}
const served = (handle = count as Parameters<typeof probed>[0]["handle"], level?: "READ") =>
  probed({ served: true, handle, compute: ({ state }) => state.key("n").get() }, level);

Deno.test("events from two senders all count, each sender's in order and as its own", async () => {
  await using world = await served();
  const calls = [0, 1, 2, 3, 4].flatMap((i) =>
    [world.hers, world.his].map((piece) => piece.handlers.run(`${i}`))
  );
  assertEquals((await Promise.all(calls) as number[]).sort((a, b) => a - b), [
    1,
    2,
    3,
    4,
    5,
    6,
    7,
    8,
    9,
    10,
  ]);
  const { log } =
    await world.alice.client.cell<{ log: string[] }>(world.space, "root").get({ fresh: true }) ??
      {};
  assertEquals(
    log!.filter((line) => line.endsWith(world.bob.did)).map((line) => line[0]).join(""),
    "01234",
  );
  assertEquals(world.bob.link.sent.filter(({ writes }) => writes?.length), []);
});

Deno.test("an optimistic run shows at once, and gives way to the result without a step back", async () => {
  await using world = await served();
  const seen: unknown[] = [];
  world.his.outputs.value.subscribe((state) => state.status === "ready" && seen.push(state.value));
  await world.idle();
  world.bob.link.wire.up.hold();
  const calls = [1, 2].map(() => world.his.handlers.run());
  await world.idle();
  assertEquals(seen, [0, 2]);
  world.bob.link.wire.up.release();
  await Promise.all(calls);
  await world.idle();
  assertEquals(seen, [0, 2]);
});

Deno.test("a handler that throws rejects its own call alone", async () => {
  await using world = await served();
  const [bad, good] = [world.his.handlers.run("throw"), world.his.handlers.run()];
  assertEquals((await assertRejects(() => bad, PatternError)).outcome, "rejected");
  assertEquals(await good, 1);
});

Deno.test("a reader's event is refused", async () => {
  await using world = await served(count, "READ");
  assertEquals(
    (await assertRejects(() => world.his.handlers.run(), AuthorizationError)).code,
    "level",
  );
});

Deno.test("no client writes a piece's state, the index or a record, or acts for another", async () => {
  await using world = await served();
  const raw = await RawClient.inSpace(world, "alice", world.space);
  for (
    const name of [
      ":root",
      "user:root",
      "session:root",
      ":pieces",
      ":space:x",
      "session:served:intent",
    ]
  ) {
    assertEquals((await raw.send(raw.commit(name, {})))[0].error.code, "served", name);
  }
  assertEquals(
    (await raw.send(raw.commit(`key:${world.bob.did} user:x`, {})))[0].error.code,
    "commit",
  );
  assertEquals(
    (await raw.send(raw.commit("user:later", { note: "planted" })))[0].type,
    "commit/applied",
  );
  await assertRejects(
    () => world.alice.client.createPiece(world.space, "probe", { id: "later" }),
    Error,
    "is taken",
  );
  assertEquals(
    (await raw.send(raw.commit(":x", 1, { as: world.bob.did })))[0].type,
    "connection/failed",
  );
});

for (const lost of ["the event", "its answer"]) {
  Deno.test(`an event counts once, with its result, when a crash loses ${lost}`, async () => {
    await using world = await served();
    await world.his.handlers.run();
    (lost === "the event" ? world.runtimeThread!.toHost : world.bob.link.wire.down).hold();
    const call = world.his.handlers.run();
    await world.idle();
    await world.restart();
    assertEquals([await call, await world.hers.outputs.value.get({ fresh: true })], [2, 2]);
  });
}

Deno.test("a write to another space needs the actor's rights there, and lands once across a crash", async () => {
  await using world = await served(({ state }) => {
    const n = otherOf(state).key("n");
    n.set(n.get()! + 1);
    return n.get();
  });
  await assertRejects(() => world.his.handlers.run(), AuthorizationError);
  world.faults.onDurable = ({ documents }) => {
    if (documents.some(({ space }) => space === world.far.space)) {
      world.runtimeThread!.toWorker.hold();
    }
  };
  const call = world.hers.handlers.run();
  await world.idle();
  world.faults.onDurable = undefined;
  await world.restart();
  assertEquals([await call, await world.far.outputs.value.get({ fresh: true })], [8, 8]);
});

Deno.test("a handler reads another space only as far as its actor may", async () => {
  await using world = await served(({ state }) => otherOf(state).key("n").get() ?? "hidden");
  assertEquals([await world.hers.handlers.run(), await world.his.handlers.run()], [7, "hidden"]);
  await world.alice.client.grantSpaceAccess(world.far.space, world.bob.did, "READ");
  assertEquals(await world.his.handlers.run(), 7);
  await world.alice.client.revokeSpaceAccess(world.far.space, world.bob.did);
  assertEquals(await world.his.handlers.run(), "hidden");
});

Deno.test("a grant has its actor's authority, and a refused one drops the writes", async () => {
  await using world = await served((cells, who) => {
    count(cells);
    if (who) grantSpaceAccess(cells.state, who, "OWNER");
    else revokeSpaceAccess(cells.state, currentPrincipal()!);
  });
  await assertRejects(() => world.his.handlers.run(world.bob.did), AuthorizationError, "OWNER");
  await world.hers.handlers.run(world.bob.did);
  await world.his.handlers.run();
  await world.idle();
  assertEquals([await world.hers.outputs.value.get({ fresh: true }), world.bob.events], [2, [
    "lost",
  ]]);
});

Deno.test("a revoke does not wait for a slow handler, whose effects are then dropped", async () => {
  await using world = await served();
  world.runtimeThread!.toWorker.hold();
  const call = track(world.his.handlers.run());
  await world.clock.advance(60_000);
  await world.alice.client.revokeSpaceAccess(world.space, world.bob.did);
  await world.idle();
  assertEquals([call.error?.code, world.bob.link.wires.length], ["denied", 1]);
  world.runtimeThread!.toWorker.release();
  await world.clock.advance(5_000);
  assertEquals(await world.hers.handlers.run(), 1);
});

Deno.test("an idle space is parked, and wakes for the next event", async () => {
  await using world = await served();
  await world.his.handlers.run();
  const awake = world.server!.stats.sessions;
  await world.clock.advance(61_000);
  assertEquals(awake - world.server!.stats.sessions, 2);
  assertEquals(await world.his.handlers.run(), 2);
});

Deno.test("a handler's read of its actor's own state is checked, across that actor's sessions", async () => {
  await using world = await served(({ user }) => {
    user.key("note").set(`${user.key("note").get()}x`);
    return user.key("note").get();
  });
  const again = (await world.join("bob")).client.piece(world.space);
  const calls = [world.his, again, world.his, again].map(({ handlers }) => handlers.run());
  assertEquals((await Promise.all(calls)).sort(), ["x", "xx", "xxx", "xxxx"]);
});

Deno.test("events for another space keep their order and results when their sender is away", async () => {
  await using world = await served(({ state }) => {
    const n = otherOf(state).key("n");
    n.set(n.get()! + 1);
    return n.get();
  });
  world.runtimeThread!.toWorker.hold();
  const calls = [1, 2, 3].map(() => world.hers.handlers.run());
  await world.idle();
  world.alice.link.unplug();
  await world.idle();
  await world.runtimeThread!.toWorker.release();
  world.alice.link.blocked = false;
  await world.clock.advance(60_000);
  assertEquals(await Promise.all(calls), [8, 9, 10]);
});

Deno.test("events that run together fail alone", async () => {
  await using world = await served((cells, label) =>
    label === "grant" ? grantSpaceAccess(cells.state, "*", "READ") : count(cells, label)
  );
  world.options = { limits: { documentBytes: 2_000 } };
  await world.restart();
  await world.his.handlers.run();
  for (
    const [odd, code] of [["", undefined], ["throw", "threw"], ["grant", "level"], [
      "x".repeat(2_000),
      "documentBytes",
    ]]
  ) {
    const before = await world.his.handlers.run() as number;
    const results = await Promise.all(
      ["", odd, ""].map((label) => world.his.handlers.run(label).catch((error) => error.code)),
    );
    assertEquals(
      results,
      code ? [before + 1, code, before + 2] : [before + 1, before + 2, before + 3],
    );
  }
});
