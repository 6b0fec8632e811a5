import { assertEquals } from "@std/assert";
import { grantSpaceAccess } from "../../runner/builder/mod.ts";
import { didOf } from "../support/keys.ts";
import { otherOf, probed } from "../support/probe.ts";

/** Stalls the runtime once an event's effect in the far space is durable, before it can answer. */
async function stallAfterFarEffect(world: Awaited<ReturnType<typeof probed>>): Promise<void> {
  world.faults.onDurable = ({ documents }) => {
    if (documents.some(({ space }) => space === world.far.space)) {
      world.runtimeThread!.toWorker.hold();
    }
  };
  await world.idle();
  world.faults.onDurable = undefined;
}

Deno.test("a resent event does not run on its own effect in another space", async () => {
  await using world = await probed({
    served: true,
    handle({ state }) {
      const n = otherOf(state).key("n");
      if (n.get() !== 7) throw new Error("taken");
      n.set(8);
      return "mine";
    },
  });
  const call = world.hers.handlers.run();
  await stallAfterFarEffect(world);
  await world.restart();
  assertEquals(await call, "mine");
});

Deno.test("a resent event does not repeat a grant in another space that was revoked since", async () => {
  await using world = await probed({
    served: true,
    compute: ({ state }) => state.key("n").get(),
    handle({ state }) {
      grantSpaceAccess(otherOf(state), didOf("carol"), "READ");
      state.key("n").increment();
    },
  });
  const { client, did } = world.alice;
  const members = async () =>
    Object.keys((await client.spaceMembers(world.far.space).get())!.principals);
  const call = world.hers.handlers.run();
  await stallAfterFarEffect(world);
  const other = await world.join("alice");
  assertEquals(await other.client.spaceMembers(world.far.space).get(), {
    principals: { [did]: "OWNER", [didOf("carol")]: "READ" },
  });
  await other.client.revokeSpaceAccess(world.far.space, didOf("carol"));
  await world.restart();
  await call;
  assertEquals([await members(), await world.hers.outputs.value.get()], [[did], 1]);
});
