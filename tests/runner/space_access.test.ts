import { assertEquals, assertThrows } from "@std/assert";
import { ValidationError } from "../../mod.ts";
import { spaceAccess, spaceMembers } from "../../runner/builder/space_access.ts";
import { Runtime } from "../../runner/runtime.ts";
import { World } from "../support/world.ts";

async function watching(level: Parameters<typeof World.shared>[0]) {
  const world = await World.shared(level);
  const runtime = new Runtime(world.device("bob").storage);
  const target = runtime.cell(world.space, "note");
  const levels: unknown[] = [];
  const access = runtime.computed(() => spaceAccess(target));
  const stop = access.sink((result) =>
    levels.push("value" in result ? result.value : result.error)
  );
  await world.idle();
  return Object.assign(world, { runtime, target, access, levels, stop });
}

Deno.test("spaceAccess follows the list, with a named entry over * even when lower", async () => {
  await using world = await watching("none");
  const { alice: { client }, bob, space } = world;
  for (const [grantee, level] of [["*", "WRITE"], [bob.did, "READ"], [bob.did, "OWNER"]] as const) {
    await client.grantSpaceAccess(space, grantee, level);
    await world.idle();
  }
  await client.revokeSpaceAccess(space, bob.did);
  await world.idle();
  assertEquals(world.levels, [undefined, "none", "WRITE", "READ", "OWNER", "none"]);
});

Deno.test("the builders narrow the scope to user, downstream too, even when they don't know", async () => {
  await using world = await watching("READ");
  const { runtime, access, target } = world;
  const computeds = [() => access.get(), () => spaceMembers(undefined), () => target.get()]
    .map((compute) => runtime.computed<unknown>(compute));
  for (const computed of computeds) computed.sink(() => {});
  assertEquals(computeds.map(({ action }) => action.scope), ["user", "user", "space"]);
});

Deno.test("the builders refuse a call without a target, or outside a computation", async () => {
  await using world = await watching("READ");
  assertThrows(() => spaceAccess(world.target), ValidationError, "computed()");
  const bare = world.runtime.computed(() => Reflect.apply(spaceMembers, null, []));
  assertThrows(() => bare.get(), ValidationError, "needs a target");
});

Deno.test("a registration ends with its action's demand, and with the runtime", async () => {
  await using world = await watching("READ");
  const { runtime, access } = world;
  const { spaceAccessWatch, storage } = runtime;
  assertEquals(spaceAccessWatch.size, 1);
  world.stop();
  await world.idle();
  assertEquals([spaceAccessWatch.size, storage.size], [0, 0]);
  access.sink(() => {});
  await world.idle();
  assertEquals(spaceAccessWatch.size, 1);
  runtime[Symbol.dispose]();
  await world.idle();
  assertEquals(spaceAccessWatch.size, 0);
});
