import { assert, assertEquals, assertLess, assertRejects, assertThrows } from "@std/assert";
import { AuthorizationError, LimitError } from "../../mod.ts";
import { Plan } from "../../protocol/query/plan.ts";
import { record, shown, track } from "../support/observe.ts";
import { board, isPending, ranksOf } from "./board.ts";

Deno.test("more() lengthens one live list, with no gap, no double and no loading", async () => {
  await using world = await board({ tasks: 8 });
  const { hers, his } = world;
  const list = his.tasks.query({ orderBy: "rank", limit: 3 });
  await list.get();
  const states = record(list);
  await Promise.all([list.more(), list.more()]);
  assertEquals(ranksOf(list), [0, 10, 20, 30, 40, 50]);
  await Promise.all([hers.tasks.add({ rank: 5 }), list.more(), hers.tasks.cell("t4").delete()]);
  await world.idle();
  assertEquals([ranksOf(list), (await list.get()).next], [
    [0, 5, 10, 20, 30, 50, 60, 70],
    undefined,
  ]);
  const { state } = list;
  await list.more();
  assert(list.state === state && states.at(-1) === state);
  assertEquals(new Set(states.map(({ status }) => status)), new Set(["ready"]));
});

Deno.test("more() brings only the new items, keeps one query open, and passes a page's limit", async () => {
  await using world = await board({ tasks: 1_300 });
  const { bob, his } = world;
  const before = world.server!.stats.watches;
  const list = his.tasks.query({ orderBy: "rank", limit: 600 });
  await list.get();
  await list.more();
  bob.link.clearRecord();
  await list.more();
  await world.idle();
  assertEquals([(await list.get()).items.length, world.server!.stats.watches - before], [1_300, 1]);
  assertEquals(bob.link.receivedText.match(/"rank"/g)!.length, 100);
});

Deno.test("the items that a list had before more() stay the same objects", async () => {
  await using world = await board({ tasks: 700 });
  const list = world.his.tasks.query({ orderBy: "rank", limit: 100 });
  for (let i = 0; i < 4; i++) await list.more();
  const before = (await list.get()).items;
  await list.more();
  const { items } = await list.get();
  assertEquals(ranksOf(list), Array.from({ length: 600 }, (_, i) => 10 * i));
  assert(before.every((item, i) => item === items[i]));
});

Deno.test("a list says when it can grow no further", () => {
  let plan = new Plan({ limit: 900 });
  for (let i = 0; i < 11; i++) plan = plan.longer(900);
  assertEquals(plan.limit, 10_000);
  assertEquals(assertThrows(() => plan.longer(900), LimitError).code, "listLength");
});

Deno.test("offline, more() waits, and the list stays and shows new writes", async () => {
  await using world = await board();
  const { bob, his } = world;
  const list = his.tasks.query({ orderBy: "rank", limit: 2 });
  record(list);
  await list.get();
  await bob.link.unplug();
  const more = track(list.more());
  his.tasks.add({ rank: 5 });
  await world.idle();
  assertEquals([ranksOf(list), more.status], [[0, 5], "waiting"]);
  await bob.link.plugIn();
  assertEquals([ranksOf(list), more.status], [[0, 5, 10, 20], "resolved"]);
});

Deno.test("a more() that fails leaves the list as it was, and a revoke ends it", async () => {
  await using world = await board({ options: { limits: { queryBytes: 80 } } });
  const { alice, bob, space, his } = world;
  const list = his.tasks.query({ orderBy: "rank", limit: 2 });
  record(list);
  assertEquals((await assertRejects(() => list.more(), LimitError)).code, "queryBytes");
  assertEquals(ranksOf(list), [0, 10]);
  await alice.client.revokeSpaceAccess(space, bob.did);
  await assertRejects(() => list.more(), AuthorizationError);
});

Deno.test("a query with a higher limit shows the shorter one's items until its own come", async () => {
  await using world = await board();
  const first = (limit: number) => world.his.tasks.query({ orderBy: "rank", limit });
  await first(2).get();
  const longer = first(4);
  assertEquals([ranksOf(longer), isPending(longer)], [[0, 10], true]);
  assertEquals([(await longer.get()).items.length, isPending(longer)], [4, false]);
});

for (const how of ["in the worker", "served", "served to a client without the pattern"]) {
  Deno.test(`a pattern's more() lengthens the list for its viewer alone, ${how}`, async () => {
    await using world = await board({
      tasks: 8,
      served: how !== "in the worker",
      bobHasPattern: !how.includes("without"),
    });
    const { hers, his: { piece: { outputs, handlers } } } = world;
    await Promise.all([outputs.ranks.get(), hers.piece.outputs.ranks.get()]);
    const states = record(outputs.ranks);
    await handlers.more();
    assertEquals(await outputs.ranks.get({ fresh: true }), [0, 10, 20, 30, 40, 50]);
    assertEquals(await hers.piece.outputs.ranks.get({ fresh: true }), [0, 10, 20]);
    await handlers.more();
    await world.idle();
    assertEquals(Object.keys((await outputs.page.get())!), ["items"]);
    assertEquals([...new Set(states.map((state) => (shown({ state }) as number[]).length))], [
      3,
      6,
      8,
    ]);
  });
}

Deno.test("a reader can call a pattern's more()", async () => {
  await using world = await board({ tasks: 8 });
  const { alice, bob, space, his: { piece: { outputs, handlers } } } = world;
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  record(outputs.ranks);
  await handlers.more();
  assertLess(3, (await outputs.ranks.get())!.length);
});
