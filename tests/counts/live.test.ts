import { assert, assertEquals, assertRejects, assertThrows } from "@std/assert";
import * as z from "zod";
import { type Counts, LimitError, ValidationError } from "../../mod.ts";
import type { Json } from "../../protocol/json/json.ts";
import { idOf, withItems } from "../queries/support.ts";
import { follow, shownBy, textOf } from "./support.ts";

const Issue = z.object({
  status: z.enum(["open", "done"]).default("open"),
  labels: z.array(z.string()).optional(),
  rank: z.number().optional(),
});

/** Every third issue is done, and the others have no status. */
async function tracker(count = 6, options?: Parameters<typeof withItems>[2]) {
  const world = await withItems(
    count,
    (i) => ({ rank: i, ...i % 3 === 0 && { status: "done" } }),
    options,
  );
  const [issues, bobs] = [world.alice, world.bob].map(({ client }) =>
    client.collection(world.space, "items", { schema: Issue })
  );
  return Object.assign(world, { issues, bobs });
}

for (const size of [6, 600]) {
  Deno.test(`a count of ${size} items follows commits, with no read of an index and no item sent`, async () => {
    await using world = await tracker(size);
    const { issues, bobs, bob } = world;
    const [open, done] = [size * 2 / 3, size / 3];
    const counts = [bobs.count({ where: { status: "open" } }), bobs.count({ by: "status" })];
    const [ofOpen, byStatus] = counts.map(follow);
    await world.idle();
    let scans = 0;
    world.onCall("scanIndex", () => scans++);
    await issues.cell(idOf(1)).key("status").set("done");
    await issues.add({});
    await issues.cell(idOf(0)).delete();
    await issues.cell(idOf(3)).set({ status: "open" });
    await world.idle();
    assertEquals(ofOpen(), ["loading", ...[open, open - 1, open, open + 1].map(String)]);
    assertEquals(byStatus().at(-1), `done:${done - 1} open:${open + 1}`);
    assertEquals([scans, bob.link.receivedText.includes("rank")], [0, false]);
    bob.link.clearRecord();
    await issues.cell(idOf(2)).key("rank").set(-1);
    await world.idle();
    assertEquals(bob.link.count("watch/change"), 0);
  });
}

Deno.test("by tells values of different types apart, and counts an array's distinct members", async () => {
  const values = [
    1,
    "1",
    null,
    "null",
    true,
    ["b", "b", 1],
    [],
    { a: 1 },
    [["a"]],
    "__proto__",
    "",
  ];
  await using world = await withItems(12, (i): Json => i < values.length ? { v: values[i] } : {});
  const counts = await world.bob.client.collection(world.space, "items").count({ by: "v" }).get();
  assertEquals(counts.map(({ value, count }) => [value, count]), [
    [null, 2],
    [true, 1],
    [1, 2],
    ["", 1],
    ["1", 1],
    ["__proto__", 1],
    ["b", 1],
    ["null", 1],
  ]);
});

Deno.test("a count is typed from its schema, and a bad one is refused", async () => {
  await using world = await tracker();
  const { bobs } = world;
  const byStatus: Counts<"open" | "done"> = await bobs.count({ by: "status" }).get();
  const byLabel: Counts<string | null> = await bobs.count({ by: "labels" }).get();
  const total: number = await bobs.count().get();
  assertEquals([byStatus, byLabel, total].map(textOf), ["done:2 open:4", "null:6", "6"]);
  // @ts-expect-error: there is no such field
  bobs.count({ by: "state" });
  // @ts-expect-error: a count has no limit
  assertThrows(() => bobs.count({ limit: 1 }), ValidationError, "limit");
  // @ts-expect-error: a missing variable
  assertThrows(() => bobs.count({ by: undefined }), ValidationError, "by must be");
  const schema = z.object({ name: z.string().trim() });
  const trimmed = world.bob.client.collection(world.space, "items", { schema });
  assertThrows(() => trimmed.count({ by: "name" }), ValidationError, "the schema changes");
  const Nested = z.object({
    tags: z.array(z.string().trim()),
    at: z.object({ floors: z.array(z.number()).default([0]) }).default({ floors: [1] }),
  });
  const nested = world.bob.client.collection(world.space, "items", { schema: Nested });
  assertThrows(() => nested.count({ by: "tags" }), ValidationError, "the schema changes");
  // @ts-expect-error: an object has no value to count by
  assertThrows(() => nested.count({ by: "at" }), ValidationError, "to count by");
  assertEquals(await nested.count({ by: "$.at.floors" }).get(), [{ value: 1, count: 6 }]);
});

Deno.test("own writes show at once where the former value is known, and only ever once", async () => {
  await using world = await tracker();
  const { issues } = world;
  const count = issues.count({ by: "status" });
  const shown = follow(count);
  issues.query({ where: { rank: { lt: 2 } } }).subscribe(() => {});
  await world.idle();
  assertEquals(shown(), ["loading", "done:2 open:4"]);
  const check = async (write: Promise<unknown>, atOnce: string, atLast: string) => {
    assertEquals(shownBy(count.state), atOnce);
    await write.catch(() => {});
    await world.idle();
    assertEquals(shown(), [atOnce, atLast]);
  };
  await check(issues.add({}), "done:2 open:5?", "done:2 open:5");
  await check(issues.cell(idOf(1)).key("status").set("done"), "done:3 open:4?", "done:3 open:4");
  await check(issues.cell(idOf(0)).delete(), "done:2 open:4?", "done:2 open:4");
  // This item is not loaded, so the write may replace one that is counted already.
  await check(issues.cell(idOf(5)).set({ status: "open" }), "done:2 open:4?", "done:2 open:4");
});

Deno.test("a write that fails leaves the count", async () => {
  await using world = await tracker();
  const shown = follow(world.bobs.count());
  await world.idle();
  await assertRejects(() => world.bobs.add({}));
  await world.idle();
  assertEquals(shown(), ["loading", "6", "7?", "6"]);
});

Deno.test("a write whose answer was lost is counted once after the reconnect", async () => {
  await using world = await tracker(600);
  const { alice, issues } = world;
  const shown = follow(issues.count());
  await world.idle();
  world.onCall("write", () => alice.link.wire.mute());
  const added = issues.add({});
  await world.idle();
  world.faults.intercept = undefined;
  assertEquals(await world.bobs.count().get(), 601);
  await alice.link.unplug();
  await alice.link.plugIn();
  await added;
  assertEquals(shown(), ["loading", "600", "601?", "601"]);
});

Deno.test("a revoke takes a count away, and a grant brings it back", async () => {
  await using world = await tracker();
  const { alice, bob, space } = world;
  const shown = follow(world.bobs.count());
  await world.idle();
  await alice.client.revokeSpaceAccess(space, bob.did);
  await world.issues.add({});
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  await world.idle();
  assertEquals(shown().filter((text) => text !== "loading"), ["6", "denied", "7"]);
});

Deno.test("each principal counts their own personal collection", async () => {
  await using world = await tracker();
  const [hers, his] = [world.alice, world.bob].map(({ client }) =>
    client.collection(world.space, "drafts", { scope: "user" })
  );
  const shown = [hers, his].map((drafts) => follow(drafts.count()));
  await Promise.all([hers.add(1), hers.add(2), his.add(3)]);
  await world.idle();
  assertEquals(shown.map((it) => it().at(-1)), ["2", "1"]);
});

Deno.test("a count with too many values fails, and is asked for again once they are fewer", async () => {
  await using world = await withItems(1, () => ({ tags: ["a"] }));
  const items = world.alice.client.collection(world.space, "items");
  const count = items.count({ by: "tags" });
  const shown = follow(count);
  await count.get();
  const tagged = (length: number) => ({ tags: Array.from({ length }, (_, i) => i) });
  await world.hers.send(world.setting(1, () => tagged(10_001)));
  assertEquals(shown().at(-1), "countGroups");
  await assertRejects(() => count.get(), LimitError, '"tags"');
  await world.hers.send(world.setting(1, () => tagged(10_000)));
  assertEquals((await count.get()).length, 10_000);
});

Deno.test("a count's values are charged to the memory for queries, until it closes", async () => {
  await using world = await tracker(200, { limits: { queryMemory: 40_000 } });
  const { total } = world.server!.context.views.memory;
  const before = total.bytes;
  const error = await assertRejects(() => world.bobs.count({ by: "rank" }).get(), LimitError);
  assertEquals([error.code, total.bytes], ["queryMemory", before]);
  await world.bobs.count({ by: "status" }).get();
  assert(total.bytes > before);
});
