import { assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError } from "../../mod.ts";
import { company } from "./company.ts";

Deno.test('an invite gives a group\'s role to one who had a higher level there by "*"', async () => {
  await using world = await company();
  const { admin: { client }, gus, eng, project } = world;
  for (const space of [eng, project]) await client.grantSpaceAccess(space, "*", "WRITE");
  await client.grantSpaceAccess(project, `group:${eng}`, "OWNER");
  const accept = async (space: string) =>
    (await gus.client.acceptInvite((await client.createInvite(space)).token)).level;
  const older = await client.createInvite(eng, { level: "WRITE" });
  // The project is no group, so an entry there would only lower him.
  assertEquals(await accept(project), "WRITE");
  assertEquals([await accept(eng), await world.levelOf(gus.did)], ["READ", "OWNER"]);
  assertEquals((await gus.client.acceptInvite(older.token)).level, "WRITE");
});

Deno.test("an invite whose maker has left the owning group is refused, and can be found and withdrawn", async () => {
  await using world = await company();
  const { admin: { client }, dana, gus, eng, project } = world;
  await client.grantSpaceAccess(project, `group:${eng}`, "OWNER");
  const { id, token } = await dana.client.createInvite(project);
  const live = client.spaceInvites(project);
  live.subscribe(() => {});
  await world.idle();
  await client.revokeSpaceAccess(eng, dana.did);
  await assertRejects(() => gus.client.acceptInvite(token), AuthorizationError);
  const listed = await client.invites(project);
  assertEquals([listed.map(({ id }) => id), await live.get({ fresh: true })], [[id], listed]);
  await client.withdrawInvite(project, id);
  await client.grantSpaceAccess(eng, dana.did, "READ");
  await assertRejects(() => gus.client.acceptInvite(token), AuthorizationError);
});

Deno.test("an invite dies when its maker, an OWNER by a group, is revoked in its space", async () => {
  await using world = await company();
  const { admin: { client }, dana, gus, eng, project } = world;
  await client.grantSpaceAccess(project, `group:${eng}`, "OWNER");
  const { token } = await dana.client.createInvite(project);
  await client.revokeSpaceAccess(project, dana.did);
  await client.clearSpaceAccess(project, dana.did);
  assertEquals(await world.levelOf(dana.did), "OWNER");
  await assertRejects(() => gus.client.acceptInvite(token), AuthorizationError);
});
