import { assert, assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError, type DID, LimitError, type RuntimeClient } from "../../mod.ts";
import { LONG_LISTS_IN_A_LOAD } from "../../storage/server/cache/cache.ts";
import { record, shown } from "../support/observe.ts";
import { World } from "../support/world.ts";
import { company, crowd } from "./company.ts";

/** Room for three trees of `SIZE` members beside the company, and not for four. */
const BUDGET = 120_000;
const SIZE = 100;
const options = { limits: { treeMemory: BUDGET } };
const CROWD = Object.fromEntries(
  Array.from({ length: SIZE }, (_, i) => [`did:x:${i}`.padEnd(60, "x"), "READ" as const]),
);

async function refusedForMemory(call: () => Promise<unknown>): Promise<void> {
  assertEquals((await assertRejects(call, LimitError)).code, "treeMemory");
}

/** Makes trees of `SIZE` members, and opens none. */
async function makeTrees(client: RuntimeClient, count: number): Promise<DID[]> {
  const roots = [];
  while (roots.length < count) {
    roots.push(await client.createSpace());
    await client.createSpace({ parent: roots.at(-1), grants: CROWD });
  }
  return roots;
}

const outcomesOf = (client: RuntimeClient, spaces: DID[]) =>
  Promise.all(spaces.map((space) => client.synced(space).then(() => "open", ({ code }) => code)));

for (const [cache, cacheBytes] of [["cached", undefined], ["not cached", 1]] as const) {
  Deno.test(`whoever opens the most trees is refused the newest, when they are ${cache}`, async () => {
    await using world = await company({ ...options, cacheBytes });
    const { dana, gus, project } = world;
    const note = dana.client.cell(project, "note");
    record(note);
    const roots = await makeTrees(gus.client, 5);
    const cells = roots.map((root) => gus.client.cell(root, "note"));
    cells.forEach((cell) => record(cell));
    await world.idle();
    assertEquals(cells.map((cell) => shown(cell) === "failed"), [false, false, false, true, true]);
    await refusedForMemory(() => cells[4].get());
    const { trees } = world.server!.context.cache;
    assert(trees.total > BUDGET * 3 / 4 && trees.total <= BUDGET);

    // Someone who holds less is served at his cost.
    const [hers] = await makeTrees(dana.client, 1);
    await dana.client.cell(hers, "note").set("mine");
    await note.set("still here");
    await world.idle();
    assertEquals(cells.map((cell) => shown(cell) === "failed"), [false, false, true, true, true]);
    await gus.client.close();
    await world.idle();
    assert(trees.total < BUDGET / 2);
  });
}

Deno.test("refused sessions count towards the trees that a principal holds", async () => {
  await using world = await company(options);
  const { admin, gus } = world;
  const cells = (await makeTrees(admin.client, 4)).map((root) => gus.client.cell(root, "note"));
  for (const cell of cells) {
    record(cell);
    await world.idle();
  }
  await assertRejects(() => cells[0].get(), AuthorizationError);
  await refusedForMemory(() => cells[3].get());
  await admin.client.cell((await makeTrees(admin.client, 1))[0], "note").set("mine");
  await world.idle();
  await refusedForMemory(() => cells[2].get());
  assert(world.server!.context.cache.trees.total <= BUDGET);
});

Deno.test("a tree that has grown to its limit takes no more, and access can still be taken away", async () => {
  await using world = await company(options);
  const { admin, dana, gus, org, project, inOrg } = world;
  const [team] = [await inOrg({ ...CROWD, [dana.did]: "READ" }), await inOrg(CROWD)];
  const grants = { [`group:${team}`]: "READ" } as const;
  const hers = await dana.client.createSpace({ parent: org, grants });
  await refusedForMemory(() => inOrg(CROWD));
  const people = Object.keys(CROWD);
  const granted = people.map((did) => admin.client.grantSpaceAccess(project, did, "READ"));
  await refusedForMemory(() => Promise.all(granted));
  await Promise.allSettled(granted);
  await refusedForMemory(() => admin.client.grantSpaceAccess(project, gus.did, "READ"));

  // Marks pass the limit. Only the root's owners can add them without end.
  const revokes = await Promise.allSettled(people.map((did) => dana.client.revokeSpaceAccess(hers, did)));
  assertEquals([revokes[0].status, revokes.at(-1)!.status], ["fulfilled", "rejected"]);
  await admin.client.revokeSpaceAccess(hers, people.at(-1)!);
  await dana.client.revokeSpaceAccess(hers, `group:${team}`);
  await admin.client.revokeSpaceAccess(org, dana.did);
  assertEquals(await world.levelOf(dana.did), "none");
  await admin.client.deleteSpace(team);
  await admin.client.grantSpaceAccess(project, gus.did, "READ");
});

Deno.test("a long list of a space that is in no tree is charged as it grows", async () => {
  await using world = new World(options);
  const { client } = await world.join("alice");
  const space = await client.createSpace();
  record(client.cell(space, "note"));
  await Promise.all(Object.keys(crowd(SIZE)).map((did) => client.grantSpaceAccess(space, did, "READ")));
  assert(world.server!.context.cache.trees.total > SIZE * 100);
});

Deno.test("long lists that are opened together are read a few at a time", async () => {
  await using world = new World({ cacheBytes: 1 });
  const { client } = await world.join("alice");
  const grants = Object.fromEntries(
    Array.from(
      { length: LONG_LISTS_IN_A_LOAD / 2 / 256 },
      (_, i) => [`did:x:${i}`.padEnd(256, "x"), "READ" as const],
    ),
  );
  const spaces = await Promise.all([1, 2, 3, 4].map(() => client.createSpace({ grants })));
  await world.idle();
  const { store } = world.server!.context;
  const [readSpaces, counts] = [store.readSpaces, [] as number[]];
  store.readSpaces = (dids) => (counts.push(dids.length), readSpaces(dids));
  assertEquals(await outcomesOf(client, spaces), ["open", "open", "open", "open"]);
  assertEquals(counts, [2, 2]);
});

Deno.test("someone who was refused a tree gets it once they have let go of others", async () => {
  await using world = await company(options);
  const { client } = world.gus;
  const roots = await makeTrees(client, 4);
  const stops = roots.slice(0, 3).map((root) => client.cell(root, "note").subscribe(() => {}));
  await world.idle();
  await refusedForMemory(() => client.cell(roots[3], "note").get());
  for (const stop of stops) stop();
  await world.clock.advance(120_000);
  await client.revokeSpaceAccess(roots[3], world.dana.did);
});
