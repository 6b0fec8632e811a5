import { refuse } from "../../runner/builder/refuse.ts";
import { assert, assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { AuthorizationError, LimitError, type Link, PatternError, StoreError } from "../../mod.ts";
import * as p from "../../runner/builder/mod.ts";
import { diskFull, failing } from "../support/faulty_store.ts";
import { didOf } from "../support/keys.ts";
import { type Cells, probed } from "../support/probe.ts";

const Child = p.pattern(
  { name: "child", state: z.object({ n: z.number().default(5) }) },
  (state) => ({ n: state.key("n") }),
);

const n = ({ state }: Cells) => state.key("n").get();

/** Every value that an output shows from now on. */
async function record(world: Awaited<ReturnType<typeof probed>>, piece = world.his) {
  const seen: unknown[] = [];
  piece.outputs.value.subscribe((state) => state.status === "ready" && seen.push(state.value));
  await world.idle();
  return seen;
}

Deno.test("two events that race to name one space get the same one", async () => {
  const handle = () => p.spaceOf(Child.inSpace("one", { grants: { "*": "READ" } }).create());
  await using world = await probed({ served: true, handle }, "WRITE", Child);
  const [hers, his] = await Promise.all([world.hers.handlers.run(), world.his.handlers.run()]);
  assertEquals(hers, his);
  for (const { client } of [world.alice, world.bob]) {
    assertEquals(await client.piece(hers as string).outputs.n.get(), 5);
  }
});

Deno.test("a grant and a concurrent edit of the list both survive, and the writes land once", async () => {
  await using world = await probed({
    served: true,
    compute: n,
    handle({ state }, who) {
      state.key("n").increment(Object.keys(p.spaceMembers(state)!.principals).length);
      p.grantSpaceAccess(state, who, "READ");
    },
  }, "OWNER");
  await world.hers.handlers.run(world.bob.did);
  await world.alice.client.grantSpaceAccess(world.space, world.bob.did, "OWNER");
  world.runtimeThread!.toHost.hold();
  const call = world.hers.handlers.run(didOf("carol"));
  await world.idle();
  await world.bob.client.grantSpaceAccess(world.space, didOf("dave"), "WRITE");
  await world.runtimeThread!.toHost.release();
  await call;
  const { principals } = (await world.alice.client.spaceMembers(world.space).get())!;
  assertEquals([principals[didOf("carol")], principals[didOf("dave")]], ["READ", "WRITE"]);
  assertEquals(await world.hers.outputs.value.get(), 2 + 3);
});

Deno.test("a grant's authority is checked when it commits, not when its handler ran", async () => {
  await using world = await probed({
    served: true,
    compute: n,
    handle({ state }, who) {
      state.key("n").increment();
      if (who) p.grantSpaceAccess(state, who, "READ");
    },
  }, "OWNER");
  await world.his.handlers.run();
  world.runtimeThread!.toHost.hold();
  const refused = assertRejects(() => world.his.handlers.run(didOf("carol")), AuthorizationError);
  await world.idle();
  await world.alice.client.grantSpaceAccess(world.space, world.bob.did, "WRITE");
  await Promise.all([world.runtimeThread!.toHost.release(), refused]);
  assertEquals(await world.his.outputs.value.get(), 1);
});

Deno.test("a handler on Alice's piece acts as Bob when he fires it, whatever the event names", async () => {
  await using world = await probed({
    served: true,
    handle: ({ state }) => [p.currentPrincipal(), p.spaceAccess(state)],
  });
  const claim = { as: world.alice.did, actor: world.alice.did };
  assertEquals(await world.his.handlers.run(claim), [world.bob.did, "WRITE"]);
});

Deno.test("a value downstream of spaceAccess is each demander's own, and follows the list", async () => {
  const Badge = p.pattern({ name: "badge", state: z.object({}) }, (state) => {
    const level = p.computed(() => p.spaceAccess(state));
    return { value: p.computed(() => `is ${level.get()}`) };
  });
  await using world = await probed({ served: true }, "WRITE", Badge);
  const { link } = await world.alice.client.createPiece(world.space, Badge);
  world.patterns = [];
  const seen = [];
  for (const name of ["alice", "bob"]) {
    seen.push(await record(world, (await world.join(name)).client.piece(link)));
  }
  await world.alice.client.grantSpaceAccess(world.space, world.bob.did, "READ");
  await world.idle();
  assertEquals(seen, [["is OWNER"], ["is WRITE", "is READ"]]);
});

Deno.test("an optimistic run that names an unmade space shows nothing, and one that names a made space shows", async () => {
  await using world = await probed(
    {
      served: true,
      compute: n,
      handle({ state }) {
        state.key("n").increment();
        Child.inSpace("one").create();
      },
    },
    "WRITE",
    Child,
  );
  const seen = await record(world);
  for (const [echoed, after] of [[[0], [0, 1]], [[0, 1, 2], [0, 1, 2]]]) {
    world.runtimeThread!.toWorker.hold();
    const call = world.his.handlers.run();
    await world.idle();
    assertEquals(seen, echoed);
    await Promise.all([world.runtimeThread!.toWorker.release(), call]);
    assertEquals(seen, after);
  }
});

Deno.test("an optimistic run is taken back when the server's run throws", async () => {
  await using world = await probed({
    served: true,
    compute: ({ user }) => user.key("note").get(),
    handle({ state, user }) {
      if (state.key("n").get() > 0) refuse("taken");
      state.key("n").set(1);
      user.key("note").set("mine");
    },
  });
  const seen = await record(world);
  world.bob.link.wire.up.hold();
  const refused = assertRejects(() => world.his.handlers.run(), PatternError, "taken");
  await world.idle();
  await world.hers.handlers.run();
  await Promise.all([world.bob.link.wire.up.release(), refused]);
  assertEquals(seen, ["", "mine", ""]);
});

Deno.test("a piece that a handler creates has the same id in the optimistic run and in the result", async () => {
  await using world = await probed(
    {
      served: true,
      compute: ({ state }) => state.key("log").get(),
      handle: ({ state }) =>
        [1, 2].map(() => {
          const { link } = Child.create();
          state.key("log").push(link.$link.id);
          return link;
        }),
    },
    "WRITE",
    Child,
  );
  const seen = await record(world);
  world.runtimeThread!.toWorker.hold();
  const call = world.his.handlers.run();
  await world.idle();
  const echoed = [...seen];
  await world.runtimeThread!.toWorker.release();
  const ids = (await call as Link[]).map(({ $link }) => $link.id);
  assert(ids[0] !== ids[1]);
  assertEquals([echoed, seen], [[[], ids], [[], ids]]);
});

for (const limit of ["frameSize", "documentBytes"]) {
  Deno.test(`effects past ${limit} reject their own event alone`, async () => {
    await using world = await probed({
      served: true,
      compute: n,
      handle({ state }, size) {
        state.key("log").push("x".repeat(size));
        state.key("n").set(state.key("n").get() + 1);
      },
    });
    world.options = { limits: { [limit]: 65_536 } };
    await world.restart();
    const [before, large, after] = [1, 70_000, 1].map((size) => world.his.handlers.run(size));
    const { code, outcome } = await assertRejects(() => large, LimitError);
    await Promise.all([before, after]);
    assertEquals([code, outcome, await world.his.outputs.value.get()], [limit, "rejected", 2]);
  });
}

Deno.test("an oversize result rejects its own event alone", async () => {
  await using world = await probed({ served: true, handle: (_, size) => "x".repeat(size) });
  world.options = { limits: { frameSize: 65_536 } };
  await world.restart();
  const [large, after] = [70_000, 1].map((size) => world.his.handlers.run(size));
  await assertRejects(() => large, LimitError);
  assertEquals(await after, "x");
});

Deno.test("a full disk rejects an event and takes back its optimistic run, and the next one works", async () => {
  const handle = ({ state }: Cells) => state.key("n").increment();
  await using world = await probed({ served: true, compute: n, handle });
  const seen = await record(world);
  world.faults.intercept = failing("write", diskFull);
  const { outcome } = await assertRejects(() => world.his.handlers.run(), StoreError);
  world.faults.intercept = undefined;
  await world.his.handlers.run();
  assertEquals([outcome, seen], ["rejected", [0, 1, 0, 1]]);
});

Deno.test("an event with a name that the server lacks is told what there is", async () => {
  await using world = await probed({ served: true });
  const { client } = world.bob;
  await assertRejects(() => client.piece(world.space).handlers.nope(), Error, 'it has "run"');
  await assertRejects(() => client.piece(world.space, "gone").handlers.run(), Error, "gone");
  await assertRejects(() => client.createPiece(world.space, "nope"), Error, '"probe"');
});
