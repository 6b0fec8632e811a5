import { assertEquals } from "@std/assert";
import { grantSpaceAccess } from "../../runner/builder/mod.ts";
import { ClusterWorld } from "../simulation/cluster_world.ts";
import { didOf } from "../support/keys.ts";
import { track } from "../support/observe.ts";
import { otherOf, probePattern } from "../support/probe.ts";

/** Bob sends an event. Its server's runtime is held up, the space moves, and then that runtime goes on. */
async function overtaken(when: "before it runs" | "on its way to the far space", event: string) {
  const world = new ClusterWorld();
  let isSecondRun = false;
  const Probe = probePattern({
    handle({ state }, event) {
      const far = otherOf(state);
      if (isSecondRun && event.endsWith("throw")) throw new Error("Too late");
      if (isSecondRun && event.endsWith("stay home")) state.key("n").increment();
      else if (event.startsWith("grant")) {
        grantSpaceAccess(far, didOf("carol"), "READ");
        state.key("n").increment();
      } else far.key("n").increment();
    },
  });
  world.serve([Probe]);
  await world.clock.advance(6_000);
  const [{ client }, bob] = [await world.join("alice"), await world.join("bob")];
  const make = async (state = {}) =>
    client.createPiece(await client.createSpace({ grants: { [bob.did]: "OWNER" } }), Probe, {
      id: "root",
      state,
    });
  const far = await make();
  const home = await make({ other: far.link });
  const old = world.ownerOf(home.space)!;
  const { toWorker } = old.thread!;
  if (when === "before it runs") toWorker.hold();
  else {
    world.faults.onDurable = ({ documents }) =>
      void (documents.some(({ key }) => key.endsWith("intent")) && toWorker.hold());
  }
  const call = track(bob.client.piece(home.space).handlers.run(event));
  await world.clock.advance(100);
  world.faults.onDurable = undefined;
  old.cutOff = isSecondRun = true;
  await world.clock.advance(10_000);
  old.cutOff = isSecondRun = false;
  toWorker.release();
  await world.clock.advance(10_000);
  const countOf = async ({ space }: { space: string }) =>
    (await client.cell<{ n?: number }>(space, "root").get({ fresh: true }))?.n ?? 0;
  const seen = {
    outcome: call.error?.outcome ?? call.status,
    home: await countOf(home),
    far: await countOf(far),
    carol: (await client.spaceMembers(far.space).get())!.principals[didOf("carol")] as unknown,
  };
  await world[Symbol.asyncDispose]();
  return seen;
}

Deno.test("a runtime whose space has moved does nothing for an event that was answered there", async () => {
  const nothing = { home: 0, far: 0, carol: undefined };
  for (const event of ["write, then throw", "grant, then throw"]) {
    assertEquals(await overtaken("before it runs", event), { ...nothing, outcome: "rejected" });
  }
});

Deno.test("a write that is on its way elsewhere when the space moves is made once", async () => {
  const when = "on its way to the far space";
  const once = { home: 0, far: 1, carol: undefined };
  assertEquals(await overtaken(when, "write"), { ...once, outcome: "resolved" });
  for (const event of ["write, then throw", "write, then stay home"]) {
    assertEquals(await overtaken(when, event), { ...once, outcome: "unknown" });
  }
});
