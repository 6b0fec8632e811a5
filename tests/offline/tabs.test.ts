import { assertEquals } from "@std/assert";
import { record, shown } from "../support/observe.ts";
import { laptop } from "./laptop.ts";

async function twoTabs() {
  const world = await laptop();
  await world.alice.client.cell(world.space, "log").set([]);
  const tabs = [world.bob, await world.openTab()];
  const logs = tabs.map(({ client }) => client.cell<string[]>(world.space, "log"));
  const states = logs.map(record);
  await world.idle();
  /** Each value that a tab has shown, without repeats. */
  const history = (tab: number) =>
    states[tab].flatMap((state) => state.status === "ready" ? state.value.join("") : [])
      .filter((text, i, all) => text !== all[i - 1]);
  return Object.assign(world, { tabs, logs, history });
}

Deno.test("offline tabs show each other's writes, which land once and in the order made", async () => {
  await using world = await twoTabs();
  const { tabs, logs } = world;
  for (const { link } of tabs) await link.unplug();
  for (const [i, text] of ["a", "b", "c"].entries()) {
    logs[i % 2].push(text);
    await world.idle();
  }
  assertEquals(logs.map(shown), [["a", "b", "c"], ["a", "b", "c"]]);
  tabs[0].link.blocked = false;
  await tabs[1].link.plugIn();
  assertEquals([await world.stored("log"), world.outbox()], [["a", "b", "c"], []]);
  for (const tab of [0, 1]) assertEquals(world.history(tab), ["", "a", "ab", "abc"]);
});

Deno.test("a tab's write whose answer is lost does not show twice in another", async () => {
  await using world = await twoTabs();
  const { tabs, logs } = world;
  tabs[0].link.wire.down.hold();
  logs[0].push("a");
  await world.idle();
  await tabs[1].link.unplug();
  await world.clock.advance(100);
  assertEquals([world.outbox().length, world.history(1)], [1, ["", "a"]]);
});

Deno.test("an open tab delivers the writes of one that is closed", async () => {
  await using world = await twoTabs();
  const { tabs, logs } = world;
  await tabs[0].link.unplug();
  logs[0].push("a");
  await world.idle();
  await world.kill(tabs[0]);
  await world.clock.advance(1_000);
  assertEquals([await world.stored("log"), world.history(1)], [["a"], ["", "a"]]);
});

Deno.test("a frozen tab's writes hold up another's only briefly, and land when it thaws", async () => {
  await using world = await twoTabs();
  const { tabs, logs } = world;
  await tabs[0].link.unplug();
  logs[0].push("a");
  await world.idle();
  tabs[0].tab!.pipe.hold();
  logs[1].push("b");
  await world.clock.advance(3_000);
  assertEquals(await world.stored("log"), ["b"]);
  await tabs[0].tab!.pipe.release();
  await tabs[0].link.plugIn();
  assertEquals([await world.stored("log"), shown(logs[1])], [["b", "a"], ["b", "a"]]);
  assertEquals(tabs[1].client.device.state.otherWrites, 0);
});
