import { assertEquals, assertLess, assertRejects, assertThrows } from "@std/assert";
import * as z from "zod";
import { resolveOptions } from "../../host/server/options.ts";
import { watchdog } from "../../host/server/watchdog.ts";
import { ValidationError } from "../../mod.ts";
import { defaultOf } from "../../protocol/schema/parse.ts";
import { currentPrincipal } from "../../runner/builder/mod.ts";
import { currentFrame } from "../../runner/cells/frame.ts";
import { runningAction } from "../../runner/graph/graph.ts";
import { didOf } from "../support/keys.ts";
import { shown, track } from "../support/observe.ts";
import { otherOf, probed } from "../support/probe.ts";

/** Never returns. It sleeps, so that it costs the tests no CPU. */
function hang(): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}

/** A served probe under the real watchdog. Its clients have no patterns, so only the server runs its code. */
async function watched(code: Parameters<typeof probed>[0], hangsFirst = () => false) {
  const world = await probed(code);
  world.watchdog = (job) => watchdog(hangsFirst() ? hang : job, 400);
  world.serve(world.patterns);
  world.patterns = [];
  await world.clock.advance(10_000);
  const pieceOf = async (name: string) => (await world.join(name)).client.piece(world.space);
  return Object.assign(world, {
    alices: await pieceOf("alice"),
    bobs: await pieceOf("bob"),
    stored: (space = world.space) =>
      world.alice.client.cell<{ n: number }>(space, "root").key("n").get({ fresh: true }),
    stops: () => world.log.filter(({ event }) => event === "pattern.stopped"),
  });
}

const fateOf = ({ status, error }: { status: string; error?: { code: string; outcome: string } }) =>
  error ? `${error.code} ${error.outcome}` : status;

const addOrHang: Parameters<typeof probed>[0] = {
  compute: ({ state }) => state.key("n").get(),
  handle({ state }, by) {
    state.key("n").increment(Math.abs(by));
    if (by < 0) hang();
  },
};

Deno.test("a handler that does not return fails alone, and the calls around it count once", async () => {
  await using world = await watched(addOrHang);
  const { alices, bobs, space, bob } = world;
  alices.outputs.value.subscribe(() => {});
  await world.idle();
  const calls = [
    alices.handlers.run(1),
    ...[10, -100, 1_000].map((by) => bobs.handlers.run(by)),
    alices.handlers.run(10_000),
  ].map(track);
  await world.clock.advance(100);
  assertEquals(calls.map(fateOf), [
    "resolved",
    "resolved",
    "timeout rejected",
    "resolved",
    "resolved",
  ]);
  assertEquals([await world.stored(), shown(alices.outputs.value)], [11_011, 11_011]);
  assertEquals([currentFrame(), await world.server!.ready()], [undefined, true]);
  assertEquals(world.stops(), [
    { event: "pattern.stopped", space, piece: "root", name: "run", principal: bob.did },
  ]);
});

Deno.test("an event that has written another space when a stop comes does not run again", async () => {
  let stopsNext = false;
  await using world = await watched({
    handle({ state }) {
      const n = otherOf(state).key("n");
      if (n.get() === 8) throw new Error("It has read its own write");
      n.increment();
    },
  }, () => stopsNext && !(stopsNext = false));
  world.faults.onDurable = (changes) => {
    if (!JSON.stringify(changes.documents).includes("receipt")) return;
    world.faults.onDurable = undefined;
    stopsNext = true;
  };
  await world.alices.handlers.run();
  assertEquals([await world.stored(world.far.space), world.stops().length], [7 + 1, 1]);
});

Deno.test("a principal whose calls are stopped again is refused for a while, and others are not", async () => {
  await using world = await watched(addOrHang);
  const calls = [-1, -1, -1, 1].map((by) => track(world.bobs.handlers.run(by)));
  await world.clock.advance(100);
  assertEquals(
    calls.map(fateOf),
    ["timeout", "timeout", "backoff", "backoff"].map((code) => `${code} rejected`),
  );
  await assertRejects(
    () => world.bobs.handlers.run(1),
    Error,
    `this principal's calls 2 times for running too long, last in "run"`,
  );
  await world.alices.handlers.run(10);
  await world.clock.advance(4_000);
  await world.bobs.handlers.run(100);
  assertEquals([await world.stored(), world.stops().length], [110, 2]);
});

Deno.test("an output that does not return fails for its watcher alone, until they ask again", async () => {
  await using world = await watched({
    ...addOrHang,
    compute({ state }) {
      if (state.key("n").get() === 1 && currentPrincipal() === didOf("bob")) hang();
      return state.key("n").get();
    },
  });
  const [hers, his] = [world.alices.outputs.value, world.bobs.outputs.value];
  for (const output of [hers, his]) output.subscribe(() => {});
  await world.idle();
  await world.alices.handlers.run(1);
  await world.clock.advance(100);
  assertEquals([shown(hers), shown(his), runningAction()], [1, "failed", undefined]);
  assertEquals((his.state as { error?: { code: string } }).error?.code, "timeout");
  await world.bobs.handlers.run(1);
  assertEquals([await his.get(), await hers.get({ fresh: true }), world.stops().length], [2, 2, 1]);
});

Deno.test("an output that is stopped again is refused to its other watchers, and heals by itself", async () => {
  await using world = await watched({
    ...addOrHang,
    compute: ({ state }) => state.key("n").get() === 1 ? hang() : state.key("n").get(),
  });
  const third = (await world.join("alice")).client.piece(world.space);
  const outputs = [world.alices, world.bobs, third].map(({ outputs }) => outputs.value);
  for (const output of outputs) output.subscribe(() => {});
  await world.idle();
  await world.alices.handlers.run(1);
  await world.clock.advance(100);
  assertEquals([outputs.map(shown), world.stops().length], [Array(3).fill("failed"), 2]);
  await world.alices.handlers.run(1);
  await world.clock.advance(4_000);
  assertEquals(outputs.map(shown).toSorted(), [2, "failed", "failed"]);
});

Deno.test("a principal's slow calls do not keep another's waiting behind them all", async () => {
  const ran: string[] = [];
  await using world: Awaited<ReturnType<typeof watched>> = await watched({
    handle({ user }, [who, milliseconds]) {
      user.key("note").set(who);
      ran.push(who);
      world.clock.skew += milliseconds;
    },
  });
  await Promise.all([world.alices, world.bobs].map(({ handlers }) => handlers.run(["", 0])));
  ran.length = 0;
  const slow = Array.from({ length: 20 }, () => track(world.bobs.handlers.run(["bob", 500])));
  await world.idle();
  const quick = track((async () => {
    for (let i = 0; i < 5; i++) await world.alices.handlers.run(["alice", 0]);
  })());
  await world.clock.advance(2_000);
  assertEquals([quick, ...slow].map(fateOf), Array(21).fill("resolved"));
  assertLess(ran.lastIndexOf("alice"), 5 + 2);
});

Deno.test("the time limit must leave the thread time to answer before it counts as stuck", () => {
  assertThrows(() => resolveOptions({ timing: { handler: 20_000 } }), ValidationError, "twice");
  assertEquals(resolveOptions({ timing: { stall: 1_000 } }).settings.timing.handler, 500);
});

Deno.test("a stop while a schema's default is being probed leaves the real Date in place", async () => {
  const real = Date;
  const schema = z.int().default(() => (Date !== real && hang(), 0));
  await using world = await watched({ handle: () => defaultOf(schema) });
  const call = track(world.alices.handlers.run());
  await world.clock.advance(100);
  const left = Date;
  globalThis.Date = real;
  assertEquals([fateOf(call), left === real], ["timeout rejected", true]);
});
