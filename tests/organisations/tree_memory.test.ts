import { assert, assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError, type DID, LimitError, type RuntimeClient } from "../../mod.ts";
import { LONG_LISTS_IN_A_LOAD } from "../../storage/server/cache/cache.ts";
import { ENTRIES_IN_A_SLICE } from "../../storage/server/commit/staged_access.ts";
import { record, shown } from "../support/observe.ts";
import { probePattern } from "../support/probe.ts";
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
  const roots: DID[] = [];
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
  const [his] = await makeTrees(admin.client, 1);
  record(admin.client.cell(his, "note"));
  await admin.client.cell(his, "note").set("mine");
  await world.idle();
  assertEquals(shown(admin.client.cell(his, "note")), "mine");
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
  const revokes = await Promise.allSettled(
    people.map((did) => dana.client.revokeSpaceAccess(hers, did)),
  );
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
  await Promise.all(
    Object.keys(crowd(SIZE)).map((did) => client.grantSpaceAccess(space, did, "READ")),
  );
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

Deno.test("a client that is refused a tree lets go of its idle spaces, and can then use it", async () => {
  await using world = await company(options);
  const { client } = world.gus;
  const roots = await makeTrees(client, 4);
  for (const root of roots.slice(0, 3)) await client.cell(root, "note").get();
  await refusedForMemory(() => client.cell(roots[3], "note").get());
  await world.idle();
  await client.revokeSpaceAccess(roots[3], world.dana.did);
});

Deno.test("large deletions do not keep all their trees in memory at once", async () => {
  const treeMemory = 2_000_000;
  await using world = new World({ limits: { treeMemory }, cacheBytes: 1 });
  const { client } = await world.join("alice");
  const roots: DID[] = [];
  while (roots.length < 3) {
    roots.push(await client.createSpace());
    await client.createSpace({ parent: roots.at(-1), grants: crowd(3 * ENTRIES_IN_A_SLICE) });
  }
  const { cache } = world.server!.context;
  const [pin, kept] = [cache.pin.bind(cache), [] as number[]];
  await outcomesOf(client, roots);
  cache.pin = (root, hold) => {
    const others = roots.filter((other) => cache.isPinned(other));
    kept.push(others.reduce((sum, other) => sum + cache.find(other)!.tree!.footprint, 0));
    return pin(root, hold);
  };
  await Promise.all(roots.map((root) => client.deleteSpace(root)));
  await world.clock.advance(5_000);
  assertEquals(kept.map((bytes) => bytes < treeMemory / 8), [true, true, true]);
  assertEquals(await client.spaces().get({ fresh: true }), []);
});

Deno.test("the trees that the serving runtime keeps for one principal do not shut out another", async () => {
  await using world = new World(options);
  const Probe = probePattern({ handle: (_, n) => n });
  world.serve([Probe]);
  const [gus, dana] = [await world.join("gus"), await world.join("dana")];
  const use = async ({ client }: { client: RuntimeClient }, root: DID) => {
    await client.createPiece(root, "probe", { id: "root" });
    return await client.piece<typeof Probe>(root).handlers.run(1);
  };
  for (const root of await makeTrees(gus.client, 3)) await use(gus, root);
  await gus.client.close();
  const hers = await dana.client.createSpace();
  const grants = Object.fromEntries(Object.entries(CROWD).slice(0, SIZE * 0.8));
  await dana.client.createSpace({ parent: hers, grants });
  assertEquals(await use(dana, hers), 1);
  assert(world.server!.context.cache.trees.total <= BUDGET);
  await world.clock.advance(5_000);
  assertEquals(await dana.client.piece<typeof Probe>(hers).handlers.run(2), 2);
});
