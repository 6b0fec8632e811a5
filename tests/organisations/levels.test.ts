import { assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError, ValidationError } from "../../mod.ts";
import { company } from "./company.ts";

Deno.test("a level goes by a revoke, then an ancestor, the own entry, the highest group and anyone", async () => {
  await using world = await company();
  const { admin: { client }, dana, gus, org, eng, project, inOrg, levelOf } = world;
  const why = async (did: string) => {
    const { level, reason } = await client.explainAccess(project, did);
    return `${level} ${reason}`;
  };
  assertEquals([await why(dana.did), await why(gus.did)], ["WRITE group", "none unlisted"]);
  await client.grantSpaceAccess(project, "*", "READ");
  await client.grantSpaceAccess(project, `group:${org}`, "READ");
  assertEquals([await why(dana.did), await why(gus.did)], ["WRITE group", "READ anyone"]);
  await client.grantSpaceAccess(project, dana.did, "READ");
  assertEquals(await why(dana.did), "READ named");
  const admins = await inOrg({ [dana.did]: "READ" });
  await client.clearSpaceAccess(org, dana.did);
  await client.grantSpaceAccess(org, `group:${admins}`, "OWNER");
  assertEquals(await why(dana.did), "OWNER ancestor");
  await client.revokeSpaceAccess(org, dana.did);
  assertEquals([await why(dana.did), await levelOf(dana.did, eng)], ["none revoked", "none"]);
});

Deno.test("a group is those whom it names, through nested groups and cycles, but not anyone or its parent's owners", async () => {
  await using world = await company();
  const { admin: { client }, dana, gus, org, eng, project, inOrg, levelOf } = world;
  await client.grantSpaceAccess(eng, "*", "WRITE");
  const backend = await inOrg({ [`group:${eng}`]: "READ" });
  await client.grantSpaceAccess(eng, `group:${backend}`, "READ");
  assertEquals(await levelOf(gus.did), "none");
  await client.grantSpaceAccess(backend, gus.did, "READ", { until: world.clock.now() + 9_000 });
  assertEquals((await client.explainAccess(project, gus.did)).entries, [
    { space: project, grantee: `group:${eng}`, level: "WRITE" },
    { space: eng, grantee: `group:${backend}`, level: "READ" },
    { space: backend, grantee: gus.did, level: "READ", until: world.clock.now() + 9_000 },
  ]);
  await client.revokeSpaceAccess(eng, gus.did);
  assertEquals([await levelOf(gus.did), await levelOf(gus.did, backend)], ["none", "READ"]);
  const hers = await dana.client.createSpace({ parent: org });
  const inHers = await dana.client.createSpace({ parent: hers });
  await dana.client.revokeSpaceAccess(inHers, dana.did).then(() =>
    client.clearSpaceAccess(inHers, dana.did)
  );
  const other = await inOrg({ [`group:${inHers}`]: "READ" });
  assertEquals([await levelOf(dana.did, inHers), await levelOf(dana.did, other)], [
    "OWNER",
    "none",
  ]);
});

Deno.test("a revoke leaves a mark only where something else could admit, and a grant or a clear lifts it", async () => {
  await using world = await company();
  const { admin: { client }, dana, org, eng, project, inOrg, levelOf } = world;
  await client.revokeSpaceAccess(project, dana.did);
  assertEquals(await levelOf(dana.did), "none");
  await client.clearSpaceAccess(project, dana.did);
  assertEquals(await levelOf(dana.did), "WRITE");
  await client.revokeSpaceAccess(eng, dana.did);
  await client.grantSpaceAccess(eng, `group:${await inOrg({ [dana.did]: "READ" })}`, "READ");
  assertEquals(await levelOf(dana.did), "WRITE");
  await client.revokeSpaceAccess(org, dana.did);
  await client.grantSpaceAccess(project, dana.did, "OWNER");
  assertEquals(await levelOf(dana.did), "none");
  await client.grantSpaceAccess(org, dana.did, "READ");
  assertEquals(await levelOf(dana.did), "OWNER");
  const { items } = await client.accessHistory(project, { principal: dana.did });
  assertEquals(items.map(({ cause }) => cause), ["change", "clear", "change"]);
});

Deno.test("a member can leave what a group gives them, and can't clear their way to more", async () => {
  await using world = await company();
  const { admin, dana, project, levelOf } = world;
  await admin.client.grantSpaceAccess(project, dana.did, "READ");
  await assertRejects(() => dana.client.clearSpaceAccess(project, dana.did), AuthorizationError);
  await admin.client.clearSpaceAccess(project, dana.did);
  await dana.client.revokeSpaceAccess(project, dana.did);
  assertEquals(await levelOf(dana.did), "none");
});

Deno.test("the maker of a space can leave it to its parent's owners, and can't shut them out", async () => {
  await using world = await company();
  const { admin, dana, org, levelOf } = world;
  const hers = await dana.client.createSpace({ parent: org });
  const error = await assertRejects(
    () => dana.client.revokeSpaceAccess(hers, admin.did),
    AuthorizationError,
  );
  assertEquals(error.code, "level");
  await dana.client.revokeSpaceAccess(hers, dana.did);
  assertEquals([await levelOf(admin.did, hers), await levelOf(dana.did, hers)], ["OWNER", "none"]);
  await admin.client.grantSpaceAccess(org, `group:${world.eng}`, "OWNER");
  const last = await assertRejects(
    () => admin.client.revokeSpaceAccess(org, admin.did),
    ValidationError,
  );
  assertEquals(last.code, "lastOwner");
});

Deno.test("a question about nobody, a group or a space is refused, not answered for someone else", async () => {
  await using world = await company();
  const { admin: { client }, eng, project } = world;
  await assertRejects(() => client.explainAccess(project, undefined!), ValidationError);
  for (const other of [eng, `group:${eng}`, "*"]) {
    await assertRejects(
      () => client.explainAccess(project, other),
      ValidationError,
      "one principal",
    );
  }
  const history = (principal: string) => client.accessHistory(project, { principal });
  await assertRejects(() => history(eng), ValidationError, `"group:${eng}"`);
  assertEquals((await history(`group:${eng}`)).items.length, 1);
});

Deno.test("anyone but an OWNER learns only their own level, and an OWNER no roster that they can't read", async () => {
  await using world = await company();
  const { admin, dana, gus, eng, project } = world;
  assertEquals(await dana.client.explainAccess(project), { level: "WRITE", entries: [] });
  const codeFor = async (asking: Promise<unknown>) =>
    (await assertRejects(() => asking, AuthorizationError)).code;
  assertEquals(await codeFor(dana.client.explainAccess(project, admin.did)), "level");
  assertEquals(await codeFor(gus.client.explainAccess(project)), "denied");
  await admin.client.grantSpaceAccess(project, gus.did, "OWNER");
  assertEquals((await gus.client.explainAccess(project, dana.did)).entries, [
    { space: project, grantee: `group:${eng}`, level: "WRITE" },
  ]);
  assertEquals(await gus.client.spaces().get(), [{
    space: project,
    level: "OWNER",
    parent: world.org,
  }]);
});

Deno.test("members include groups and the parent, and leave out those who were revoked above", async () => {
  await using world = await company();
  const { admin, dana, org, eng, project } = world;
  await admin.client.grantSpaceAccess(project, dana.did, "READ");
  const members = admin.client.spaceMembers(project);
  members.subscribe(() => {});
  const rest = { groups: { [eng]: "WRITE" }, parent: org } as const;
  assertEquals(await members.get(), {
    principals: { [admin.did]: "OWNER", [dana.did]: "READ" },
    ...rest,
  });
  await admin.client.revokeSpaceAccess(org, dana.did);
  await world.idle();
  assertEquals(members.state, { principals: { [admin.did]: "OWNER" }, ...rest });
});

Deno.test("an invite to a group gives a newcomer its role, and does nothing for one revoked above", async () => {
  await using world = await company();
  const { admin: { client }, gus, org, eng, levelOf } = world;
  const { token } = await client.createInvite(eng, { uses: 2 });
  await client.revokeSpaceAccess(org, gus.did);
  await assertRejects(() => gus.client.acceptInvite(token), AuthorizationError);
  await client.clearSpaceAccess(org, gus.did);
  assertEquals(await gus.client.acceptInvite(token), { space: eng, level: "READ", parent: org });
  assertEquals([await levelOf(gus.did), (await client.invites(eng))[0].used], ["WRITE", 1]);
});

Deno.test("one person's history covers the descendants, page by page", async () => {
  await using world = await company();
  const { admin: { client }, dana, org, eng } = world;
  await client.createSpace({ grants: { [dana.did]: "READ" } });
  await client.revokeSpaceAccess(org, dana.did);
  const first = await client.accessHistory(org, { principal: dana.did, limit: 2 });
  const rest = await client.accessHistory(org, { principal: dana.did, after: first.next });
  assertEquals(
    [...first.items, ...rest.items].map(({ space, level }) => [space, level]),
    [[org, null], [eng, "READ"], [org, "WRITE"]],
  );
  assertEquals((await client.accessHistory(eng, { principal: dana.did })).items.length, 1);
});

Deno.test("a root's last owner can't be shut out of a child", async () => {
  await using world = await company();
  const { admin, dana, org, project } = world;
  const leave = () => admin.client.revokeSpaceAccess(project, admin.did);
  assertEquals((await assertRejects(leave, ValidationError)).code, "lastOwner");
  await admin.client.grantSpaceAccess(org, dana.did, "OWNER");
  await leave();
  const last = () => dana.client.revokeSpaceAccess(project, dana.did);
  assertEquals((await assertRejects(last, ValidationError)).code, "lastOwner");
});

Deno.test("a grant to the root's own DID is refused, unless the root is that principal's home", async () => {
  await using world = await company();
  const { admin: { client }, dana, org, project, inOrg } = world;
  await assertRejects(() => client.grantSpaceAccess(project, org, "READ"), Error, `group:${org}`);
  await assertRejects(() => inOrg({ [org]: "READ" }), Error, `group:${org}`);
  await dana.client.synced(dana.did);
  const hers = await dana.client.createSpace({ parent: dana.did });
  await dana.client.grantSpaceAccess(hers, dana.did, "OWNER");
});

Deno.test("a person's history in the root keeps the records of deleted spaces", async () => {
  await using world = await company();
  const { admin: { client }, dana, org, eng, project } = world;
  await client.deleteSpace(eng);
  const spacesIn = async (space: string) =>
    (await client.accessHistory(space, { principal: dana.did })).items.map((it) => it.space);
  assertEquals(await spacesIn(org), [eng, eng, org]);
  assertEquals(await spacesIn(project), []);
});
