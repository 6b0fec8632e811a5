import { assert, assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError } from "../../mod.ts";
import * as p from "../../runner/builder/mod.ts";
import { didOf } from "../support/keys.ts";
import { record, track } from "../support/observe.ts";
import { at, projects } from "./projects.ts";

type Projects = Awaited<ReturnType<typeof projects>>;

/** Makes a call, and takes Dana out of `backend` once its handler has run, but before any commit. */
async function removingAfterRun<T>(world: Projects, call: () => Promise<T>): Promise<T> {
  const { toHost, toWorker, answered } = world.runtimeThread!;
  const { client } = await world.join("admin");
  answered.length = 0;
  toHost.hold();
  const result = call();
  await world.idle();
  // The two threads take turns, until the runtime has posted the event's answer or its intent.
  for (let turns = 0; !/answers|during/.test(answered.join()); turns++) {
    assert(turns < 20);
    toWorker.hold();
    await toHost.release();
    toHost.hold();
    await toWorker.release();
  }
  await client.revokeSpaceAccess(world.backend, world.dana.did);
  return (await Promise.all([result, toHost.release()]))[0];
}

Deno.test("a served handler's writes do not commit after its sender's removal from a nested group", async () => {
  await using world = await projects("served to bare clients", {
    handle({ state }) {
      state.key("n").increment();
    },
  });
  await removingAfterRun(
    world,
    () => assertRejects(() => world.danas.handlers.run(), AuthorizationError),
  );
  await world.admins.handlers.run();
  assertEquals((await world.admins.outputs.state.get()).n, 1);
});

for (const where of ["project", "eng"] as const) {
  for (const effect of ["write", "write elsewhere", "grant elsewhere"]) {
    Deno.test(`a served handler's ${effect} does not commit on a level in ${where} that has gone`, async () => {
      await using world = await projects("served to bare clients", {
        handle({ state }, [asked, other]) {
          const level = p.spaceAccessOf(at(asked), didOf("dana"));
          const there = at(other) as p.Cell<unknown>;
          if (!level || !p.spaceOf(there) || level === "none") return level;
          if (effect === "write") state.key("n").set(1);
          else if (effect === "write elsewhere") there.set({ n: 1 });
          else p.grantSpaceAccess(there, didOf("gus"), "READ");
          return level;
        },
      });
      const { admin: { client }, admins } = world;
      const other = await world.inOrg();
      const level = await removingAfterRun(world, () => admins.handlers.run([world[where], other]));
      assertEquals([
        level,
        (await admins.outputs.state.get()).n,
        await client.cell(other, "root").get(),
        (await client.explainAccess(other, didOf("gus"))).level,
      ], ["none", 0, undefined, "none"]);
    });
  }
}

Deno.test("a grant that met an outdated level is made by the next run, if that still wants it", async () => {
  await using world = await projects("served to bare clients", {
    handle({ state }, other) {
      if (!p.spaceAccessOf(state, didOf("dana"))) return;
      p.grantSpaceAccess(at(other), didOf("gus"), "READ");
    },
  });
  const other = await world.inOrg();
  await removingAfterRun(world, () => world.admins.handlers.run(other));
  assertEquals((await world.admin.client.explainAccess(other, didOf("gus"))).level, "READ");
});

for (const mode of ["served", "served to bare clients"] as const) {
  Deno.test(`${mode}, a revoke that the client can't foresee stays ahead of its writes in the tree`, async () => {
    await using world = await projects(mode, {
      handle({ state }, team) {
        if (!team) state.key("n").set(1);
        else if (state.key("n").get() > 0) p.revokeSpaceAccess(at(team), didOf("dana"));
      },
    });
    const { admin: { client, link }, dana, admins, backend } = world;
    const wiki = await world.inOrg({ [`group:${backend}`]: "READ" });
    const elsewhere = await client.createSpace();
    await client.cell(wiki, "note").set("public");
    record(dana.client.cell(wiki, "note"));
    record(admins.outputs.state);
    await admins.handlers.run(backend);
    // The admin's copy misses the write that makes the handler revoke.
    link.wire.down.hold();
    await world.danas.handlers.run();
    world.runtimeThread!.toWorker.hold();
    link.clearRecord();
    const calls = [admins.handlers.run(backend), admins.handlers.run()];
    const secret = client.cell(wiki, "note").set("secret");
    const unrelated = track(client.cell(elsewhere, "note").set("meanwhile"));
    await world.idle();
    await link.wire.down.release();
    await world.idle();
    assertEquals([link.sent.filter(({ event }) => event).length, unrelated.status], [
      2,
      "resolved",
    ]);
    await Promise.all([world.runtimeThread!.toWorker.release(), ...calls, secret]);
    await world.idle();
    assert(dana.link.receivedText.includes("public") && !dana.link.receivedText.includes("secret"));
  });
}

Deno.test("a queue that waits for a served call gives up its turn, which that call may need", async () => {
  await using world = await projects("served to bare clients", {
    handle: (_, space) => (at(space) as p.Cell<unknown>).set({ by: "handler" }),
  });
  const { admin: { storage }, project } = world;
  const wiki = await world.inOrg();
  storage.open(wiki).hold();
  await world.idle();
  const ended: string[] = [];
  const add = (space: typeof wiki, name: string, commit: object, conflicts = 0) => {
    const [{ queue }, position] = [storage.open(space), storage.positions.next()];
    queue.setMayRevoke(position, "event" in commit);
    queue.add({
      position,
      conflicts,
      prepare: () => ({ writes: [], ...commit }),
      settle: ({ error }) => ended.push(error?.message ?? name),
    });
  };
  world.runtimeThread!.toWorker.hold();
  add(wiki, "contested", {}, 2);
  add(project, "call", { event: { calls: [["root", { handler: "run", event: wiki }]] } });
  add(wiki, "later", {});
  await world.idle();
  await world.runtimeThread!.toWorker.release();
  assertEquals(ended, ["contested", "call", "later"]);
});
