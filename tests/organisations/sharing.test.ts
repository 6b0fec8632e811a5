import { assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError } from "../../mod.ts";
import { grantSpaceAccess } from "../../runner/builder/mod.ts";
import { didOf } from "../support/keys.ts";
import { record, shown } from "../support/observe.ts";
import { company } from "./company.ts";
import { projects } from "./projects.ts";

const ENDS = "can only give access that ends by then";

for (const ending of ["her place in a nested group", "a nested group's entry"]) {
  Deno.test(`an OWNER who loses that with the end of ${ending} gives nothing that outlasts it`, async () => {
    await using world = await company();
    const { admin, dana: { client, did }, gus, org, eng, project, clock } = world;
    const admins = await world.inOrg({ [`group:${eng}`]: "READ" });
    await admin.client.clearSpaceAccess(org, did);
    await admin.client.grantSpaceAccess(org, `group:${admins}`, "OWNER");
    const { token } = await client.createInvite(project);
    const own = await client.createSpace({ parent: org });
    const until = clock.now() + 60_000;
    const [holder, grantee] = ending.startsWith("her") ? [eng, did] : [admins, `group:${eng}`];
    await admin.client.grantSpaceAccess(holder, grantee, "READ", { until });
    await admin.client.grantSpaceAccess(holder, didOf("erin"), "READ", { until: until - 1 });
    await world.restart();
    await client.grantSpaceAccess(project, didOf("carol"), "READ", { until });
    for (
      const attempt of [
        () => client.grantSpaceAccess(org, did, "OWNER"),
        () => client.grantSpaceAccess(holder, grantee, "READ"),
        () => client.grantSpaceAccess(project, gus.did, "READ", { until: until + 1 }),
        () => client.clearSpaceAccess(project, gus.did),
        () => client.createInvite(project),
      ]
    ) await assertRejects(attempt, AuthorizationError, ENDS);
    await client.revokeSpaceAccess(project, didOf("erin"));
    await client.grantSpaceAccess(own, gus.did, "READ");
    assertEquals((await gus.client.acceptInvite(token)).level, "READ");
    await clock.advance(60_000);
    assertEquals([await world.levelOf(did, org), await world.levelOf(gus.did)], ["none", "none"]);
  });
}

Deno.test("an OWNER's end is that of their longest way in", async () => {
  await using world = await company();
  const { admin, dana: { client, did }, gus, eng, project, clock } = world;
  const [other, until] = [await world.inOrg(), clock.now() + 60_000];
  for (const [i, group] of [eng, other].entries()) {
    await admin.client.grantSpaceAccess(project, `group:${group}`, "OWNER");
    await admin.client.grantSpaceAccess(group, did, "READ", { until: until + i });
  }
  const grant = (until?: number) => client.grantSpaceAccess(project, gus.did, "READ", { until });
  await grant(until + 1);
  await assertRejects(() => grant(until + 2), AuthorizationError, ENDS);
  await admin.client.grantSpaceAccess(other, did, "READ");
  await grant();
});

Deno.test("a served handler's grant goes by the end of its sender's ownership", async () => {
  await using world = await projects("served", {
    handle: ({ state }, until) => grantSpaceAccess(state, didOf("gus"), "READ", { until }),
  });
  const { admin: { client }, dana, danas, eng, backend, project } = world;
  const until = world.clock.now() + 60_000;
  await client.grantSpaceAccess(project, `group:${eng}`, "OWNER");
  await client.grantSpaceAccess(backend, didOf("erin"), "READ", { until: until - 1 });
  await client.grantSpaceAccess(backend, dana.did, "READ", { until });
  await world.restart();
  await danas.handlers.run(until);
  await assertRejects(() => danas.handlers.run(until + 1), AuthorizationError, ENDS);
});

Deno.test("a child's owner can't shut out the parent's owner with a grant that ends", async () => {
  await using world = await company();
  const { admin, dana: { client }, gus, org } = world;
  const [own, until] = [await client.createSpace({ parent: org }), world.clock.now() + 1_000];
  const grant = (did: string) => client.grantSpaceAccess(own, did, "READ", { until });
  await assertRejects(() => grant(admin.did), AuthorizationError, "owns a space above");
  await grant(gus.did);
});

Deno.test("an invite to a group gives its role, until the invite's or the group entry's end", async () => {
  await using world = await company();
  const { admin: { client }, dana, gus, eng, project, clock } = world;
  const notes = [gus, dana].map(({ client }) => client.cell(project, "note"));
  notes.forEach(record);
  const start = clock.now();
  await client.grantSpaceAccess(project, `group:${eng}`, "WRITE", { until: start + 2_000 });
  const { token } = await client.createInvite(eng, { accessUntil: start + 1_000 });
  await gus.client.acceptInvite(token);
  for (const expected of [["hello", "hello"], ["denied", "hello"], ["denied", "denied"]]) {
    await world.idle();
    assertEquals(notes.map(shown), expected);
    await clock.advance(1_001);
  }
});

Deno.test("an invite puts the owner of a group's parent in the group", async () => {
  await using world = await company();
  const { admin: { client }, gus, project } = world;
  const team = await world.inOrg({}, await world.inOrg({ [gus.did]: "OWNER" }));
  await client.grantSpaceAccess(project, `group:${team}`, "WRITE");
  assertEquals(await world.levelOf(gus.did), "none");
  await gus.client.acceptInvite((await client.createInvite(team)).token);
  assertEquals([await world.levelOf(gus.did), await world.levelOf(gus.did, team)], [
    "WRITE",
    "OWNER",
  ]);
});

Deno.test("disabling takes what a group gave, with the invites of an OWNER by group, and enabling gives it back", async () => {
  await using world = await company({ serviceDids: [didOf("service")] });
  const { admin: { client }, dana, gus, eng, project } = world;
  const service = await world.join("service");
  await client.grantSpaceAccess(project, `group:${eng}`, "OWNER");
  const { token } = await dana.client.createInvite(project, { uses: 2 });
  const note = dana.client.cell(project, "note");
  record(note);
  await service.client.setDisabled(dana.did, true);
  await assertRejects(() => gus.client.acceptInvite(token), AuthorizationError);
  assertEquals(shown(note), "denied");
  await service.client.setDisabled(dana.did, false);
  await gus.client.acceptInvite(token);
  await world.idle();
  assertEquals(shown(note), "hello");
  await client.revokeSpaceAccess(eng, dana.did);
  const erin = await world.join("erin");
  await assertRejects(() => erin.client.acceptInvite(token), AuthorizationError);
});
