// What becomes of a call over HTTP that reaches another space, is stopped, or is repeated.
import { assertEquals, assertMatch } from "@std/assert";
import { stub } from "@std/testing/mock";
import { watchdog } from "../../host/server/watchdog.ts";
import { ABSENT } from "../../protocol/document/commit.ts";
import { sessionOfKey } from "../../protocol/document/instance_key.ts";
import type { PosternError } from "../../protocol/errors/errors.ts";
import { grantSpaceAccess } from "../../runner/builder/mod.ts";
import { eventsOf } from "../http/events.ts";
import { outcome, until } from "../http/site.ts";
import { didOf } from "../support/keys.ts";
import { otherOf, probed } from "../support/probe.ts";
import type { World } from "../support/world.ts";
import { answerOf, overHttp, pieceAt } from "../serving/fixture/over_http.ts";
import { portal } from "../serving/fixture/portal.ts";

type Code = Parameters<typeof probed>[0];

/** Counts here or in the linked piece, by reading and writing, so a stale or repeated run would show. */
const counting: Code = {
  served: true,
  compute: ({ state }) => state.key("n").get(),
  handle({ state }, where) {
    const n = (where === "far" ? otherOf(state) : state).key("n");
    n.set(n.get() + 1);
    return n.get();
  },
};

/** Follows which `session` documents the store holds, of those that are written from now on. */
function sessionDocuments({ server }: World) {
  const { store } = server!.context;
  const [write, stored, ever] = [store.write.bind(store), new Set(), new Set()];
  stub(store, "write", (changes: Parameters<typeof write>[0]) => {
    for (const { space, key, version } of changes.documents) {
      if (!sessionOfKey(key)) continue;
      ever.add(space + key);
      stored[version === ABSENT ? "delete" : "add"](space + key);
    }
    return write(changes);
  });
  return { stored, ever };
}

Deno.test("calls that come together each count once, here and in another space", async () => {
  await using site = await overHttp(probed(counting));
  for (const [where, before] of [["near", 0], ["far", 7]] as const) {
    const calls = Array.from(
      { length: 12 },
      () => answerOf(site.hers.call("run", where), "result"),
    );
    const results = (await Promise.all(calls)).sort(([, a], [, b]) => a - b);
    assertEquals(results, calls.map((_, i) => [200, before + i + 1]));
  }
  assertEquals(await answerOf(site.his.call("run", "far"), "name", "outcome"), [
    403,
    "AuthorizationError",
    "rejected",
  ]);
});

Deno.test("a call that fails after it has changed another space says which", async () => {
  await using site = await overHttp(probed({
    served: true,
    handle({ state }) {
      grantSpaceAccess(otherOf(state), didOf("carol"), "READ");
      state.key("log").push("x".repeat(9 * 2 ** 20));
    },
  }));
  assertEquals(
    await answerOf(site.hers.call("run"), "outcome", "changed"),
    [413, "partial", [site.world.far.space]],
  );
});

Deno.test("each request is a session of its own, and leaves no session's documents behind", async () => {
  await using site = await overHttp(probed({
    served: true,
    handle({ state, session }, where) {
      if (where === "far") return otherOf(state).key("n").increment();
      session.key("note").set(session.key("note").get() + "x");
      return session.key("note").get();
    },
  }));
  const { stored, ever } = sessionDocuments(site.world);
  assertEquals(await site.world.hers.handlers.run("near"), "x");
  for (let i = 0; i < 2; i++) {
    assertEquals(await answerOf(site.hers.call("run", "near")), [200, { result: "x" }]);
    assertEquals(await outcome(site.hers.call("run", "far")), "200");
  }
  await site.world.idle();
  // The client's state, and for each two requests a state, an intent and a receipt.
  assertEquals([ever.size, stored.size], [7, 1]);
  assertEquals(await site.world.hers.handlers.run("near"), "xx");
});

Deno.test("what a session has in a space where it made no commit expires too", async () => {
  const lifetime = 600_000;
  await using site = await overHttp(
    probed(counting).then((world) => {
      world.options = { timing: { sessionLifetime: lifetime } };
      return world.restart().then(() => world);
    }),
  );
  const { world } = site;
  const { stored } = sessionDocuments(world);
  const { commits } = world.server!.parts;
  const add = commits.add.bind(commits);
  // The server crashes before it has deleted the request's documents.
  commits.add = (entry) => entry.commit.writes[0]?.[1][0][0] === "delete" ? undefined : add(entry);
  assertEquals(await world.hers.handlers.run("far"), 8);
  // This client never opens the other space.
  const tab = world.device("alice").storage;
  const event = { calls: [["root", { handler: "run", event: "far" }]] } as const;
  assertEquals(await tab.commit(world.space, { writes: [], event }), 9);
  assertEquals(await answerOf(site.hers.call("run", "far")), [200, { result: 10 }]);
  await world.idle();
  tab.client.close();
  await Promise.all([world.alice, world.bob].map(({ client }) => client.close()));
  await world.restart();
  const left = () =>
    world.db.prepare(`SELECT count(*) AS n FROM documents WHERE key LIKE '"@%'`).get()!.n;
  await world.clock.advance(0.9 * lifetime);
  assertEquals([stored.size, left()], [6, 6]);
  await world.clock.advance(0.2 * lifetime);
  assertEquals(left(), 0);
});

Deno.test("requests keep no more loaded than one of them needs, until the space is parked", async () => {
  await using site = await overHttp(probed(counting));
  const { world } = site;
  const watchesAfter = async (calls: number) => {
    for (let i = 0; i < calls; i++) assertEquals(await outcome(site.hers.call("run")), "200");
    await world.idle();
    return world.server!.stats.watches;
  };
  await world.clock.advance(61_000);
  const [parked, loaded] = [await watchesAfter(0), await watchesAfter(1)];
  assertEquals([loaded > parked, await watchesAfter(10)], [true, loaded]);
  await world.clock.advance(61_000);
  assertEquals(await watchesAfter(0), parked);
});

Deno.test("a call that does not return is stopped, and its caller must then wait", async () => {
  const starting = probed({
    handle({ state }, hangs) {
      state.key("n").increment();
      if (hangs) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
      return state.key("n").get();
    },
  }).then((world) => {
    world.watchdog = (job) => watchdog(job, 400);
    world.serve(world.patterns);
    return world;
  });
  await using site = await overHttp(starting);
  const fateOf = (hangs: boolean) => answerOf(site.his.call("run", hangs), "code", "outcome");
  assertEquals(await fateOf(true), [500, "timeout", "rejected"]);
  assertEquals(await fateOf(true), [500, "timeout", "rejected"]);
  assertEquals(await fateOf(false), [429, "backoff", "rejected"]);
  assertEquals(await answerOf(site.hers.call("run", false)), [200, { result: 1 }]);
});

Deno.test("an output that does not return ends its stream with `failed`", async () => {
  const starting = probed({
    compute({ state }) {
      const n = state.key("n").get();
      if (n === 1) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
      return n;
    },
    handle: ({ state }) => state.key("n").increment(),
  }).then((world) => {
    world.watchdog = (job) => watchdog(job, 400);
    world.serve(world.patterns);
    return world;
  });
  await using site = await overHttp(starting);
  await using events = await eventsOf(site.his.output("value/events"));
  assertEquals(await events.take(1), [["output", { value: 0 }]]);
  assertEquals(await outcome(site.hers.call("run")), "200");
  const rest = (await events.take()).map(([type, data]) => [type, (data as PosternError).code]);
  assertEquals(rest, [["failed", "timeout"]]);
});

Deno.test("a stall is a 503, which says whether the call may have had an effect", async () => {
  await using site = await overHttp(probed(counting));
  const { world, hers } = site;
  await world.idle();
  const { toWorker, toHost } = world.runtimeThread!;
  const before = world.server!.stats.connections;
  for (const pipe of [toWorker, toHost]) pipe.hold();
  const given = answerOf(hers.call("run"), "code", "outcome");
  await until(() => world.server!.stats.connections > before);
  await world.clock.advance(40_000);
  assertEquals(await given, [503, "stalled", "unknown"]);
  assertEquals(await answerOf(hers.call("run"), "code", "outcome"), [503, "stalled", "rejected"]);
  assertEquals(await outcome(hers.output("value")), "503 stalled");
  await Promise.all([toWorker.release(), toHost.release()]);
  await world.clock.advance(1_000);
  assertEquals(await answerOf(hers.call("run")), [200, { result: 1 }]);
});
Deno.test("a create or a call that is repeated with its key applies once, and gets the first answer", async () => {
  await using site = await overHttp(probed(counting));
  const { alice, hers, world } = site;
  const keyed = (key: string) => ({ "idempotency-key": key });
  const create = () =>
    answerOf(alice.send("POST", site.pieces, { pattern: "probe" }, keyed("new")));
  const made = await create();
  assertEquals([made[0], await create()], [201, made]);
  const index = await alice.read(`/api/spaces/${world.space}/documents/pieces`);
  assertEquals(Object.keys(index as object).sort(), [made[1].id, "root"].sort());

  for (
    const [where, space, first] of [["near", world.space, 1], ["far", world.far.space, 8]] as const
  ) {
    const call = (key: string) => answerOf(hers.call("run", where, keyed(where + key)));
    const together = await Promise.all([call("a"), call("a"), call("a")]);
    assertEquals(together, Array(3).fill([200, { result: first }]));
    assertEquals(await call("b"), [200, { result: first + 1 }]);
    assertEquals(await call("a"), [200, { result: first }]);
    const value = pieceAt(alice, space).output("value");
    assertEquals(await answerOf(value), [200, { value: first + 1 }]);
  }
});

Deno.test("a key is for one call, and a reader's handler takes one too", async () => {
  await using site = await overHttp(portal());
  const comment = (text: string) =>
    site.his.call("comment", { text }, { "idempotency-key": "first" });
  const first = await answerOf(comment("Hi"));
  assertEquals(await outcome(site.hers.call("close")), "200");
  assertEquals([first[0], await answerOf(comment("Hi"))], [200, first]);
  assertMatch(await outcome(comment("Another")), /^4\d\d idempotency/);
  assertEquals(await answerOf(site.his.output("seen")), [200, { value: 1 }]);
});
