import { assertEquals } from "@std/assert";
import * as z from "zod";
import { versioned } from "../../mod.ts";
import { idOf, withItems } from "../queries/support.ts";
import { follow, shownBy } from "./support.ts";

const Task = versioned({
  version: 2,
  schema: z.object({ team: z.string(), status: z.string() }),
  migrate: {
    2: ({ team, done }: { team: string; done: boolean }) => ({
      team,
      status: done ? "done" : "open",
    }),
  },
  keeps: ["team"],
});

const old = (i: number) => ({ team: i < 3 ? "few" : "many", done: i % 3 === 0 });
const current = (i: number) => ({
  team: old(i).team,
  status: old(i).done ? "done" : "open",
  $schemaVersion: 2,
});

async function withTasks(...given: Parameters<typeof withItems>) {
  const world = await withItems(...given);
  const [tasks, bobs] = [world.alice, world.bob].map(({ client }) =>
    client.collection(world.space, "items", { schema: Task })
  );
  return Object.assign(world, { tasks, bobs });
}

Deno.test("a count is the same at every moment of a migration", async () => {
  await using world = await withTasks(300, old);
  const shown = [
    world.bobs.count({ by: "status" }),
    world.bobs.count({ where: { status: "done" } }),
  ].map(follow);
  await world.idle();
  for (const count of [1, 100, 300]) await world.hers.send(world.setting(count, current));
  await world.idle();
  assertEquals(shown.map((it) => it()), [["loading", "done:100 open:200"], ["loading", "100"]]);
});

Deno.test("a pending write to an older item shows at once", async () => {
  await using world = await withTasks(3, old);
  const [count, task] = [world.tasks.count({ by: "status" }), world.tasks.cell(idOf(1))];
  const shown = follow(count);
  await Promise.all([count.get(), task.get()]);
  await task.key("status").set("done");
  await world.idle();
  assertEquals(shown(), ["loading", "done:1 open:2", "done:2 open:1?", "done:2 open:1"]);
});

Deno.test("a count that needs too many older items fails until they are migrated", async () => {
  await using world = await withTasks(600, old, { limits: { queryBytes: 2_000 } });
  const { bobs } = world;
  const shown = follow(bobs.count({ by: "status" }));
  assertEquals(await bobs.count({ where: { team: "many" } }).get(), 597);
  assertEquals(await bobs.count({ where: { team: "few", status: "open" } }).get(), 2);
  for (const count of [300, 590]) await world.hers.send(world.setting(count, current));
  await world.idle();
  assertEquals(shown(), ["loading", "unmigrated", "done:200 open:400"]);
});

Deno.test("a count is outdated while an item is newer than its schema", async () => {
  await using world = await withTasks(3, current);
  const count = world.bobs.count();
  follow(count);
  await count.get();
  await world.hers.send(world.setting(1, () => ({ $schemaVersion: 3 })));
  assertEquals(shownBy(count.state), "outdated");
  await world.hers.send(world.setting(1, () => undefined));
  assertEquals(shownBy(count.state), "2");
});
