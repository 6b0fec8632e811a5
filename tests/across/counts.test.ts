import { assert, assertEquals } from "@std/assert";
import { record, shown } from "../support/observe.ts";
import { tracker } from "./support.ts";

Deno.test("a count is the sum of the readable spaces', through writes, revokes and new projects", async () => {
  await using world = await tracker({ projects: 3, issues: 4 });
  const { his, alice, bob, projects, cellOf } = world;
  await world.project([1, 2], {});
  const [total, byAssignee] = [
    his.count({ where: { assignee: "bob" } }),
    his.count({ by: "assignee" }),
  ];
  const states = record(total);
  record(byAssignee);
  assertEquals(await total.get(), 6);
  assertEquals(await byAssignee.get(), [{ value: "bob", count: 6 }, { value: "carol", count: 6 }]);

  const adding = bob.client.collection(projects[2], "issues").add({ due: 1 });
  assert(total.state.status === "ready" && total.state.pending);
  assertEquals(shown(total), 7);
  await adding;
  await cellOf(alice, 0, "i0").key("assignee").set("dave");
  assertEquals(await total.get({ fresh: true }), 6);

  const atLoss: unknown[] = [];
  bob.client.addEventListener(
    "spaceaccesslost",
    () => atLoss.push(shown(total), shown(byAssignee)),
  );
  await alice.client.revokeSpaceAccess(projects[0], bob.did);
  await world.project([1]);
  await bob.client.synced();
  assertEquals(atLoss, [5, [{ value: "bob", count: 5 }, { value: "carol", count: 4 }]]);
  const values = states.map((state) => shown({ state }));
  assertEquals(values.filter((value, i) => value !== values[i - 1]), ["loading", 6, 7, 6, 5, 6]);
});

Deno.test("a per-user collection has only the viewer's items in each space", async () => {
  await using world = await tracker({ projects: 2, issues: 0 });
  const { alice, bob, projects, org } = world;
  for (const [i, { client }] of [alice, bob, bob].entries()) {
    await client.collection(projects[i % 2], "pins", { scope: "user" }).add({ i });
  }
  const pins = bob.client.collection({ under: org }, "pins", { scope: "user" });
  assertEquals((await pins.query({ orderBy: "i" }).get()).items.map(({ value }) => value), [{
    i: 1,
  }, { i: 2 }]);
  assertEquals(await pins.count().get(), 2);
});
