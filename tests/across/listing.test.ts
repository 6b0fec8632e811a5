// How the server keeps a listing: what it reads, and which changes reach it.
import { assert, assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { LimitError, StoreError, versioned } from "../../mod.ts";
import { record } from "../support/observe.ts";
import { duesOf, MINE, tracker } from "./support.ts";

Deno.test("many spaces take few scans, and writes that stay within the page take none", async () => {
  await using world = await tracker({ projects: 30, issues: 10 });
  await world.his.query({ ...MINE, limit: 1 }).get();
  let scans = 0;
  world.faults.intercept = (call, perform) => (scans += Number(call === "scanIndex"), perform());
  const mine = world.his.query(MINE);
  record(mine);
  await mine.get();
  assert(scans <= 1 + MINE.limit, `${scans}`);
  scans = 0;
  await world.cellOf(world.bob, 3, "i0").key("due").set(-1);
  await world.cellOf(world.alice, 20, "i0").key("due").set(999);
  await world.idle();
  assertEquals([duesOf(mine.state), scans], [[-1, 0, 10, 20], 0]);
});

Deno.test("joining a group brings its projects in, and the end of that grant takes them away", async () => {
  await using world = await tracker({ projects: 1, issues: 1 });
  const { alice, bob, org } = world;
  const team = await alice.client.createSpace({ parent: org });
  await world.project([1], { [`group:${team}`]: "READ" });
  const mine = world.his.query(MINE);
  record(mine);
  await bob.client.synced();
  assertEquals(duesOf(mine.state), [0]);
  await alice.client.grantSpaceAccess(team, bob.did, "READ", { until: world.clock.now() + 5_000 });
  await bob.client.synced();
  assertEquals(duesOf(mine.state), [0, 1]);
  await world.clock.advance(6_000);
  assertEquals(duesOf(mine.state), [0]);
  assert(mine.state.status === "ready" && !mine.state.pending);
});

Deno.test("a space's first child joins a list that is open", async () => {
  await using world = await tracker({ projects: 0 });
  const mine = world.his.query(MINE);
  record(mine);
  assertEquals(await mine.get(), { items: [] });
  await world.project([7]);
  await world.bob.client.synced();
  assertEquals(duesOf(mine.state), [7]);
});

Deno.test("a write in doubt, in a space that is not on the page, is not missed", async () => {
  await using world = await tracker();
  const mine = world.his.query(MINE);
  record(mine);
  await mine.get();
  world.faults.intercept = async (call, perform) => {
    const result = await perform();
    if (call !== "write") return result;
    world.faults.intercept = undefined;
    throw new StoreError("The answer was lost", { retriable: true });
  };
  const writing = world.cellOf(world.alice, 5, "i0").key("due").set(1);
  await world.clock.advance(10_000);
  await writing;
  assertEquals(duesOf(mine.state), [0, 1, 10, 20]);
});

Deno.test("an older item counts as its migration makes it, in whichever space it is", async () => {
  await using world = await tracker({ projects: 4, issues: 0 });
  const { alice, bob, projects, org } = world;
  const schema = versioned({
    version: 2,
    schema: z.object({ due: z.number() }),
    migrate: { 2: ({ days }) => ({ due: 24 * (days as number) }) },
  });
  for (const [p, due] of [10, 30, 50].entries()) {
    await alice.client.collection(projects[p], "tasks", { schema }).add({ due });
  }
  for (const days of [1, 9]) await alice.client.collection(projects[3], "tasks").add({ days });
  const list = bob.client.collection({ under: org }, "tasks", { schema }).query({
    orderBy: "due",
    limit: 3,
  });
  const dues = async () => (await list.get()).items.map(({ value }) => value.due);
  assertEquals(await dues(), [10, 24, 30]);
  await list.more();
  assertEquals(await dues(), [10, 24, 30, 50, 216]);
});

Deno.test("a listing's memory is charged to its watcher", async () => {
  await using world = await tracker({ projects: 20, issues: 0 }, {
    limits: { queryMemory: 15_000 },
  });
  const error = await assertRejects(() => world.his.query(MINE).get(), LimitError);
  assertEquals(error.code, "queryMemory");
  const one = world.bob.client.collection({ under: world.projects[0] }, "issues");
  assertEquals(await one.query().get(), { items: [] });
});

Deno.test("a list that is no longer used lets go of its spaces' queries", async () => {
  await using world = await tracker({}, { limits: { queriesPerConnection: 24 } });
  for (let gte = 0; gte < 1_000; gte += 100) {
    const { items } = await world.his.query({ where: { due: { gte } }, limit: 4 }).get();
    assertEquals(items[0].value.due, gte);
  }
});

Deno.test("an item that was added and deleted while a list was not in use does not come back", async () => {
  await using world = await tracker();
  const { alice, bob, cellOf } = world;
  const mine = world.his.query(MINE);
  await mine.get();
  await cellOf(bob, 5, "brief").set({ due: 1, assignee: "bob" });
  await cellOf(alice, 5, "brief").delete();
  await cellOf(alice, 4, "i0").key("due").set(2);
  await world.idle();
  assertEquals(duesOf(mine.state), [0, 10, 20]);
  await mine.get();
  assertEquals(duesOf(mine.state), [0, 2, 10, 20]);
});
