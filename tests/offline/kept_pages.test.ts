import { assertEquals } from "@std/assert";
import { record } from "../support/observe.ts";
import type { Person } from "../support/world.ts";
import { keptLaptop, values } from "./kept_laptop.ts";

type Task = { title: string; done: boolean };

/** Bob's tab shows the open tasks, which are "Paint" and "Sand". */
async function withTasks() {
  const world = await keptLaptop();
  const tasksOf = ({ client }: Person) => client.collection<Task>(world.space, "tasks");
  for (const title of ["Paint", "Sand"]) {
    await tasksOf(world.alice).cell(title).set({ title, done: false });
  }
  const open = async (tab: Person) => {
    const list = tasksOf(tab).query({ where: { done: false } });
    record(list);
    await world.idle();
    return values(list).map(({ title }) => title);
  };
  await open(world.bob);
  await world.bob.client.persisted();
  const afterRestart = async () => {
    await world.quit(world.bob);
    return await open(await world.offline());
  };
  return Object.assign(world, {
    his: tasksOf(world.bob),
    hers: tasksOf(world.alice),
    afterRestart,
  });
}

Deno.test("a kept page does not get back an item that left it while its tab edited it offline", async () => {
  await using world = await withTasks();
  await world.bob.link.unplug();
  const edit = world.his.cell("Sand").key("title").set("Sand well");
  const addition = world.his.cell("Wax").set({ title: "Wax", done: false });
  await world.hers.cell("Sand").key("done").set(true);
  await world.bob.link.plugIn();
  await Promise.all([edit, addition]);
  assertEquals(await world.afterRestart(), ["Paint", "Wax"]);
});

Deno.test("a long page that was kept starts with the items of a later, shorter one", async () => {
  await using world = await withTasks();
  const titlesIn = async ({ client }: Person, limit: number) => {
    const list = client.collection<Task>(world.space, "tasks").query({ orderBy: "title", limit });
    record(list);
    await world.idle();
    return values(list).map(({ title }) => title);
  };
  assertEquals(await titlesIn(world.bob, 4), ["Paint", "Sand"]);
  await world.quit(world.bob);
  await world.hers.cell("Mask").set({ title: "Mask", done: false });
  const tab = await world.online();
  assertEquals(await titlesIn(tab, 1), ["Mask"]);
  await world.quit(tab);
  assertEquals(await titlesIn(await world.offline(), 4), ["Mask", "Paint", "Sand"]);
});

Deno.test("a kept page has what arrived after more() had made its list longer", async () => {
  await using world = await withTasks();
  await world.hers.cell("Wax").set({ title: "Wax", done: false });
  const query = { orderBy: "title", limit: 2 } as const;
  const list = world.his.query(query);
  record(list);
  await list.more();
  await world.hers.cell("Mask").set({ title: "Mask", done: false });
  await world.idle();
  await world.quit(world.bob);

  const { client } = await world.offline();
  const kept = client.collection<Task>(world.space, "tasks").query(query);
  record(kept);
  await world.idle();
  assertEquals(values(kept).map(({ title }) => title), ["Mask", "Paint"]);
  await kept.more();
  assertEquals(values(kept).map(({ title }) => title), ["Mask", "Paint", "Sand", "Wax"]);
});
