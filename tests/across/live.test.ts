import { assert, assertEquals, assertRejects, assertThrows } from "@std/assert";
import { LimitError, ValidationError } from "../../mod.ts";
import { record, track } from "../support/observe.ts";
import { didOf } from "../support/keys.ts";
import { duesOf, Issue, MINE, tracker } from "./support.ts";

/** Bob watches his first four issues. `seen` has each different list. */
async function watched(...options: Parameters<typeof tracker>) {
  const world = await tracker(...options);
  const mine = world.his.query(MINE);
  const seen: unknown[] = [];
  mine.subscribe((state) => `${seen.at(-1)}` === `${duesOf(state)}` || seen.push(duesOf(state)));
  await mine.get();
  return Object.assign(world, { mine, seen });
}

Deno.test("a guest's page has each item's space, and only spaces on the page are opened", async () => {
  await using world = await watched();
  const { mine, projects, bob, seen } = world;
  const { items, next } = await mine.get();
  assertEquals(
    items.map(({ space, id }) => [space, id]),
    projects.slice(0, 4).map((it) => [it, "i0"]),
  );
  assert(next);
  assertEquals(seen, ["loading", [0, 10, 20, 30]]);
  assertEquals(projects.map((space) => bob.link.receivedText.includes(space)), [
    true,
    true,
    true,
    true,
    false,
    false,
  ]);
  assertEquals(bob.events, []);
});

Deno.test("others' writes move items in and out, also in spaces that were not on the page", async () => {
  await using world = await watched();
  const { mine, alice, bob, cellOf } = world;
  await cellOf(alice, 5, "i1").set({ due: 5, assignee: "bob" });
  await bob.client.synced();
  assertEquals(duesOf(mine.state), [0, 5, 10, 20]);
  await Promise.all([0, 1, 2].map((p) => cellOf(alice, p, "i0").delete()));
  assertEquals((await mine.get({ fresh: true })).items.map(({ value }) => value.due), [
    5,
    30,
    40,
    50,
  ]);
  bob.link.clearRecord();
  await cellOf(alice, 0, "i18").key("due").set(900);
  await world.idle();
  assertEquals(bob.link.receivedText, "");
});

Deno.test("an own write shows at once in any space, and stays while that space's page loads", async () => {
  await using world = await watched();
  const { mine, bob, projects, seen } = world;
  world.latency = () => 5;
  const adding = bob.client.collection(projects[5], "issues").add({ due: 15 });
  assertEquals(duesOf(mine.state), [0, 10, 15, 20]);
  assertEquals((await mine.get()).items[2].pending, true);
  await world.clock.advance(1_000);
  assertEquals((await mine.get()).items[2], {
    space: projects[5],
    id: await adding,
    value: { due: 15, assignee: "bob" },
  });
  assertEquals(seen.slice(1), [[0, 10, 20, 30], [0, 10, 15, 20]]);
  world.latency = () => 0;
});

Deno.test("a page that an own write has made short does not skip the items of unopened spaces", async () => {
  await using world = await watched();
  const { mine, bob, cellOf } = world;
  const deleting = cellOf(bob, 1, "i0").delete();
  assertEquals(duesOf(mine.state), [0, 20, 30]);
  await deleting;
  await bob.client.synced();
  assertEquals(duesOf(mine.state), [0, 20, 30, 40]);
});

Deno.test("a revoke removes a space's items before the event, and a grant or a new project brings items in", async () => {
  await using world = await watched();
  const { mine, alice, bob, projects } = world;
  const atLoss: unknown[] = [];
  bob.client.addEventListener("spaceaccesslost", () => atLoss.push(duesOf(mine.state)));
  await alice.client.revokeSpaceAccess(projects[1], bob.did);
  await bob.client.synced();
  assertEquals(atLoss, [[0, 20, 30]]);
  assertEquals(duesOf(mine.state), [0, 20, 30, 40]);
  await alice.client.grantSpaceAccess(projects[1], bob.did, "READ");
  await world.idle();
  assertEquals(duesOf(mine.state), [0, 10, 20, 30]);
  await world.project([1]);
  await bob.client.synced();
  assertEquals(duesOf(mine.state), [0, 1, 10, 20]);
  await alice.client.deleteSpace(projects[0]);
  await world.idle();
  assertEquals(duesOf(mine.state), [1, 10, 20, 30]);
  await alice.client.revokeSpaceAccess(world.org, bob.did);
  await world.idle();
  assertEquals(duesOf(mine.state), []);
});

Deno.test("a guest is sent nothing of other spaces, or of those that admit anyone", async () => {
  await using world = await watched();
  const { mine, alice, bob } = world;
  bob.link.clearRecord();
  const [closed, open] = [await world.project([1], {}), await world.project([2], { "*": "READ" })];
  await alice.client.grantSpaceAccess(closed, didOf("carol"), "READ");
  await world.idle();
  assertEquals(bob.link.receivedText, "");
  const named = bob.client.collection({ under: open }, "issues", { schema: Issue });
  assertEquals((await named.query(MINE).get()).items.map(({ space }) => space), [open]);
  for (const under of [closed, didOf("nobody")]) {
    assertEquals(await bob.client.collection({ under }, "issues").query().get(), { items: [] });
  }
  await alice.client.grantSpaceAccess(closed, bob.did, "READ");
  await world.idle();
  assertEquals(duesOf(mine.state), [0, 1, 10, 20]);
});

Deno.test("a lower space covers itself and its descendants, for pending writes too", async () => {
  await using world = await tracker();
  const { bob, projects } = world;
  const grants = { [bob.did]: "WRITE" };
  const grandchild = await world.project([21], grants, await world.project([], {}, projects[2]));
  const list = bob.client.collection({ under: projects[2] }, "issues", { schema: Issue }).query(
    MINE,
  );
  list.subscribe(() => {});
  await list.get();
  const adding = [grandchild, projects[3]].map((space, i) =>
    bob.client.collection(space, "issues").add({ due: i })
  );
  assertEquals(duesOf(list.state), [0, 20, 21, 220]);
  await Promise.all(adding);
  await bob.client.synced();
  assertEquals(duesOf(list.state), [0, 20, 21, 220]);
});

for (const direction of ["asc", "desc"] as const) {
  Deno.test(`more() and after go through items that tie in all but their space, ${direction}`, async () => {
    await using world = await tracker({ projects: 7, issues: 11 });
    const query = { orderBy: { $id: direction }, limit: 3 };
    const ids = Array.from({ length: 11 }, (_, i) => `i${i}`).sort();
    const expected = (direction === "asc" ? ids : ids.toReversed())
      .flatMap((id) => world.projects.toSorted().map((space) => `${id} ${space}`));
    const paged: string[] = [];
    let after: string | undefined;
    do {
      const page = await world.his.query({ ...query, after }).get();
      paged.push(...page.items.map(({ id, space }) => `${id} ${space}`));
      after = page.next;
    } while (after);
    assertEquals(paged, expected);
    const list = world.his.query({ ...query, limit: 20 });
    while ((await list.get()).next) await list.more();
    assertEquals((await list.get()).items.map(({ id, space }) => `${id} ${space}`), expected);
  });
}

Deno.test("conditions that no index decides, and a search, work across spaces", async () => {
  await using world = await tracker();
  const { his, alice, cellOf } = world;
  await world.project([7, 8]);
  await Promise.all([4, 2].map((p) => cellOf(alice, p, "i7").key("title").set(`Log in ${p}`)));
  const duesFor = async (query: Parameters<typeof his.query>[0]) =>
    (await his.query({ orderBy: "due", limit: 3, ...query }).get()).items.map(({ value }) =>
      value.due
    );
  assertEquals(await duesFor({ where: { assignee: { ne: "bob" } } }), [8, 100, 110]);
  assertEquals(await duesFor({ search: { text: "LOG", fields: ["title"] } }), [720, 740]);
  assertEquals(await duesFor({ where: { assignee: { in: [] } } }), []);
});

Deno.test("a page is stale through a restart, and then has what changed", async () => {
  await using world = await watched();
  const { mine, alice, cellOf, seen } = world;
  world.crash();
  await world.idle();
  assert(mine.state.status === "ready" && mine.state.stale);
  const writing = cellOf(alice, 5, "new").set({ due: 1, assignee: "bob" });
  await world.restart();
  await writing;
  assertEquals(duesOf(mine.state), [0, 1, 10, 20]);
  assert(!mine.state.stale && !mine.state.pending && !seen.slice(1).includes("loading"));
});

Deno.test("a space's refusal fails the query with its type, and bad input names its cause", async () => {
  await using world = await tracker({}, { limits: { queriesPerConnection: 3 } });
  const { his, bob, projects, org } = world;
  const error = await assertRejects(() => his.query(MINE).get(), LimitError);
  assertEquals(error.code, "queriesPerConnection");
  const { next } = await world.alice.client.collection(projects[0], "issues").query(MINE).get();
  await assertRejects(
    async () => await his.query({ ...MINE, after: next }).get(),
    ValidationError,
    "across spaces",
  );
  assertThrows(
    () => bob.client.collection({ under: "org" }, "issues"),
    ValidationError,
    'The space in "under" must be a DID',
  );
  await assertRejects(
    async () => await his.query({ where: { assignee: "a".repeat(20_000) } }).get(),
    LimitError,
    "The text of the query",
  );
  assertThrows(
    () => bob.client.collection({ below: org } as never, "issues"),
    ValidationError,
    "below",
  );
});

Deno.test("an own write whose answer was lost stays on the page when it is sent again", async () => {
  await using world = await watched();
  const { bob, projects, seen } = world;
  world.faults.onDurable = () => bob.link.wire.mute();
  const adding = bob.client.collection(projects[5], "issues").add({ due: 15 });
  await world.idle();
  world.faults.onDurable = undefined;
  await bob.link.unplug();
  world.latency = () => 5;
  bob.link.blocked = false;
  await world.clock.advance(30_000);
  world.latency = () => 0;
  await adding;
  assertEquals(seen.slice(1), [[0, 10, 20, 30], [0, 10, 15, 20]]);
});

Deno.test("a page whose indexes are being built does not hold up a reconnect", async () => {
  await using world = await tracker({ projects: 12 });
  const { bob, his, cellOf } = world;
  record(cellOf(bob, 0, "i1"));
  await his.count().get();
  await bob.link.unplug();
  const mine = his.query(MINE);
  record(mine);
  const [writing, syncing] = [cellOf(bob, 0, "i1").delete(), bob.client.synced()].map(track);
  world.faults.intercept = async (call, perform) => {
    if (call === "scanIndex") await new Promise<void>((resolve) => world.clock.after(100, resolve));
    return perform();
  };
  bob.link.clearRecord();
  bob.link.blocked = false;
  for (let i = 0; i < 1_000 && writing.status === "waiting"; i++) await world.clock.advance(100);
  assertEquals([writing.status, syncing.status], ["resolved", "waiting"]);
  assert(!bob.link.receivedText.includes('"more":true'));
  await world.clock.advance(30_000);
  assertEquals([syncing.status, duesOf(mine.state)], ["resolved", [0, 10, 20, 30]]);
});
