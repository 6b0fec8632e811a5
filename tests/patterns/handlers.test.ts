import { assert, assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError, PatternError, ValidationError, WorkerError } from "../../mod.ts";
import { computed } from "../../runner/builder/mod.ts";
import { record, shown, track } from "../support/observe.ts";
import { otherOf, probed } from "../support/probe.ts";

Deno.test("handlers under contention each commit once, and return their result", async () => {
  await using world = await probed({
    handle({ state }) {
      state.key("n").update((n) => n + 1);
      state.key("log").push("once");
      return state.key("n").get();
    },
  });
  const calls = [world.hers, world.his].flatMap(({ handlers }) =>
    Array.from({ length: 10 }, () => handlers.run())
  );
  assertEquals(new Set(await Promise.all(calls)).size, 20);
  const { n, log } = await world.hers.outputs.state.get({ fresh: true });
  assertEquals([n, log.length], [20, 20]);
});

Deno.test("a handler sees its own writes through a computation", async () => {
  await using world = await probed({
    handle({ state }) {
      const double = computed(() => state.key("n").get() * 2);
      const before = double.get();
      state.key("n").increment(4);
      return [before, double.get()];
    },
  });
  assertEquals(await world.hers.handlers.run(), [0, 8]);
});

Deno.test("a handler that fails in any way writes nothing, and blocks no other", async () => {
  await using world = await probed({
    handle({ state }, how) {
      state.key("log").push(how);
      if (how === "throw") throw new RangeError("no luck");
      if (how === "async") return Promise.resolve();
      if (how === "schema") state.key("rows").push({ text: 1 } as never);
      if (how === "json") state.key("rows").push({ text: "", more: NaN } as never);
      if (how === "two spaces") otherOf(state).key("n").increment();
    },
  });
  const calls = ["throw", "async", "schema", "json", "two spaces", "fine"].map((how) =>
    track(world.hers.handlers.run(how))
  );
  await world.idle();
  assert(calls[0].error instanceof PatternError && calls[0].error.message === "no luck");
  assertEquals(calls.map(({ error }) => error?.code), [
    "threw",
    "async",
    "schema",
    "json",
    "builder",
    undefined,
  ]);
  assertEquals((await world.hers.outputs.state.get()).log, ["fine"]);
});

Deno.test("a write goes through a link, if the actor may write there", async () => {
  await using world = await probed({
    handle: ({ state }) => otherOf(state).key("n").increment(),
  });
  await world.hers.handlers.run();
  await assertRejects(() => world.his.handlers.run(), AuthorizationError);
  assertEquals((await world.far.outputs.state.get()).n, 8);
});

Deno.test("a link that a writer plants where the schema has none is not followed", async () => {
  await using world = await probed({ handle: ({ state }) => state.key("log").push("mine") });
  const { alice, bob, space, hers } = world;
  const diary = alice.client.cell(alice.did, "diary");
  await diary.set([]);
  await bob.client.cell(space, "root").key("log").set({ $link: { space: alice.did, id: "diary" } });
  await alice.client.synced();
  await assertRejects(() => hers.handlers.run(), ValidationError, "$.log");
  assertEquals(await diary.get(), []);
});

Deno.test("user and session state have defaults, and are each one's own", async () => {
  await using world = await probed({
    compute: ({ user, session }) => [user.key("note").get(), session.get().note],
    handle: ({ user, session }) => [user, session].forEach((own) => own.key("note").set("Bob's")),
  });
  const phone = (await world.join("bob")).client.piece(world.space);
  await world.his.handlers.run();
  const values = [world.his, phone, world.hers].map(({ outputs }) =>
    outputs.value.get({ fresh: true })
  );
  assertEquals(await Promise.all(values), [["Bob's", "Bob's"], ["Bob's", ""], ["", ""]]);
});

Deno.test("a host's transaction does not commit on a view that lacks a handler's write", async () => {
  await using world = await probed({ handle: ({ state }) => state.key("n").increment(100) });
  const { alice: { client, link, storage }, space } = world;
  const n = client.cell<{ n: number }>(space, "root").key("n");
  await n.set(0);
  link.wire.up.hold();
  // As a handler that a click runs in the worker, which the host does not know of.
  const clicked = storage.commit(space, { writes: [[":root", [["increment", ["n"], 100]]]] });
  n.increment();
  const doubled = n.update((value) => value! * 2);
  await world.idle();
  await Promise.all([link.wire.up.release(), clicked]);
  assertEquals([await doubled, shown(n)], [202, 202]);
});

Deno.test("a handler's write shows at once, and is taken back if it is refused", async () => {
  await using world = await probed({
    compute: ({ state }) => state.key("n").get(),
    handle: ({ state }) => state.key("n").increment(),
  }, "READ");
  await world.his.outputs.value.get();
  const states = record(world.his.outputs.value);
  await assertRejects(() => world.his.handlers.run(), AuthorizationError);
  assertEquals(states.map((state) => shown({ state })), [0, 1, 0]);
});

Deno.test("a call whose worker is lost has an unknown outcome", async () => {
  await using world = await probed({});
  world.bob.thread.toHost.hold();
  const call = track(world.his.handlers.run());
  await world.clock.advance(35_000);
  assert(call.error instanceof WorkerError && call.error.outcome === "unknown");
});
