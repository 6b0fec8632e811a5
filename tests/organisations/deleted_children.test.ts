import { assertEquals } from "@std/assert";
import type { LogFollower } from "../../storage/server/directory/log_follower.ts";
import { PrincipalSpaces } from "../../storage/server/directory/principal_spaces.ts";
import { company } from "./company.ts";

Deno.test("a deleted space does not come back in the live list of one who becomes its parent's owner", async () => {
  await using world = await company();
  const { admin: { client }, dana, org, eng, project } = world;
  const spaces = dana.client.spaces();
  spaces.subscribe(() => {});
  await world.idle();
  await client.deleteSpace(eng);
  await client.grantSpaceAccess(org, dana.did, "OWNER");
  await world.idle();
  const { state } = spaces;
  assertEquals(state.status === "ready" && state.value.map(({ space }) => space), [org, project]);
});

Deno.test("at an earlier position of the log, a space that has since been deleted still has its parent", async () => {
  await using world = await company();
  const { admin: { client }, dana, org, eng } = world;
  const { context } = world.server!;
  const lastPosition = async () => (await context.store.readLogSpan()).last;
  const asMember = await lastPosition();
  await client.revokeSpaceAccess(org, dana.did);
  const asRevoked = await lastPosition();
  await client.deleteSpace(eng);
  const engAt = async (position: number) => {
    using spaces = new PrincipalSpaces(dana.did, {
      follower: { follow() {}, unfollow() {}, catchUp: lastPosition } as unknown as LogFollower,
      runStep: (step) => step(context),
      wake() {},
      fail() {},
    });
    await spaces.open(position);
    return [spaces.levels.get(eng), spaces.parentOf(eng)];
  };
  assertEquals([await engAt(asMember), await engAt(asRevoked)], [["READ", org], [undefined, org]]);
});
