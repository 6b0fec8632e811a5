import { assert, assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError, StoreError } from "../../mod.ts";
import { type Company, company } from "./company.ts";

/** Dana is in `eng` only through `backend`, and is watching the project. */
async function watching() {
  const world = await company();
  const { admin: { client }, dana, eng, project } = world;
  const backend = await world.inOrg({ [dana.did]: "READ" });
  await client.clearSpaceAccess(eng, dana.did);
  await client.grantSpaceAccess(eng, `group:${backend}`, "READ");
  const [note, level, spaces] = [
    dana.client.cell(project, "note"),
    dana.client.spaceAccess(project),
    dana.client.spaces(),
  ];
  for (const live of [note, level, spaces]) live.subscribe(() => {});
  await world.idle();
  const shown = () => [
    note.state.status,
    level.state,
    spaces.state.status === "ready" && spaces.state.value.some(({ space }) => space === project),
  ];
  return Object.assign(world, { backend, note, shown });
}

type Step = (world: Company & { backend: string }) => Promise<unknown>;

const WAYS: Record<string, [remove: Step, restore: Step]> = {
  "removal from a nested group": [
    (w) => w.admin.client.revokeSpaceAccess(w.backend, w.dana.did),
    (w) => w.admin.client.grantSpaceAccess(w.backend, w.dana.did, "READ"),
  ],
  "removal from the outer group": [
    (w) => w.admin.client.revokeSpaceAccess(w.eng, w.dana.did),
    (w) => w.admin.client.clearSpaceAccess(w.eng, w.dana.did),
  ],
  "removal from the organisation": [
    (w) => w.admin.client.revokeSpaceAccess(w.org, w.dana.did),
    (w) => w.admin.client.grantSpaceAccess(w.org, w.dana.did, "READ"),
  ],
  "the removal of a nested group's entry": [
    (w) => w.admin.client.revokeSpaceAccess(w.eng, `group:${w.backend}`),
    (w) => w.admin.client.grantSpaceAccess(w.eng, `group:${w.backend}`, "READ"),
  ],
  "the deletion of a group": [
    (w) => w.admin.client.deleteSpace(w.backend),
    (w) => w.admin.client.grantSpaceAccess(w.project, `group:${w.org}`, "WRITE"),
  ],
};

for (const [way, [remove, restore]] of Object.entries(WAYS)) {
  Deno.test(`${way} purges, stays ahead of later writes, and heals`, async () => {
    await using world = await watching();
    const { admin, dana, project } = world;
    assertEquals(world.shown(), ["ready", "WRITE", true]);
    const seen: unknown[] = [];
    world.note.subscribe((state) => state.status === "ready" && seen.push(state.value));
    // The project's session is open already, and the revoke's is not.
    admin.client.cell(project, "note").subscribe(() => {});
    await world.idle();
    admin.client.transact(world.org, (tx) => tx.cell("unloaded").get());
    await Promise.all([remove(world), admin.client.cell(project, "note").set("secret")]);
    await world.idle();
    assertEquals(world.shown(), ["denied", "none", false]);
    assert(!seen.includes("secret"));
    await restore(world);
    await world.idle();
    assertEquals([world.shown(), seen.at(-1)], [["ready", "WRITE", true], "secret"]);
    assertEquals(dana.events, ["lost", "restored"]);
  });
}

Deno.test("the end of a grant in a group takes effect in the spaces that use it, also across a restart", async () => {
  await using world = await watching();
  const { admin: { client }, dana, backend, clock } = world;
  await client.grantSpaceAccess(backend, dana.did, "READ", { until: clock.now() + 5_000 });
  await clock.advance(5_001);
  assertEquals(world.shown(), ["denied", "none", false]);
  await client.grantSpaceAccess(world.org, dana.did, "READ", { until: clock.now() + 5_000 });
  await client.grantSpaceAccess(backend, dana.did, "READ");
  await world.idle();
  assertEquals(world.shown(), ["ready", "WRITE", true]);
  world.crash();
  await clock.advance(6_000);
  await world.restart();
  await clock.advance(60_000);
  assertEquals(world.shown(), ["denied", "none", false]);
});

Deno.test("a lowered group entry changes the level without a loss of access", async () => {
  await using world = await watching();
  await world.admin.client.grantSpaceAccess(world.project, `group:${world.eng}`, "READ");
  await world.idle();
  assertEquals([world.shown(), world.dana.events], [["ready", "READ", true], []]);
  await assertRejects(() => world.note.set("mine"), AuthorizationError);
});

Deno.test("deleting a space deletes its descendants, and a service can recover them from the top", async () => {
  await using world = await watching();
  const { admin, gus, org, project, inOrg } = world;
  const deep = await inOrg({ [gus.did]: "WRITE" }, project);
  await gus.client.cell(deep, "note").set("gone");
  await admin.client.deleteSpace(org);
  assertEquals([await admin.client.spaces().get(), await gus.client.spaces().get()], [[], []]);
  await world.clock.advance(1_000);
  assertEquals(world.shown(), ["denied", "none", false]);
  await assertRejects(() => gus.client.cell(deep, "note").get({ fresh: true }), AuthorizationError);
  assertEquals(world.db.prepare(`SELECT * FROM documents WHERE key = '":note"'`).all(), []);

  world.options = { serviceDids: [gus.did] };
  await world.restart();
  await gus.client.retrySpaceAccess(project);
  const early = await assertRejects(() => gus.client.recoverSpace(project, world.dana.did));
  assertEquals((early as AuthorizationError).code, "parent");
  await gus.client.recoverSpace(org, admin.did);
  await gus.client.recoverSpace(project, world.dana.did);
  assertEquals((await admin.client.explainAccess(project)).reason, "ancestor");
  assertEquals((await admin.client.spaces().get()).length, 2);
});

Deno.test("a change that the store refuses is taken back in the whole tree", async () => {
  await using world = await watching();
  const { admin: { client }, dana, org } = world;
  const { store } = world.server!.context;
  const write = store.write;
  store.write = () => Promise.reject(new StoreError("full", { outcome: "rejected" }));
  await assertRejects(() => client.revokeSpaceAccess(org, dana.did), StoreError);
  await assertRejects(() => client.deleteSpace(org), StoreError);
  await assertRejects(() => world.inOrg({ [`group:${org}`]: "READ" }), StoreError);
  store.write = write;
  await world.note.set("still here");
  assertEquals([world.shown(), dana.events], [["ready", "WRITE", true], []]);
  assertEquals(world.server!.context.cache.find(org)!.tree!.graph.size, 4);
});

Deno.test("the lowering of an ancestor's owner stays ahead of later writes below", async () => {
  await using world = await company();
  const { admin, gus, org, project } = world;
  await admin.client.grantSpaceAccess(org, gus.did, "OWNER");
  // This client has the project open, and not the organisation.
  const { client } = await world.join("admin");
  for (const person of [gus.client, client]) person.cell(project, "note").subscribe(() => {});
  await client.cell(project, "note").set("public");
  await Promise.all([
    client.grantSpaceAccess(org, gus.did, "READ"),
    client.cell(project, "note").set("secret"),
  ]);
  await world.idle();
  assert(gus.link.receivedText.includes("public") && !gus.link.receivedText.includes("secret"));
});

Deno.test("a clear does not let someone in ahead of the revoke that was called before it", async () => {
  await using world = await company();
  const { admin: { client }, dana, eng, project } = world;
  await client.revokeSpaceAccess(project, dana.did);
  for (const person of [dana.client, client]) person.cell(project, "note").subscribe(() => {});
  await world.idle();
  client.transact(eng, (tx) => tx.cell("unloaded").get());
  await Promise.all([
    client.revokeSpaceAccess(eng, dana.did),
    client.clearSpaceAccess(project, dana.did),
  ]);
  await world.idle();
  assertEquals(dana.events, ["lost"]);
});

Deno.test("grants in one tree do not wait for each other, nor do revokes", async () => {
  await using world = await company();
  const { admin: { client, link }, gus, eng, project } = world;
  for (const space of [eng, project]) client.cell(space, "note").subscribe(() => {});
  await world.idle();
  for (
    const change of [
      (space: string) => client.grantSpaceAccess(space, gus.did, "READ"),
      (space: string) => client.revokeSpaceAccess(space, gus.did),
    ]
  ) {
    link.wire.down.hold();
    link.clearRecord();
    const calls = [eng, project].map(change);
    await world.idle();
    assertEquals(link.sent.filter(({ access }) => access).length, 2);
    await Promise.all([link.wire.down.release(), ...calls]);
  }
});
