import { assert, assertEquals, assertRejects, assertThrows } from "@std/assert";
import * as z from "zod";
import { coreOf } from "../../host/core/core.ts";
import { type CellState, LimitError, type Page, ValidationError, versioned } from "../../mod.ts";
import type { Json } from "../../protocol/json/json.ts";
import { queryName } from "../../protocol/query/query_name.ts";
import { planOf } from "../../protocol/query/schema_plan.ts";
import { collection, computed, handler, pattern } from "../../runner/builder/mod.ts";
import { idOf, withItems } from "../queries/support.ts";
import type { Message } from "../support/network.ts";
import { record } from "../support/observe.ts";

const OldTask = z.object({ team: z.string(), urgency: z.number() });
const Task = versioned({
  version: 2,
  schema: z.object({ team: z.string(), rank: z.number() }),
  migrate: {
    2({ team, urgency }: z.infer<typeof OldTask>) {
      if (urgency === undefined) throw new Error("no urgency");
      return { team, rank: -urgency };
    },
  },
  keeps: ["team"],
});

/** Item `i` has the rank `i`, either way. */
const old = (i: number) => ({ team: i < 3 ? "few" : "many", urgency: -i });
const current = (i: number) => ({ team: old(i).team, rank: i, $schemaVersion: 2 });

type Ranked = Page<{ rank: number }>;
const ranksIn = ({ items }: Ranked) => items.map(({ value }) => value.rank);
const shownBy = (state: CellState<Ranked>) =>
  state.status === "ready"
    ? ranksIn(state.value).join()
    : state.status === "failed"
    ? state.error.code
    : state.status;

async function withTasks(...given: Parameters<typeof withItems>) {
  const world = await withItems(...given);
  const [tasks, bobs] = [world.alice, world.bob].map(({ client }) =>
    client.collection(world.space, "items", { schema: Task })
  );
  const stored = world.alice.client.collection(world.space, "items");
  const store = (i: number, value: Json) => stored.cell(idOf(i)).set(value);
  return Object.assign(world, { tasks, bobs, stored, store });
}

Deno.test("a page is the same at every moment of a migration, and can be continued meanwhile", async () => {
  await using world = await withTasks(300, old);
  const query = { where: { rank: { gte: 5 } }, limit: 3 } as const;
  const lists = [world.tasks, world.bobs].map((tasks) => tasks.query(query));
  const { next } = await lists[0].get();
  await lists[1].get();
  const seen = lists.map(record);
  for (const i of [6, 200, 5, 9, 8, 100, 7]) await world.store(i, current(i));
  assertEquals(ranksIn(await world.bobs.query({ ...query, after: next }).get()), [8, 9, 10]);
  await lists[1].more();
  await world.hers.send(world.setting(300, current));
  await world.idle();
  assertEquals(seen.map((states) => [...new Set(states.map(shownBy))]), [
    ["5,6,7"],
    ["5,6,7", "5,6,7,8,9,10"],
  ]);
});

Deno.test("pending writes to older items, and older items that are added, show at once", async () => {
  await using world = await withTasks(6, (i) => i % 2 ? old(i) : current(i));
  const list = world.tasks.query({ orderBy: "rank", limit: 4 });
  await list.get();
  const writes = [world.tasks.cell(idOf(5)).key("rank").set(-1), world.store(9, old(0.5))];
  assertEquals([shownBy(list.state), list.state], ["-1,0,0.5,1", { ...list.state, pending: true }]);
  await Promise.all(writes);
  assertEquals(ranksIn(await list.get({ fresh: true })), [-1, 0, 0.5, 1]);
});

Deno.test("an item whose migration throws is listed beside the page", async () => {
  await using world = await withTasks(3, (i) => i === 1 ? { team: "few" } : old(i));
  for (const query of [{ orderBy: "rank" }, { where: { team: "few" } }] as const) {
    const page = await world.bobs.query(query).get();
    const invalid = page.invalid!.map(({ id, error }) => [id, error.code]);
    assertEquals([ranksIn(page), invalid], [[0, 2], [[idOf(1), "migration"]]]);
  }
  assertThrows(() => world.bobs.query({ orderBy: "$schemaVersion" as "rank" }), ValidationError);
});

Deno.test("a migration that changes a field in keeps fails", async () => {
  await using world = await withTasks(1, old);
  const migrate = { 2: () => ({ team: "other" }) };
  const schema = versioned({
    version: 2,
    schema: z.object({ team: z.string() }),
    migrate,
    keeps: ["team"],
  });
  const tasks = world.bob.client.collection(world.space, "items", { schema });
  const { items, invalid } = await tasks.query({ where: { team: "few" } }).get();
  assertEquals([items, invalid![0].error.message.includes('changes "team"')], [[], true]);
});

Deno.test("a query of mixed versions goes with a revoke, and catches up after a reconnect", async () => {
  await using world = await withTasks(4, old);
  const { alice, bob, space } = world;
  const list = world.bobs.query({ orderBy: "rank" });
  await list.get();
  const states = record(list);
  await bob.link.unplug();
  await Promise.all([world.store(1, current(1)), world.store(2, current(7))]);
  await bob.link.plugIn();
  await list.get({ fresh: true });
  await alice.client.revokeSpaceAccess(space, bob.did);
  await world.idle();
  await world.store(0, old(9));
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  await world.idle();
  const shown = [...new Set(states.map(shownBy))].filter((one) => one !== "loading");
  assertEquals(shown, ["0,1,2,3", "0,1,3,7", "denied", "1,3,7,9"]);
});

Deno.test("a query is outdated for as long as its collection has a newer item anywhere", async () => {
  await using world = await withTasks(3, old);
  const { client } = world.bob;
  const plain = client.collection(world.space, "items", { schema: OldTask }).query({ limit: 1 });
  const lists = [plain, world.bobs.query({ limit: 1 }), world.bobs.query({ orderBy: "rank" })];
  for (const list of lists) list.subscribe(() => {});
  const after = async (write: Promise<unknown>) => {
    await write;
    await client.synced();
    return lists.map(({ state }) => state.status === "failed" ? state.error.code : "").join();
  };
  assertEquals(await after(world.store(2, current(2))), "outdated,,");
  const absurd = { ...current(7), $schemaVersion: 9_999 };
  assertEquals(await after(world.store(7, absurd)), "outdated,outdated,outdated");
  assertEquals(await after(world.restart()), "outdated,outdated,outdated");
  const found = await world.stored.query({ where: { $schemaVersion: { gt: 2 } } }).get();
  assertEquals(found, { items: [{ id: idOf(7), value: absurd }] });
  const relabel = world.stored.cell(idOf(7)).key("$schemaVersion" as never).set(2 as never);
  assertEquals(await after(relabel), "outdated,,");
  assertEquals(await after(world.stored.cell(idOf(2)).delete()), "outdated,,");
  assertEquals(await after(world.stored.cell(idOf(7)).delete()), ",,");
});

for (const [count, queryBytes] of [[10_004, undefined], [400, 8_000]] as const) {
  Deno.test(`a query that needs too many older items (${count}) says so, and heals`, async () => {
    await using world = await withTasks(count, old, {
      limits: { ...queryBytes && { queryBytes } },
    });
    const list = world.bobs.query({ orderBy: "rank", limit: 2 });
    list.subscribe(() => {});
    await assertRejects(() => list.get(), LimitError, "migrate the collection");
    const few = world.bobs.query({ where: { team: "few" }, orderBy: { rank: "desc" } });
    assertEquals(ranksIn(await few.get()), [2, 1, 0]);
    await world.hers.send(world.setting(3, current));
    assertEquals(shownBy(list.state), "unmigrated");
    await world.hers.send(world.setting(queryBytes ? 300 : 4, current));
    assertEquals(ranksIn(await list.get({ fresh: true })), [0, 1]);
  });
}

Deno.test("a migrated collection sends only the page, and a closed query leaves nothing behind", async () => {
  await using world = await withTasks(300, current);
  const { bob, server } = world;
  bob.link.clearRecord();
  await world.bobs.query({ orderBy: "rank", limit: 2 }).get();
  assertEquals(bob.link.receivedText.match(/"team"/g)!.length, 2);
  assert(server!.context.views.memory.total.bytes > 0);
  await bob.client.close();
  await world.idle();
  assertEquals(server!.context.views.memory.total.bytes, 0);
});

const Board = pattern({ name: "board", state: z.object({}) }, () => {
  const tasks = collection("items", { schema: Task, of: "space" });
  const page = computed(() => tasks.query({ orderBy: "rank", limit: 2 }));
  return {
    ranks: computed(() => page.get()?.items.map(({ value }) => value.rank)),
    more: handler(() => page.get()?.more()),
    claim: handler((rank: number) =>
      tasks.query({ where: { rank } })?.items.length === 0 && !!tasks.add({ team: "new", rank })
    ),
  };
});

for (const served of [false, true]) {
  const where = served ? "served" : "on the client";
  Deno.test(`outputs and handlers find older items as migrated, ${where}`, async () => {
    await using world = await withTasks(5, (i) => i % 2 ? old(i) : current(i));
    if (served) world.serve([Board]);
    else world.patterns = [Board];
    const { client } = await world.join("alice");
    const { outputs: { ranks }, handlers } = await client.createPiece(world.space, Board);
    ranks.subscribe(() => {});
    assertEquals(await ranks.get(), [0, 1]);
    await handlers.more();
    assertEquals(await ranks.get({ fresh: true }), [0, 1, 2, 3]);
    assertEquals(await Promise.all([3, 4, 8, 8].map((rank) => handlers.claim(rank))), [
      false,
      false,
      true,
      false,
    ]);
    const stored = client.collection(world.space, "items");
    await stored.cell("newer").set({ $schemaVersion: 3 });
    await assertRejects(() => handlers.claim(20), ValidationError, "out of date");
    await assertRejects(() => ranks.get({ fresh: true }), ValidationError, "out of date");
    await stored.cell("newer").delete();
    assertEquals(await ranks.get({ fresh: true }), [0, 1, 2, 3]);
  });
}

for (const [what, item] of [["an older", old(9)], ["a newer", { $schemaVersion: 3 }]] as const) {
  Deno.test(`a commit that read a page conflicts with ${what} item of its own batch`, async () => {
    await using world = await withTasks(2, old);
    const { hers } = world;
    const name = queryName(":item:items/", planOf({ where: { rank: 9 } }, Task));
    const [{ version }] = await hers.send({ type: "watch", watches: [[10, 1, name]] });
    const reading = () => hers.commit(":note", "free", { reads: [[name, version]] });
    const errorsOf = async (...commits: Message[]) =>
      (await hers.send(...commits)).filter(({ n }) => n).map(({ error }) => error?.name);
    assertEquals(await errorsOf(reading()), [undefined]);
    const adding = hers.commit("", null, { writes: [[":item:items/x", [["set", [], item]]]] });
    assertEquals(await errorsOf(adding, reading()), [undefined, "ConflictError"]);
  });
}

Deno.test("a change to an open query leaves its other items alone", async () => {
  await using world = await withTasks(200, old);
  const list = world.bobs.query({ orderBy: "rank", limit: 2 });
  list.subscribe(() => {});
  await list.get();
  const name = queryName(":item:items/", planOf({ orderBy: "rank", limit: 2 }, Task));
  const items = () => coreOf(world.bob.client).mirror.peek(world.space, name)!.view.peek(["items"]);
  const after = async (i: number, value: Json) => {
    await world.store(i, value);
    await world.idle();
    return shownBy(list.state);
  };
  assertEquals(await after(7, old(-1)), "-1,0");
  const copied = items();
  assertEquals([await after(8, current(-2)), await after(7, old(7))], ["-2,-1", "-2,0"]);
  assert(items() === copied, "the window was copied");
});

Deno.test("one query that is read through two schemas has the order of each", async () => {
  await using world = await withTasks(3, old);
  const schema = versioned({
    version: 2,
    schema: z.object({ rank: z.number() }),
    migrate: { 2: ({ urgency }: z.infer<typeof OldTask>) => ({ rank: urgency + 10 }) },
  });
  const lists = [world.bobs, world.bob.client.collection(world.space, "items", { schema })]
    .map((tasks) => tasks.query({ orderBy: "rank" }));
  for (const list of lists) await list.get();
  const write = world.bob.client.collection(world.space, "items").cell("x").set(old(5));
  assertEquals(lists.map(({ state }) => shownBy(state)), ["0,1,2,5", "5,8,9,10"]);
  await assertRejects(() => write);
});
