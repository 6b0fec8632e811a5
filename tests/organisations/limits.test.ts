import { assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError, LimitError, type PosternError, ValidationError } from "../../mod.ts";
import { createMessage } from "../../protocol/access/genesis.ts";
import { BYTES_IN_A_STEP, SPACES_IN_A_STEP } from "../../storage/server/rounds/tree_loader.ts";
import { signerOf } from "../support/keys.ts";
import { World } from "../support/world.ts";
import { company } from "./company.ts";

const codeOf = async (kind: unknown, call: () => Promise<unknown>) =>
  (await assertRejects(call, kind as typeof Error) as PosternError).code;

Deno.test("a foreign group, a parent that one can't write and a forged place are refused", async () => {
  await using world = await company();
  const { admin, dana, gus, org, eng, project, inOrg } = world;
  const before = await admin.client.spaces().get();
  const [foreign, gone] = [await gus.client.createSpace(), await inOrg()];
  await admin.client.deleteSpace(gone);
  const grant = (grantee: string) => () => admin.client.grantSpaceAccess(project, grantee, "READ");
  for (const group of [foreign, gone]) {
    assertEquals(await codeOf(ValidationError, grant(`group:${group}`)), "group");
    assertEquals(
      await codeOf(ValidationError, () => inOrg({ [`group:${group}`]: "READ" })),
      "group",
    );
  }
  assertEquals(await codeOf(ValidationError, grant(eng)), "did");
  assertEquals(await codeOf(ValidationError, grant(`parent:${eng}`)), "parent");
  assertEquals(
    await codeOf(AuthorizationError, () => dana.client.createSpace({ parent: eng })),
    "level",
  );
  assertEquals(
    await codeOf(AuthorizationError, () => gus.client.createSpace({ parent: org })),
    "denied",
  );
  const list = { [`parent:${foreign}`]: "OWNER", [`parent:${org}`]: "OWNER" } as const;
  const forged = await createMessage(signerOf("forged"), gus.did, list);
  assertEquals(
    await codeOf(ValidationError, () => gus.storage.client.request(signerOf("gus"), forged)),
    "parent",
  );
  assertEquals(await admin.client.spaces().get(), before);
});

Deno.test("each limit of a tree refuses the step past it, and changes nothing", async (t) => {
  for (
    const [limit, max] of Object.entries({
      treeDepth: 1,
      spacesPerTree: 3,
      entriesPerTree: 8,
      groupsPerList: 1,
      groupsPerTree: 1,
    })
  ) {
    await t.step(limit, async () => {
      await using world = await company({ limits: { [limit]: max } });
      const { admin: { client }, gus, org, eng, project, inOrg } = world;
      const grants = { [`group:${org}`]: "READ", [`group:${eng}`]: "READ" };
      const members = await client.spaceMembers(project).get();
      assertEquals(await codeOf(LimitError, () => inOrg(grants, project)), limit);
      if (!["treeDepth", "spacesPerTree"].includes(limit)) {
        const grant = () => client.grantSpaceAccess(project, `group:${org}`, "READ");
        assertEquals(await codeOf(LimitError, grant), limit);
      }
      assertEquals(await client.spaceMembers(project).get(), members);
      assertEquals((await client.spaces().get()).length, 3);
      await client.revokeSpaceAccess(project, world.dana.did);
      assertEquals([await world.levelOf(world.dana.did), await world.levelOf(gus.did)], [
        "none",
        "none",
      ]);
    });
  }
});

Deno.test("a tree is read in steps, also when the cache has no room for it", async () => {
  await using world = await company({ cacheBytes: 1 });
  const { admin, dana, org, project, inOrg } = world;
  const spaces = await Promise.all(Array.from({ length: SPACES_IN_A_STEP }, () => inOrg()));
  const deep = await inOrg({ [`group:${org}`]: "READ" }, spaces.toSorted().at(-1));
  for (const { client } of [admin, dana]) await client.close();
  await world.restart();
  const { store, cache } = world.server!.context;
  const [readSpaces, sizes] = [store.readSpaces, [] as number[]];
  store.readSpaces = (dids) => (sizes.push(dids.length), readSpaces(dids));
  const { client } = await world.join("dana");
  assertEquals((await client.explainAccess(deep)).level, "READ");
  await world.idle();
  assertEquals([Math.max(...sizes) <= SPACES_IN_A_STEP, cache.find(org)], [true, undefined]);
  await client.createSpace({ parent: project });
  assertEquals(await client.cell(project, "note").get(), "hello");
});

Deno.test("the spaces of an evicted tree do not keep it in memory", async () => {
  await using world = await company({ cacheBytes: 1 });
  const { cache } = world.server!.context;
  const project = cache.find(world.project)!;
  assertEquals(project.tree?.spaces.size, 3);
  await world.admin.client.close();
  await world.dana.client.synced(world.dana.did);
  await world.idle();
  assertEquals([cache.find(world.project), !!project.tree], [undefined, false]);
});

Deno.test("a step of reading a tree ends after a long list, and no list is passed over", async () => {
  await using world = await company();
  const { admin, dana, inOrg } = world;
  const crowd = Object.fromEntries(
    Array.from(
      { length: BYTES_IN_A_STEP / 100 },
      (_, i) => [`did:x:${i}`.padEnd(100, "x"), "READ"],
    ),
  );
  const grants = { ...crowd, [dana.did]: "READ" };
  const long = [await inOrg(grants), await inOrg(grants), await inOrg(grants)];
  for (const { client } of [admin, dana]) await client.close();
  await world.restart();
  const { store, cache } = world.server!.context;
  const [readSpaces, counts] = [store.readSpaces, [] as number[]];
  store.readSpaces = (dids) => {
    counts.push(dids.filter((did) => long.includes(did)).length);
    return readSpaces(dids);
  };
  await (await world.join("dana")).client.synced(world.org);
  assertEquals(counts.filter(Boolean), [1, 1, 1]);
  assertEquals(cache.find(world.org)!.tree!.spaces.size, 6);
});

Deno.test("a mark from before a space had children keeps its principal out of them, and of their list", async () => {
  await using world = await World.shared("READ");
  const { alice, bob, space } = world;
  await alice.client.grantSpaceAccess(space, "*", "READ");
  await alice.client.revokeSpaceAccess(space, bob.did);
  // As a store of the released format has it.
  world.db.exec("DELETE FROM memberships WHERE level = 'NONE'");
  const child = await alice.client.createSpace({ parent: space, grants: { [bob.did]: "READ" } });
  await assertRejects(() => bob.client.synced(child), AuthorizationError);
  assertEquals(await bob.client.spaces().get(), []);
});

Deno.test("a mark in a first list is logged, and can't shut out an ancestor's owner", async () => {
  await using world = await company();
  const { admin, dana, gus, org } = world;
  const create = async (did: string) => {
    const list = { [`parent:${org}`]: "OWNER", "*": "READ", [did]: "NONE" } as const;
    const message = await createMessage(signerOf("marked"), dana.did, list);
    await dana.storage.client.request(signerOf("dana"), message);
    return message.space;
  };
  await assertRejects(() => create(admin.did), AuthorizationError, "owns a space above");
  const space = await create(gus.did);
  assertEquals(await world.levelOf(gus.did, space), "none");
  const { items } = await admin.client.accessHistory(space, { principal: gus.did });
  assertEquals(items.map(({ level, cause }) => [level, cause]), [[null, "creation"]]);
});
