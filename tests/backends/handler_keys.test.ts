import { assert, assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { AuthorizationError, LimitError, PatternError, ValidationError } from "../../mod.ts";
import { grantSpaceAccess, handler, pattern, refuse } from "../../runner/builder/mod.ts";
import { answerOf, overHttp } from "../serving/fixture/over_http.ts";
import { didOf } from "../support/keys.ts";
import { otherOf, probed } from "../support/probe.ts";
import { TestDevice } from "../support/test_device.ts";
import { World } from "../support/world.ts";

type Code = Parameters<typeof probed>[0];

/** Counts here or in the linked piece, and refuses to count past `max`. */
const counting: Code = {
  compute: ({ state }) => state.key("n").get(),
  handle({ state }, { far, max = Infinity, grant, set } = {}) {
    if (set) return state.key("n").set(set);
    const n = (far ? otherOf(state) : state).key("n");
    if (n.get() >= max) refuse("full", "No more");
    if (grant) grantSpaceAccess(otherOf(state), didOf("carol"), "READ");
    n.set(n.get() + 1);
    return { n: n.get() };
  },
};

const key = (idempotencyKey: string) => ({ idempotencyKey });

for (const served of [false, true]) {
  const where = served ? "served" : "on a client";
  const start = async (options: Partial<Code> = {}) => {
    const world = await probed({ ...counting, served, ...options });
    const tab = (await world.join("alice")).client.piece<typeof world.Probe>(world.space);
    const stored = async (space = world.space) => {
      await world.idle();
      return await world.alice.client.cell<{ n: number }>(space, "root").key("n").get();
    };
    return Object.assign(world, { tab, stored });
  };

  for (const [far, before] of [[false, 0], [true, 7]] as const) {
    const effect = far ? "in another space" : "in its own space";
    Deno.test(`${where}: repeats of a call that writes ${effect} count once and get its result`, async () => {
      await using world = await start();
      const { hers, tab } = world;
      // With a limit, a second run would refuse, and without one it would count.
      for (const [i, event] of [{ far, max: before + 1 }, { far }].entries()) {
        const call = (piece: typeof hers) => piece.handlers.run(event, key(`k${i}`));
        const results = await Promise.all([hers, tab, hers, tab].map(call));
        await world.restart();
        results.push(await call(hers), await call(tab));
        assertEquals(results, results.map(() => ({ n: before + i + 1 })));
        assertEquals(await world.stored(far ? world.far.space : world.space), before + i + 1);
      }
    });
  }

  Deno.test(`${where}: a repeat keeps the calls behind it in order, and shows no trace`, async () => {
    await using world = await start();
    const { run } = world.hers.handlers;
    await run({}, key("k"));
    assertEquals(await Promise.all([run({}), run({}, key("k")), run({})]), [{ n: 2 }, { n: 1 }, {
      n: 3,
    }]);
    assertEquals([await world.stored(), await world.hers.outputs.value.get()], [3, 3]);
  });

  Deno.test(`${where}: a key is one principal's, for one request, and a refusal does not use it up`, async () => {
    await using world = await start();
    const [hers, his] = [world.hers.handlers, world.his.handlers];
    assertEquals(
      (await assertRejects(() => hers.run({ max: 0 }, key("k"))) as Error).message,
      "No more",
    );
    assertEquals([await hers.run({}, key("k")), await his.run({}, key("k"))], [{ n: 1 }, { n: 2 }]);
    for (const event of [{ max: 9 }, { max: 0 }, { far: true }]) {
      const error = await assertRejects(() => hers.run(event, key("k")), ValidationError);
      assertEquals([error.code, error.outcome], ["idempotencyKey", "rejected"]);
    }
    const misspelt = () => hers.run({}, { idempotencykey: "k" } as never);
    await assertRejects(misspelt, ValidationError, "it takes { idempotencyKey, signal }");
    const { input } = await hers.run({ max: 0 }, key("new")).catch((error) => error);
    assertEquals(input.idempotencyKey, "new");
    for (const bad of ["", 7 as never]) {
      await assertRejects(() => hers.run({}, key(bad)), ValidationError);
    }
    await world.alice.client.grantSpaceAccess(world.space, world.bob.did, "READ");
    await assertRejects(() => his.run({}, key("k")), AuthorizationError);
    assertEquals([await world.stored(), await world.stored(world.far.space)], [2, 7]);
  });

  Deno.test(`${where}: a repeat does not grant again in another space`, async () => {
    await using world = await start();
    const { alice: { client }, far } = world;
    const call = () => world.hers.handlers.run({ grant: true }, key("k"));
    const isIn = async () => {
      await world.idle();
      return didOf("carol") in (await client.spaceMembers(far.space).get())!.principals;
    };
    assertEquals([await call(), await isIn()], [{ n: 1 }, true]);
    await client.revokeSpaceAccess(far.space, didOf("carol"));
    assertEquals([await call(), await isIn()], [{ n: 1 }, false]);
  });

  Deno.test(`${where}: a call whose write elsewhere was refused can be made again with its key`, async () => {
    await using world = await start();
    const { alice: { client }, bob, far } = world;
    const call = () => world.his.handlers.run({ far: true, max: 8 }, key("k"));
    const give = (level: "READ" | "WRITE") => client.grantSpaceAccess(far.space, bob.did, level);
    const setFar = (n: number) =>
      client.piece<typeof world.Probe>(far.space).handlers.run({ set: n }).then(() => world.idle());
    await give("READ");
    await assertRejects(call, AuthorizationError);
    await give("WRITE");
    // Nothing tells this run that the first one's write will not arrive.
    await setFar(8);
    assertEquals((await assertRejects(call, PatternError)).outcome, "unknown");
    await setFar(7);
    assertEquals([await call(), await call(), await world.stored(far.space)], [
      { n: 8 },
      { n: 8 },
      8,
    ]);
  });

  Deno.test(`${where}: a call that wrote nothing still gets its first result`, async () => {
    await using world = await start({
      handle: ({ state }, n) => n ? state.key("n").set(n) : state.key("n").get(),
    });
    assertEquals(await world.hers.handlers.run(null, key("k")), 0);
    await world.hers.handlers.run(5);
    assertEquals(await world.tab.handlers.run(null, key("other")), 5);
    assertEquals(await world.tab.handlers.run(null, key("k")), 0);
  });

  Deno.test(`${where}: a call that a device has kept takes its key along`, async () => {
    await using world = await start();
    const on = new TestDevice(world.clock);
    const gone = await world.join("alice", { on });
    const piece = gone.client.piece<typeof world.Probe>(world.space);
    await piece.handlers.run({});
    world.crash();
    piece.handlers.run({}, key("k")).catch(() => {});
    await world.clock.advance(1_000);
    gone.thread.worker.terminate();
    await world.restart();
    assertEquals(await world.hers.handlers.run({}, key("k")), { n: 2 });
    const next = await world.join("alice", { on });
    await world.clock.advance(10_000);
    await next.client.synced();
    assertEquals([await world.stored(), next.client.failedWrites.state], [2, []]);
  });
}

Deno.test("a call over HTTP and one on a client share their keys, and a new piece is made once", async () => {
  await using site = await overHttp(probed({ ...counting, served: true }));
  const headers = { "idempotency-key": "k" };
  const calls = Array.from(
    { length: 6 },
    () => answerOf(site.hers.call("run", { far: true }, headers)),
  );
  for (const answer of await Promise.all(calls)) assertEquals(answer, [200, { result: { n: 8 } }]);
  assertEquals(await site.world.hers.handlers.run({ far: true }, key("k")), { n: 8 });
  assertEquals(await answerOf(site.hers.call("run", {}, headers), "code"), [422, "idempotencyKey"]);

  const create = () =>
    answerOf(
      site.alice.send("POST", site.pieces, { pattern: "probe" }, { "idempotency-key": "new" }),
    );
  const [first, ...repeats] = [...await Promise.all([create(), create()]), await create()];
  assertEquals([first[0], ...repeats], [201, first, first]);
  const index = await site.alice.read(`/api/spaces/${site.world.space}/documents/pieces`);
  assertEquals(Object.keys(index as object).sort(), ["root", first[1].id].sort());
});

Deno.test("a handler for readers takes keys, also from someone whom only * admits", async () => {
  const Likes = pattern(
    { name: "likes", state: z.object({ n: z.number().default(0) }) },
    (state) => ({
      like: handler(() => (state.key("n").increment(1), state.key("n").get()), { needs: "READ" }),
    }),
  );
  await using world = await probed({ served: true }, "READ", Likes);
  const { alice: { client }, space } = world;
  await client.createPiece(space, Likes, { id: "likes" });
  await client.grantSpaceAccess(space, "*", "READ");
  for (const [i, reader] of [world.bob, await world.join("carol")].entries()) {
    const like = () =>
      reader.client.piece<typeof Likes>(space, "likes").handlers.like(undefined, key("k"));
    assertEquals([...await Promise.all([like(), like()]), await like()], [i + 1, i + 1, i + 1]);
  }
});

Deno.test("a key is kept for a session's lifetime, and its room is then given back", async () => {
  const [hour, week] = [3_600_000, 168 * 3_600_000];
  await using world = new World();
  const { storage } = world.device("alice");
  const space = await storage.createSpace({ [didOf("alice")]: "OWNER" });
  const bytes = async () => (await world.server!.context.store.readSpaces([space]))[0]!.bytes;
  const isKept = async () => {
    const { calls } = world.server!.parts;
    const call = { kind: "firstAnswer", key: "k", request: "r" };
    return !!await calls.answer(call, { principal: didOf("alice"), space });
  };
  const empty = await bytes();
  await world.clock.advance(hour - 1_000);
  await storage.commit(space, { writes: [], idempotency: { key: "k", request: "r" } });
  storage.client.close();
  assert(await bytes() > empty);
  await world.restart();
  await world.clock.advance(week);
  assertEquals(await isKept(), true);
  await world.clock.advance(3 * hour);
  assertEquals([await isKept(), await bytes()], [false, empty]);
});

Deno.test("keys give a reader no room past their allowance, a stranger none, and a revoke a little", async () => {
  const limits = { personalBytesPerReader: 2_000, spaceBytes: 100_000 };
  await using world = await World.shared("READ", { limits });
  const { space, alice, bob } = world;
  const record = ({ storage }: Pick<typeof bob, "storage">, key: string, size: number, more = {}) =>
    storage.commit(space, {
      writes: [],
      ...more,
      idempotency: { key, request: "r", result: "x".repeat(size) },
    });
  await record(bob, "a", 1_000);
  assertEquals(
    (await assertRejects(() => record(bob, "b", 1_000), LimitError)).code,
    "personalBytesPerReader",
  );
  await alice.client.grantSpaceAccess(space, "*", "READ");
  await assertRejects(() => record(world.device("carol"), "a", 1), AuthorizationError);
  const revoking = { access: [[bob.did, null]] };
  await record(alice, "a", 600_000, revoking);
  assertEquals(
    (await assertRejects(() => record(alice, "b", 600_000, revoking), LimitError)).code,
    "spaceBytes",
  );
});
