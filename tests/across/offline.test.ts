import { assert, assertEquals } from "@std/assert";
import type { Query } from "../../mod.ts";
import { record, shown, track } from "../support/observe.ts";
import { TestDevice } from "../support/test_device.ts";
import type { Person } from "../support/world.ts";
import { duesOf, Issue, MINE, tracker } from "./support.ts";

/** Bob's laptop has kept his first issues, and their count. */
async function kept() {
  const world = await tracker();
  const laptop = new TestDevice(world.clock);
  const open = async (isOffline: boolean, query: Query<Issue> = MINE) => {
    const prepare = (link: Person["link"]) => link.blocked = isOffline;
    const tab = await world.join("bob", { on: laptop, persist: true, prepare });
    const issues = tab.client.collection({ under: world.org }, "issues", { schema: Issue });
    const [mine, total] = [issues.query(query), issues.count({ where: MINE.where })];
    record(mine), record(total);
    await world.idle();
    const quit = async () => {
      await tab.client.persisted();
      tab.thread.worker.terminate();
      await tab.client.close({ signal: AbortSignal.abort() });
      await world.idle();
    };
    return { ...tab, issues, mine, total, quit };
  };
  await (await open(false)).quit();
  return Object.assign(world, { laptop, open });
}

Deno.test("a restart without the network shows the kept items, also for a query that was never asked", async () => {
  await using world = await kept();
  const { mine, total, issues, link } = await world.open(true);
  assertEquals([duesOf(mine.state), shown(total)], [[0, 10, 20, 30], 60]);
  assert(mine.state.status === "ready" && mine.state.stale && mine.state.value.incomplete);
  const latest = await issues.query({ orderBy: { due: "desc" }, limit: 2 }).get();
  assertEquals(latest.items.map(({ value }) => value.due), [630, 620]);
  await world.cellOf(world.alice, 5, "i0").key("due").set(1);
  link.blocked = false;
  await world.clock.advance(30_000);
  assertEquals(duesOf(mine.state), [0, 1, 10, 20]);
  assert(!mine.state.stale && !mine.state.value.incomplete);
});

Deno.test("a write that the device keeps shows after a restart, though its space was not on the page", async () => {
  await using world = await kept();
  const first = await world.open(true);
  track(first.client.collection(world.projects[5], "issues").add({ due: 5 }));
  await first.quit();
  const { mine, total } = await world.open(true);
  assertEquals([duesOf(mine.state), shown(total)], [[0, 5, 10, 20], 61]);
});

Deno.test("after a revoke the device has neither the space's items nor its name", async () => {
  await using world = await kept();
  const { alice, bob, projects, laptop } = world;
  assert(laptop.text.includes(projects[1]));
  await alice.client.revokeSpaceAccess(projects[1], bob.did);
  const tab = await world.join("bob", { on: laptop, persist: true });
  await tab.client.persisted();
  assert(!laptop.text.includes(projects[1]));
  const { mine, total } = await world.open(true);
  assertEquals([duesOf(mine.state), shown(total)], [[0, 20, 30, 200], 50]);
});

Deno.test("a restart without the network does not bring back an item that has left the page", async () => {
  await using world = await kept();
  // The space is asked for a longer page than the one that the device has kept with this item.
  await world.cellOf(world.alice, 0, "i0").delete();
  const tab = await world.open(false, { ...MINE, limit: 40 });
  assertEquals(duesOf(tab.mine.state).slice(0, 3), [10, 20, 30]);
  await tab.quit();
  const { mine } = await world.open(true, { ...MINE, limit: 40 });
  assertEquals(duesOf(mine.state).slice(0, 3), [10, 20, 30]);
});

Deno.test("after a regrant, a space that has not been opened since takes writes offline", async () => {
  await using world = await kept();
  const { alice, bob, projects, laptop } = world;
  const tab = await world.join("bob", { on: laptop, persist: true });
  await alice.client.revokeSpaceAccess(projects[1], bob.did);
  await world.idle();
  await alice.client.grantSpaceAccess(projects[1], bob.did, "WRITE");
  await world.idle();
  await tab.link.unplug();
  const write = track(tab.client.cell(projects[1], "note").set("back"));
  await world.idle();
  assertEquals(write.status, "waiting");
  await tab.client.persisted();
  const next = await world.open(true);
  const later = track(next.client.cell(projects[1], "other").set(1));
  await world.idle();
  assertEquals(later.status, "waiting");
  await tab.link.plugIn();
  assertEquals(await alice.client.cell(projects[1], "note").get({ fresh: true }), "back");
});

Deno.test("a count that was persisted just after a regrant has that space after a restart", async () => {
  await using world = await kept();
  const { alice, bob, projects } = world;
  const tab = await world.open(false);
  await alice.client.revokeSpaceAccess(projects[1], bob.did);
  await world.idle();
  // The second denial is of a space of which the device has nothing.
  const late = await world.project([7], {});
  record(tab.client.cell(late, "note"));
  await world.idle();
  await alice.client.grantSpaceAccess(late, bob.did, "WRITE");
  await world.idle();
  assertEquals(shown(tab.total), 51);
  await tab.link.unplug();
  await tab.quit();
  assertEquals(shown((await world.open(true)).total), 51);
});

for (const direction of ["asc", "desc"] as const) {
  Deno.test(`no cursor from a revoked space stays on the device: ${direction}`, async () => {
    await using world = await kept();
    const { alice, bob, projects, laptop } = world;
    const tab = await world.open(false);
    const query = { ...MINE, orderBy: { due: direction, $id: direction }, limit: 2 };
    const first = await tab.issues.query(query).get({ fresh: true });
    const second = tab.issues.query({ ...query, after: first.next });
    record(second);
    await second.get({ fresh: true });
    const dues = direction === "asc" ? [20, 30] : [1830, 1820];
    assertEquals(duesOf(second.state), dues);
    await alice.client.revokeSpaceAccess(projects[direction === "asc" ? 1 : 4], bob.did);
    await world.idle();
    await tab.quit();
    assert(laptop.text.includes("orderBy") && !laptop.text.includes("after"));
    const again = (await world.open(true)).issues.query({ ...query, after: first.next });
    await again.get();
    assertEquals(duesOf(again.state), dues);
  });
}
