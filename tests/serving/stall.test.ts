import { assertEquals } from "@std/assert";
import { Activity } from "../../protocol/threads/activity.ts";
import { spaceMembers } from "../../runner/builder/mod.ts";
import { shown, track } from "../support/observe.ts";
import { otherOf, probed, probePattern } from "../support/probe.ts";
import { World } from "../support/world.ts";
import { holdNext } from "../support/faulty_store.ts";
import { didOf } from "../support/keys.ts";

/** Carol has no patterns, and watches a count that the server derives. Then the runtime's thread stops. */
async function stuck() {
  const world = await probed({
    served: true,
    compute: ({ state }) => spaceMembers(state) && state.key("n").get(),
    handle: ({ state }, by) => state.key("n").increment(by),
  });
  world.patterns = [];
  const carol = await world.join("carol");
  await world.alice.client.grantSpaceAccess(world.space, carol.did, "READ");
  const count = carol.client.piece(world.space).outputs.value;
  count.subscribe(() => {});
  await world.his.handlers.run(1);
  await world.idle();
  const pipes = [world.runtimeThread!.toWorker, world.runtimeThread!.toHost];
  for (const pipe of pipes) pipe.hold();
  const resume = () => Promise.all(pipes.map((pipe) => pipe.release()));
  return Object.assign(world, { carol, count, resume });
}

const failureOf = ({ error }: { error?: { name: string; code: string; outcome: string } }) =>
  `${error?.name} ${error?.code} ${error?.outcome}`;

Deno.test("events fail once the patterns have stalled, and never take effect later", async () => {
  await using world = await stuck();
  const given = [track(world.his.handlers.run(10)), track(world.his.handlers.run(20))];
  const behind = track(world.bob.client.cell(world.space, "note").set("plain"));
  await world.clock.advance(29_000);
  assertEquals([...given, behind].map(({ status }) => status), Array(3).fill("waiting"));
  assertEquals(await world.server!.ready(), true);

  await world.clock.advance(8_000);
  assertEquals(given.map(failureOf), Array(2).fill("PatternError stalled unknown"));
  assertEquals([behind.status, await world.server!.ready()], ["resolved", false]);
  const late = track(world.his.handlers.run(40));
  await world.idle();
  assertEquals(failureOf(late), "PatternError stalled rejected");

  await world.resume();
  await world.clock.advance(1_000);
  await world.his.handlers.run(100);
  assertEquals([await world.count.get({ fresh: true }), await world.server!.ready()], [101, true]);
  assertEquals(
    world.log.map(({ event }) => event).filter((event) => event.startsWith("patterns")),
    ["patterns.stalled", "patterns.resumed"],
  );
});

Deno.test("a stall that begins and ends during one write to the store leaves no event waiting", async () => {
  await using world = await stuck();
  const call = track(world.his.handlers.run(10));
  await world.clock.advance(25_000);
  const finishWrite = holdNext(world.faults, "write");
  world.alice.client.cell(world.space, "note").set("slow");
  await world.clock.advance(12_000);
  await world.resume();
  const next = track(world.his.handlers.run(100));
  await world.idle();
  world.latency = () => 1;
  finishWrite();
  await world.clock.advance(1_000);
  world.latency = () => 0;
  assertEquals([failureOf(call), next.status], ["PatternError stalled unknown", "resolved"]);
  assertEquals(await world.count.get({ fresh: true }), 101);
});

Deno.test("an event that failed in a stall does not go on to write another space", async () => {
  let runs = 0;
  await using world = await probed({
    served: true,
    handle({ state }) {
      runs++;
      otherOf(state).key("n").increment();
    },
  });
  await world.hers.handlers.run();
  const { toWorker, toHost } = world.runtimeThread!;
  toHost.hold();
  const call = track(world.hers.handlers.run());
  await world.idle();
  toWorker.hold();
  await world.clock.advance(40_000);
  assertEquals(failureOf(call), "PatternError stalled unknown");
  runs = 0;
  await Promise.all([toWorker.release(), toHost.release()]);
  await world.clock.advance(5_000);
  const far = world.alice.client.cell<{ n: number }>(world.far.space, "root").key("n");
  assertEquals([runs, await far.get({ fresh: true })], [0, 8]);
  await world.hers.handlers.run();
  assertEquals(await far.get({ fresh: true }), 9);
});

Deno.test("the runtime shows which handler or output is running, and none in between", async () => {
  const seen: unknown[] = [];
  const activity = () => new Activity(world.runtimeThread!.posted[0] as SharedArrayBuffer);
  const note = () => void seen.push(activity().current);
  await using world: Awaited<ReturnType<typeof probed>> = await probed({
    served: true,
    compute: note,
    handle: note,
  });
  world.patterns = [];
  const { handlers, outputs } = (await world.join("alice")).client.piece(world.space);
  await handlers.run();
  await outputs.value.get();
  note();
  const work = (name: string) => ({ space: world.space, piece: "root", name });
  assertEquals(seen, [work("run"), work("value"), undefined]);
});

Deno.test("an output fails during a stall, holds up no sync, and heals by itself", async () => {
  await using world = await stuck();
  const { carol, count, space } = world;
  const synced = track(carol.client.synced());
  await world.clock.advance(29_000);
  assertEquals([shown(count), synced.status], [1, "waiting"]);

  await world.clock.advance(8_000);
  const state = carol.client.piece(space).outputs.state;
  state.subscribe(() => {});
  await carol.client.synced();
  assertEquals([shown(count), shown(state), synced.status], ["failed", "failed", "resolved"]);

  await world.resume();
  await world.clock.advance(1_000);
  assertEquals([shown(count), state.state.status], [1, "ready"]);
  await world.his.handlers.run(2);
  assertEquals(await count.get({ fresh: true }), 3);
});

Deno.test("the output that caused a stall is logged, and is derived again only when asked for", async () => {
  await using world = await stuck();
  const memory = new Uint8Array(world.runtimeThread!.posted[0] as SharedArrayBuffer);
  const work = { space: world.space, piece: "root", name: "value" };
  const whileRunning = new Activity(memory.buffer).run(work, () => memory.slice());
  memory.set(whileRunning);
  await world.clock.advance(40_000);
  await world.resume();
  await world.clock.advance(1_000);
  assertEquals(world.log.at(-2), { event: "patterns.stalled", ...work });
  assertEquals([shown(world.count), await world.count.get()], ["failed", 1]);
});

Deno.test("changes do not pile up for a runtime that has stalled", async () => {
  await using world = await stuck();
  const { posted } = world.runtimeThread!;
  const sentOnGrant = async (name: string) => {
    const before = posted.length;
    await world.alice.client.grantSpaceAccess(world.space, didOf(name), "READ");
    return posted.length - before;
  };
  assertEquals(await sentOnGrant("dave"), 1);
  await world.clock.advance(37_000);
  assertEquals(await sentOnGrant("erin"), 0);
});

Deno.test("a runtime that has nothing to do has not stalled", async () => {
  await using world = new World({ timing: { stall: 1_000 } });
  world.serve([probePattern({})]);
  await world.clock.advance(20_000);
  assertEquals(world.log, []);
});
