import { assert, assertEquals, assertLess, assertRejects, assertThrows } from "@std/assert";
import * as fc from "fast-check";
import * as z from "zod";
import { type Link, PatternError, ValidationError } from "../../mod.ts";
import { valueAt } from "../../protocol/json/json.ts";
import type { Patch } from "../../protocol/json/patch.ts";
import {
  type Computed,
  computed,
  handler,
  pattern,
  spaceAccess,
} from "../../runner/builder/mod.ts";
import { Runtime } from "../../runner/runtime.ts";
import { record, shown } from "../support/observe.ts";
import { probed, probePattern } from "../support/probe.ts";
import { patch, seeded } from "../support/property.ts";
import { World } from "../support/world.ts";

Deno.test("a computation that throws, or is in a cycle, fails only itself and its readers", async () => {
  const Fragile = pattern(
    { name: "fragile", state: z.object({ n: z.number().default(0) }) },
    (state) => {
      const n = state.key("n");
      const throws = computed(() => n.get() ? n.get() : assert(false, "zero"));
      const loop: Computed<number> = computed(() => n.get() || loop.get());
      return {
        n,
        throws,
        reader: computed(() => throws.get()),
        loop,
        add: handler(() => n.increment()),
      };
    },
  );
  await using world = await probed({}, "WRITE", Fragile);
  const { outputs, handlers } = await world.alice.client.createPiece(world.space, Fragile);
  const all = [outputs.n, outputs.throws, outputs.reader, outputs.loop];
  await assertRejects(() => outputs.reader.get(), PatternError, "zero");
  await assertRejects(() => outputs.loop.get(), ValidationError, "break the cycle");
  all.forEach(record);
  await world.idle();
  assertEquals(all.map(shown), [0, "failed", "failed", "failed"]);
  await handlers.add();
  assertEquals(all.map(shown), [1, 1, 1, 1]);
});

Deno.test("what was derived from a revoked space is gone when the event fires", async () => {
  await using world = await probed({
    compute: ({ state }) => ({ far: state.key("other").key("n").get() }),
  });
  const { alice, bob, far, his } = world;
  await alice.client.grantSpaceAccess(far.space, bob.did, "READ");
  const states = record(his.outputs.value);
  await world.idle();
  const atEvent = new Promise((resolve) =>
    bob.client.addEventListener("spaceaccesslost", () => resolve(shown(his.outputs.value)))
  );
  await alice.client.revokeSpaceAccess(far.space, bob.did);
  assertEquals(await atEvent, {});
  assertEquals(states.map((state) => shown({ state })), ["loading", { far: 7 }, {}]);
});

Deno.test("a piece is denied with its space, comes back with it, and is stale offline", async () => {
  await using world = await probed({ compute: ({ state }) => state.get().n });
  const { alice, bob, space, his } = world;
  const states = record(his.outputs.value);
  await world.idle();
  await alice.client.revokeSpaceAccess(space, bob.did);
  await world.idle();
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  await world.idle();
  await bob.link.unplug();
  const story = states.map((state) => "stale" in state && state.stale ? "stale" : state.status);
  assertEquals(story, ["loading", "ready", "denied", "loading", "ready", "stale"]);
});

Deno.test("an unknown pattern, output, handler or piece is named in its error", async () => {
  await using world = await probed({});
  const { alice: { client }, space, Probe } = world;
  await assertRejects(
    () => client.createPiece(space, "ghost"),
    ValidationError,
    "exposeRuntime",
  );
  await assertRejects(
    () => client.piece(space).outputs.nope.get(),
    ValidationError,
    '"value", "state"',
  );
  await assertRejects(() => client.piece(space).handlers.value(), ValidationError, 'it has "run"');
  await assertRejects(
    () => client.piece(space, "nothing").handlers.run(),
    ValidationError,
    "no piece",
  );
  await assertRejects(
    () => client.piece(space, "nothing").outputs.value.get(),
    ValidationError,
    "no piece",
  );
  assertEquals(shown(client.piece(space, "nothing").outputs.value), "absent");
  await assertRejects(
    () => client.createPiece(space, Probe, { state: { n: "1" as never } }),
    ValidationError,
    "$.n",
  );
  await client.cell(space, "mine").set(1);
  await assertRejects(
    () => client.createPiece(space, Probe, { id: "mine" }),
    ValidationError,
    "taken",
  );

  world.patterns = [];
  const older = (await world.join("alice")).client.piece(space);
  await assertRejects(
    () => older.outputs.value.get(),
    ValidationError,
    'No pattern is called "probe"',
  );
  assertThrows(
    () => new Runtime(world.device("a").storage, { patterns: [Probe, probePattern({})] }),
    ValidationError,
    "rename",
  );
});

Deno.test("two clients that create one root end up with the same piece", async () => {
  await using world = await probed({});
  const { alice, bob, space, Probe } = world;
  const pieces = await Promise.all(
    [alice, bob].map(({ client }, n) =>
      client.createPiece(space, Probe, { id: "shared", state: { n } })
    ),
  );
  const [first, second] = await Promise.all(
    pieces.map(({ outputs }) => outputs.state.get({ fresh: true })),
  );
  assertEquals(first, second);
});

Deno.test("a piece makes another, and reads its outputs and calls its handlers", async () => {
  const Child = pattern({ name: "child", state: z.object({ n: z.number() }) }, (state) => ({
    double: computed(() => state.get().n * 2),
    add: handler((n: number) => state.key("n").increment(n)),
  }));
  await using world = await probed(
    {
      compute: ({ state }) =>
        state.key("other").key("n").get() === 7
          ? "not yet"
          : Child.at(state.key("other"))?.double.get(),
      handle: ({ state }, n) =>
        n ? Child.at(state.key("other"))?.add(n) : state.key("other").set(Child.create({ n: 1 })),
    },
    "WRITE",
    Child,
  );
  const { hers, his } = world;
  await hers.handlers.run();
  assertEquals(await his.outputs.value.get(), 2);
  await his.handlers.run(4);
  assertEquals(await his.outputs.value.get(), 10);
});

Deno.test("a piece's types come from its pattern", async () => {
  const Typed = pattern({ name: "typed", state: z.object({ title: z.string() }) }, (state) => ({
    length: computed(() => state.key("title").get().length),
    self: computed(() => state),
    rename: handler((title: string) => (state.key("title").set(title), title.length)),
  }));
  await using world = await probed({}, "WRITE", Typed);
  const piece = await world.alice.client.createPiece<typeof Typed>(world.space, "typed", {
    state: { title: "a" },
  });
  const result: number = await piece.handlers.rename("four");
  const length: number = await piece.outputs.length.get();
  const self: Link<{ title: string }> = await piece.outputs.self.get();
  assertEquals([result, length, self], [4, 4, piece.link]);
  // @ts-expect-error The event must be a string.
  await assertRejects(() => piece.handlers.rename(4), ValidationError);
  // @ts-expect-error A handler is not a value.
  await assertRejects(() => piece.outputs.rename.get(), ValidationError);
});

Deno.test("a change to one row re-runs its reader alone, and crosses to the host as a patch", async () => {
  let runs = 0;
  const Table = pattern({
    name: "table",
    state: z.object({ rows: z.array(z.object({ n: z.number() })) }),
  }, (state) => {
    const cells = Array.from(
      { length: 1_001 },
      (_, i) => computed(() => (runs++, state.key("rows").key(i).get()?.n ?? 0)),
    );
    return {
      rows: state.key("rows"),
      sum: computed(() => cells.reduce((sum, cell) => sum + cell.get(), 0)),
    };
  });
  await using world = await probed({}, "WRITE", Table);
  const { client, thread } = world.alice;
  const { id, outputs } = await client.createPiece(world.space, Table, {
    state: { rows: Array(1_000).fill({ n: 1 }) },
  });
  await Promise.all([outputs.sum.get(), outputs.rows.get()]);
  const [runsBefore, sentBefore] = [runs, thread.answered.join().length];
  const rows = world.bob.client.cell(world.space, id).key("rows");
  await rows.key(500).key("n").set(11);
  await rows.push({ n: 100 });
  assertEquals([await outputs.sum.get({ fresh: true }), runs - runsBefore], [1_110, 2]);
  assertLess(thread.answered.join().length - sentBefore, 500);
});

Deno.test("a revoke re-runs only the readers of its space", async () => {
  await using world = await probed({});
  const { alice, bob, space, far } = world;
  await alice.client.grantSpaceAccess(far.space, bob.did, "READ");
  using runtime = new Runtime(world.device("bob").storage);
  const runs = new Map([[space, 0], [far.space, 0]]);
  for (const did of runs.keys()) {
    const root = runtime.cell(did, "root");
    for (const read of [() => root.get(), () => spaceAccess(root)]) {
      runtime.computed(() => (runs.set(did, runs.get(did)! + 1), read())).sink(() => {});
    }
  }
  await world.idle();
  for (const did of runs.keys()) runs.set(did, 0);
  await alice.client.revokeSpaceAccess(far.space, bob.did);
  await world.idle();
  assertEquals([...runs.values()], [0, 2]);
});

Deno.test("readers of any places agree with the document, under local and remote patches", async () => {
  await using world = new World();
  const [here, there] = [world.device("alice"), world.device("alice")];
  using runtime = new Runtime(here.storage);
  const paths = [[], ["a"], [0], [1], ["a", "b"], ["a", 0], ["a", 1], [0, "a"], ["b", 1, "a"]];
  let documents = 0;
  await fc.assert(
    fc.property(
      fc.array(fc.tuple(patch, fc.boolean(), fc.boolean()), { maxLength: 8 }),
      async (steps) => {
        const id = `${documents++}`;
        const seen: unknown[] = [];
        const stops = paths.map((path, i) =>
          path.reduce((cell, key) => cell.key(key), runtime.cell(here.did, id))
            .sink((result) => seen[i] = "value" in result && result.value)
        );
        for (
          const [change, local, settle] of [...steps, [[["default", [], {}]], true, true]] as [
            Patch,
            boolean,
            boolean,
          ][]
        ) {
          (local ? here : there).storage.commit(here.did, { writes: [[`:${id}`, change]] }).catch(
            () => {},
          );
          if (settle) await world.idle();
          runtime.scheduler.flush();
          const value = here.storage.find(here.did)!.find(`:${id}`)!.value;
          if (here.storage.find(here.did)!.find(`:${id}`)!.known) {
            assertEquals(
              seen,
              paths.map((path) => valueAt(value, path)),
            );
          }
        }
        for (const stop of stops) stop();
      },
    ),
    seeded(400),
  );
});

Deno.test("a frozen result is exported like any other", async () => {
  await using world = await probed({
    handle: ({ state }, date) => Object.freeze({ a: date ? new Date() : state }),
  });
  assertEquals(await world.hers.handlers.run(), { a: world.hers.link });
  await assertRejects(() => world.hers.handlers.run(true), ValidationError, "$.a");
});
