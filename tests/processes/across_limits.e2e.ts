import { assertEquals, assertRejects } from "@std/assert";
import { LimitError } from "../../mod.ts";
import { MAX_SPACES } from "../../storage/server/across/readable_spaces.ts";
import { duesOf, MINE, tracker } from "../across/support.ts";
import { record } from "../support/observe.ts";

Deno.test("a query covers at most so many spaces, and only readable ones count", async () => {
  await using world = await tracker({ projects: 1 });
  const { alice, org: parent } = world;
  for (let made = 2; made < MAX_SPACES; made += 49) {
    await Promise.all(Array.from({ length: 49 }, () => alice.client.createSpace({ parent })));
  }
  const hers = alice.client.collection({ under: parent }, "issues").query(MINE);
  assertEquals((await hers.get()).items.length, MINE.limit);
  await alice.client.createSpace({ parent });
  assertEquals(
    (await assertRejects(() => hers.get({ fresh: true }), LimitError)).code,
    "querySpaces",
  );
  assertEquals((await world.his.query(MINE).get()).items.length, MINE.limit);
});

Deno.test("more lists than a batch of commits may visit are brought up to date after it", async () => {
  await using world = await tracker({ projects: 2, issues: 10 });
  const lists = Array.from(
    { length: 60 },
    (_, i) => world.his.query({ where: { due: { gte: -i } }, limit: 1 }),
  );
  lists.forEach(record);
  await world.bob.client.synced();
  await world.alice.client.transact(world.projects[1], (tx) => {
    for (let i = 0; i < 300; i++) tx.item("issues", `new${i}`).set({ due: -i - 0.5 });
  });
  await world.bob.client.synced();
  assertEquals(
    lists.map(({ state }) => duesOf(state)),
    lists.map((_, i) => [i === 0 ? 0 : 0.5 - i]),
  );
});

Deno.test("what ne excludes in many spaces does not add up to the limit on a scan", async () => {
  await using world = await tracker({ projects: 0 });
  for (let p = 0; p < 14; p++) {
    const space = await world.project([]);
    await world.alice.client.transact(space, (tx) => {
      for (let due = 0; due < 800; due++) {
        tx.item("issues", `i${due}`).set({ due, assignee: "done" });
      }
      tx.item("issues", "open").set({ due: 1_000 + p });
    });
  }
  const { items } = await world.his.query({ ...MINE, where: { assignee: { ne: "done" } } }).get();
  assertEquals(items.map(({ value }) => value.due), [1_000, 1_001, 1_002, 1_003]);
  const scanning = world.his.query({ ...MINE, where: { assignee: { lt: "c" } } });
  assertEquals((await assertRejects(() => scanning.get(), LimitError)).code, "queryScan");
});
