import { assert, assertEquals, assertRejects, assertThrows } from "@std/assert";
import * as z from "zod";
import {
  AuthorizationError,
  type CellState,
  LimitError,
  type Page,
  StoreError,
  ValidationError,
} from "../../mod.ts";
import { collection } from "../../runner/builder/mod.ts";
import { diskFull, failing } from "../support/faulty_store.ts";
import { probed } from "../support/probe.ts";
import { RawClient } from "../support/raw_client.ts";
import { World } from "../support/world.ts";
import { ENTRIES } from "../queries/support.ts";

const Task = z.object({
  rank: z.number(),
  note: z.string().optional(),
  done: z.boolean().default(false),
});
type Task = z.output<typeof Task>;

const ranksOf = (state: CellState<Page<Task>>) =>
  state.status === "ready" ? state.value.items.map(({ value }) => value.rank) : state.status;

/** Tasks with the ranks 0, 10, 20 and so on, of which Bob watches the first three. */
async function board(count = 300, options?: Parameters<typeof World.shared>[1]) {
  const world = await World.shared("WRITE", options);
  const [hers, his] = [world.alice, world.bob].map(({ client }) =>
    client.collection(world.space, "tasks", { schema: Task })
  );
  await Promise.all(
    Array.from(
      { length: count },
      (_, i) => hers.cell(`t${i}`).set({ rank: 10 * i, note: `note ${i}.`, done: false }),
    ),
  );
  const top = his.query({ where: { done: false }, orderBy: "rank", limit: 3 });
  const seen: unknown[] = [];
  top.subscribe((state) => `${seen.at(-1)}` === `${ranksOf(state)}` || seen.push(ranksOf(state)));
  await top.get();
  return Object.assign(world, { hers, his, top, seen });
}

Deno.test("only the window is synced, and a write outside it sends nothing", async () => {
  await using world = await board();
  assertEquals(world.bob.link.receivedText.match(/note \d+/g), ["note 0", "note 1", "note 2"]);
  world.bob.link.clearRecord();
  await world.hers.cell("t9").key("note").set("elsewhere");
  await world.idle();
  assertEquals(world.bob.link.received, []);
  await world.hers.cell("t1").key("done").set(true);
  await world.idle();
  assertEquals(world.seen, ["loading", [0, 10, 20], [0, 20, 30]]);
});

Deno.test("one's own writes show at once, and never step back or double", async () => {
  await using world = await board();
  const added = world.his.add({ rank: 5 });
  assertEquals([ranksOf(world.top.state), (world.top.state as { pending: boolean }).pending], [[
    0,
    5,
    10,
  ], true]);
  const id = await added;
  assertEquals((await world.top.get()).items[1], { id, value: { rank: 5, done: false } });
  await world.his.cell("t0").delete();
  assertEquals(world.seen.slice(2), [[0, 5, 10], [5, 10], [5, 10, 20]]);
  await world.alice.client.grantSpaceAccess(world.space, world.bob.did, "READ");
  await assertRejects(() => world.his.add({ rank: 1, done: false }), AuthorizationError);
  assertEquals(world.seen.slice(5), [[1, 5, 10], [5, 10, 20]]);
});

Deno.test("a revoke denies a query before anything later reaches it, and a regrant brings it back", async () => {
  await using world = await board();
  const { alice: { client }, bob, space } = world;
  await Promise.all([
    client.revokeSpaceAccess(space, bob.did),
    world.hers.add({ rank: 1, note: "marker", done: false }),
  ]);
  await assertRejects(() => world.top.get({ fresh: true }), AuthorizationError);
  assert(!bob.link.receivedText.includes("marker"));
  await client.grantSpaceAccess(space, bob.did, "READ");
  await world.idle();
  assertEquals(world.seen.slice(2), ["denied", [0, 1, 10]]);
});

Deno.test("a reconnect brings only what differs, after a restart too", async () => {
  await using world = await board();
  const notesSent = () => world.bob.link.receivedText.match(/note \d+/g);
  world.bob.link.clearRecord();
  await world.restart();
  assertEquals([notesSent(), world.bob.link.count("watch/change")], [null, 0]);
  await world.bob.link.unplug();
  await world.hers.cell("t1").delete();
  await world.bob.link.plugIn();
  assertEquals([notesSent(), world.seen.at(-1)], [["note 3"], [0, 20, 30]]);
});

Deno.test("a query of a per-user collection sees only its principal's own", async () => {
  await using world = await World.shared("OWNER");
  const [hers, his] = [world.alice, world.bob].map(({ client }) =>
    client.collection(world.space, "drafts", { scope: "user" })
  );
  await Promise.all([hers.add("her secret"), his.add("his own")]);
  assertEquals((await his.query().get()).items.map(({ value }) => value), ["his own"]);
  assertEquals((await world.bob.client.collection(world.space, "drafts").query().get()).items, []);
  const raw = await RawClient.inSpace(world, "bob", world.space);
  for (
    const name of [
      `key:${world.alice.did} user:item:drafts/`,
      `${world.alice.did} user:item:drafts/`,
    ]
  ) {
    const [answer] = await raw.send({
      type: "watch",
      watches: [[2, 1, `view:${JSON.stringify(["query", name, {}])}`]],
    });
    assertEquals(answer.type, "watch/refused");
  }
});

Deno.test("a query that can't be served is refused with what to change", async () => {
  await using world = await board(10_500, { limits: { queryBytes: 2_000 } });
  const { his } = world;
  await assertRejects(
    () => his.query({ where: { rank: { lt: 0 } }, orderBy: "note" }).get(),
    LimitError,
    'order it by "rank"',
  );
  await assertRejects(() => his.query({ limit: 500 }).get(), LimitError, "lower its limit");
  assertThrows(
    () => his.query({ where: { rank: { in: [...Array(101).keys()] } } }),
    LimitError,
    "shorten",
  );
  assertThrows(() => his.query({ where: { note: undefined } }), ValidationError, "got undefined");
  // @ts-expect-error: a task has no such field
  his.query({ where: { rnak: 1 } });
  // @ts-expect-error: a rank is a number
  assertThrows(() => his.query({ where: { rank: { gt: "1" } } }), ValidationError, "never");
});

Deno.test("a query whose index does not fit on the disk fails, and works when it is asked again", async () => {
  await using world = await board();
  const last = () => world.his.query({ orderBy: { rank: "desc" }, limit: 1 }).get();
  world.faults.intercept = failing("write", diskFull);
  await assertRejects(last, StoreError, "could not write");
  assertEquals(ranksOf(world.top.state), [0, 10, 20]);
  world.faults.intercept = undefined;
  assertEquals((await last()).items[0].id, "t299");
});

Deno.test("queries that were only read once don't keep their indexes in use", async () => {
  await using world = await board();
  const plain = world.bob.client.collection(world.space, "tasks");
  for (let i = 0; i < 40; i++) {
    assertEquals((await plain.query({ orderBy: `f${i}`, limit: 1 }).get()).items[0].id, "t0");
  }
});

Deno.test("a page is pending while only one's own write says that there is a next", async () => {
  await using world = await board(3);
  const added = world.his.add({ rank: 99, done: false });
  const shown = () => {
    const { value, pending } = world.top.state as { value: Page<Task>; pending: boolean };
    return [!!value.next, pending];
  };
  assertEquals(shown(), [true, true]);
  await added;
  assertEquals(shown(), [true, false]);
});

Deno.test("an order and an equality that share an index each hear of a new item", async () => {
  const shapes = [{ orderBy: "rank" }, { where: { rank: 5 } }] as const;
  for (const queries of [shapes, shapes.toReversed()]) {
    await using world = await board(0);
    const open = queries.map((query) => world.his.query(query));
    for (const query of open) query.subscribe(() => {});
    await world.idle();
    await world.hers.add({ rank: 5 });
    await world.idle();
    assertEquals(open.map(({ state }) => ranksOf(state)), [[5], [5]]);
  }
});

Deno.test("an unused index makes way, and deleting a space leaves no entry", async () => {
  await using world = await board();
  const raw = await RawClient.inSpace(world, "bob", world.space);
  const watch = (i: number) =>
    raw.send({
      type: "watch",
      watches: [[i, 1, `view:${JSON.stringify(["query", ":item:tasks/", { orderBy: `f${i}` }])}`]],
    });
  for (let i = 2; i < 17; i++) assertEquals((await watch(i))[0].type, "watch/document");
  await raw.send({ type: "unwatch", watches: [2] });
  assertEquals((await watch(17))[0].type, "watch/document");
  const entries = () => world.db.prepare(`SELECT count(*) AS n FROM ${ENTRIES}`).get()!.n;
  assertEquals(
    entries(),
    17 * 300 + 1,
    "sixteen indexes, that by id, and the note that the space has some",
  );
  const catalog = world.server!.context.cache.find(world.space)!.documents
    .get("!indexes :item:tasks/")!.text;
  assertEquals(["f2", "f3", "rank"].map((field) => catalog.includes(`"${field}"`)), [
    false,
    true,
    true,
  ]);
  await world.alice.client.deleteSpace(world.space);
  await world.clock.advance(1_000);
  assertEquals(entries(), 0);
});

Deno.test("a query stays right after its index has made way, and has it built again", async () => {
  await using world = await board();
  const queries = Array.from(
    { length: 20 },
    (_, i) =>
      world.bob.client.collection<Task>(world.space, "tasks")
        .query({ orderBy: { rank: "asc", [`g${i}`]: "asc" }, limit: 2 }),
  );
  for (const query of queries) {
    query.subscribe(() => {});
    await query.get();
  }
  const shown = () => new Set(queries.map(({ state }) => `${ranksOf(state)}`));
  await world.hers.add({ rank: 5 });
  await world.idle();
  assertEquals(shown(), new Set(["0,5"]));
  await Promise.all(["t0", "t1", "t2"].map((id) => world.hers.cell(id).delete()));
  await world.idle();
  assertEquals([shown(), ranksOf(world.top.state)], [new Set(["5,30"]), [5, 30, 40]]);
});

Deno.test("a member who has every index building must share them", async () => {
  await using world = await board();
  const open = ({ client }: typeof world.bob, field: string, length: number) =>
    Array.from({ length }, (_, i) => {
      const query = client.collection(world.space, "tasks").query({ orderBy: field + i });
      query.subscribe(() => {});
      return query;
    });
  const asked = [open(world.bob, "b", 20), open(world.alice, "a", 10)];
  await world.idle();
  const fates = asked.map((queries) =>
    ["ready", "indexes"].map((fate) =>
      queries.filter(({ state }) => ("error" in state ? state.error.code : state.status) === fate)
        .length
    )
  );
  assertEquals(fates, [[8, 12], [8, 2]]);
  assertEquals(world.log.filter(({ event }) => event === "store.failed"), []);
});

for (const served of [false, true]) {
  Deno.test(`a handler's query is a condition of its commit, ${served ? "served" : "on clients"}`, async () => {
    const seats = () => collection<{ row: number }>("seats");
    await using world = await probed({
      served,
      compute: () => seats().query()?.items.map(({ value }) => value.row),
      handle: (_, row) =>
        seats().query({ where: { row } })?.items.length === 0 && !!seats().add({ row }),
    });
    const won = await Promise.all(
      [world.hers, world.his, world.hers].map(({ handlers }) => handlers.run(7)),
    );
    assertEquals([won.filter(Boolean).length, await world.his.outputs.value.get({ fresh: true })], [
      1,
      [7],
    ]);
    const direct = world.bob.client.collection(world.space, "root:seats").add({ row: 7 });
    assertEquals(await direct.then(() => "added", ({ code }) => code), served ? "served" : "added");
  });
}

Deno.test("a client's open queries share a budget, and closing one frees its part", async () => {
  await using world = await board(300, { limits: { openQueryBytes: 3_000 } });
  const raw = await RawClient.inSpace(world, "bob", world.space);
  const watch = async (id: number, limit: number) => {
    const [{ type, error }] = await raw.send({
      type: "watch",
      watches: [[id, 1, `view:${JSON.stringify(["query", ":item:tasks/", { limit }])}`]],
    });
    return error?.code ?? type;
  };
  assertEquals([await watch(2, 50), await watch(3, 51)], ["watch/document", "openQueryBytes"]);
  await raw.send({ type: "unwatch", watches: [2] });
  assertEquals(await watch(4, 51), "watch/document");
  await world.hers.cell("t0").key("note").set("x".repeat(1_500));
  await world.idle();
  assertEquals(raw.link.received.at(-1)!.error.code, "openQueryBytes");
});

Deno.test("paging on and on leaves few queries open", async () => {
  await using world = await board();
  const before = world.server!.stats.watches;
  for (let after: string | undefined, i = 0; i < 100; i++) {
    after = (await world.his.query({ limit: 2, after }).get()).next;
  }
  await world.idle();
  // The host keeps three, and the worker those that were let go last.
  assertEquals(world.server!.stats.watches - before, 3 + 32);
});

Deno.test("an edit of an item that is known to be absent says so, through a schema too", async () => {
  await using world = await board();
  const codeOf = async (write: () => Promise<unknown>) =>
    (await assertRejects(write, ValidationError)).code;
  const gone = world.his.cell("gone");
  const edit = () => gone.key("note").set("too late");
  // The first waits for the item to load, and the second has it.
  assertEquals(await codeOf(edit), "absent");
  await gone.get();
  assertEquals(await codeOf(edit), "absent");
  assertEquals(await codeOf(() => gone.set({} as Task)), "schema");
  assertEquals(await codeOf(() => world.his.cell("t1").key("note").set(1 as never)), "schema");
});

Deno.test("an edit that lands after its item was deleted brings no fragment back", async () => {
  await using world = await board();
  await world.his.cell("t1").get();
  world.bob.link.wire.up.hold();
  const edit = world.his.cell("t1").key("note").set("too late");
  await world.hers.cell("t1").delete();
  await world.idle();
  world.bob.link.wire.up.release();
  assertEquals((await assertRejects(() => edit, ValidationError)).code, "absent");
  assertEquals([world.seen.slice(2), await world.hers.cell("t1").get({ fresh: true })], [[[
    0,
    20,
    30,
  ]], undefined]);
});
