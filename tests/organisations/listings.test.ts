import { assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError, type RootSpace, ValidationError } from "../../mod.ts";
import { didOf } from "../support/keys.ts";
import { company } from "./company.ts";

const options = { serviceDids: [didOf("service")] };

Deno.test("a service pages through the roots on both sides of the children", async () => {
  await using world = await company(options);
  const { admin, org } = world;
  const { client } = await world.join("service");
  const gone = await admin.client.createSpace();
  await admin.client.deleteSpace(gone);
  await admin.client.createSpace({ parent: admin.did });
  // A login's home sorts behind every child.
  const homes = ["a", "b"].map((digit) => `did:postern:user:${digit.repeat(40)}` as const);
  const spaces = homes.map((space) => ({ space, bytes: 0 }));
  await world.server!.context.store.write({ documents: [], watermarks: [], spaces });
  const expected = [org, gone, admin.did, ...homes].sort()
    .map((space): RootSpace => space === gone ? { space, deleted: true } : { space });
  for (const limit of [1, 2, 3, 4, 5]) {
    const pages = [await client.rootSpaces({ limit })];
    for (let after; (after = pages.at(-1)!.next);) {
      pages.push(await client.rootSpaces({ limit, after }));
    }
    assertEquals([pages.flatMap(({ items }) => items), pages.length], [
      expected,
      Math.ceil(5 / limit),
    ]);
  }
  await assertRejects(() => client.rootSpaces({ limit: 0 }), ValidationError, "limit");
});

Deno.test("a service lists the disabled and their spaces, and nobody else does", async () => {
  await using world = await company(options);
  const { admin, dana, gus } = world;
  const { client } = await world.join("service");
  const hers = await dana.client.spaces().get();
  const [first, second] = [dana.did, gus.did].sort();
  for (const did of [second, first]) await client.setDisabled(did, true);
  assertEquals(await client.disabledPrincipals({ limit: 1 }), { items: [first], next: first });
  assertEquals(await client.disabledPrincipals({ after: first }), { items: [second] });
  assertEquals([hers.length, await client.spacesOf(dana.did)], [3, hers]);
  const owner = admin.client;
  for (
    const ask of [
      () => owner.rootSpaces(),
      () => owner.disabledPrincipals(),
      () => owner.spacesOf(dana.did),
    ]
  ) {
    assertEquals((await assertRejects(ask, AuthorizationError)).code, "service");
  }
});
