import { assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError } from "../../mod.ts";
import { company } from "./company.ts";

Deno.test("a child's owner can't shut out an ancestor's owner with a grant that ends", async () => {
  await using world = await company();
  const { admin, dana: { client }, gus, org, clock } = world;
  const space = await client.createSpace({ parent: org });
  const lend = (did: string) =>
    client.grantSpaceAccess(space, did, "READ", { until: clock.now() + 1_000 });
  await assertRejects(() => lend(admin.did), AuthorizationError, "owns a space above");
  await lend(gus.did);
  await clock.advance(2_000);
  assertEquals(await world.levelOf(admin.did, space), "OWNER");
});

for (const isLoaded of [true, false]) {
  Deno.test(`the end of a grant revokes an ancestor's owner (tree in memory: ${isLoaded})`, async () => {
    await using world = await company();
    const { admin, dana, gus, org, clock } = world;
    await admin.client.grantSpaceAccess(org, gus.did, "OWNER");
    const space = await world.inOrg({ [dana.did]: "OWNER" });
    await admin.client.grantSpaceAccess(space, admin.did, "READ", { until: clock.now() + 1_000 });
    if (!isLoaded) world.crash();
    await clock.advance(2_000);
    await world.restart();
    await clock.advance(60_000);
    assertEquals((await dana.client.explainAccess(space, admin.did)).reason, "revoked");
  });
}
