import { assert, assertEquals, assertRejects, assertThrows } from "@std/assert";
import * as z from "zod";
import { type Cell, type Schema, ValidationError, versioned } from "../../mod.ts";
import { record, shown, track } from "../support/observe.ts";
import { World } from "../support/world.ts";
import { atV2, Board, BoardV1, fields, MIGRATED, NEWER, OLD, toV2 } from "./boards.ts";

type Value = z.infer<typeof fields>;

/** Alice has the document without a schema, and Bob through `schema`. */
async function holding<T = Value>(stored: unknown, schema = Board as Schema as Schema<T>) {
  const world = await World.shared("WRITE");
  const raw = world.alice.client.cell(world.space, "board");
  if (stored !== undefined) await raw.set(stored);
  const board = world.bob.client.cell(world.space, "board", { schema });
  return Object.assign(world, { raw, board, stored: () => raw.get({ fresh: true }) });
}

const codeOf = async (call: () => Promise<unknown>) =>
  (await assertRejects(call, ValidationError)).code;

Deno.test("a part of an older document shows migrated, stays live, and reading stores nothing", async () => {
  await using world = await holding(OLD);
  const first = world.board.key("cards").key(0).key("text");
  record(first);
  assertEquals([await world.board.get(), shown(first), await world.stored()], [MIGRATED, "b", OLD]);
  await world.alice.client.cell(world.space, "board", { schema: BoardV1 }).key("notes").push("c");
  await world.idle();
  assertEquals(shown(first), "c");
});

Deno.test("each kind of write migrates an older document, and changes a current one alike", async () => {
  const [b, a] = MIGRATED.cards;
  const cases: [(board: Cell<Value>) => Promise<unknown>, object][] = [
    [(board) => board.set({ cents: 1, cards: [] }), { cents: 1, cards: [] }],
    [(board) => board.key("title").set("T"), { ...MIGRATED, title: "T" }],
    [(board) => board.key("cents").delete(), { cards: [b, a] }],
    [(board) => board.key("cents").increment(5), { ...MIGRATED, cents: 205 }],
    [(board) => board.key("cards").push(b), { ...MIGRATED, cards: [b, a, b] }],
    [(board) => board.key("cards").key(0).delete(), { ...MIGRATED, cards: [a] }],
    [(board) => board.key("cents").update((cents) => cents! * 2), { ...MIGRATED, cents: 400 }],
    [(board) => board.update((old) => ({ title: "T", ...old! })), { ...MIGRATED, title: "T" }],
  ];
  await using world = await holding(undefined);
  for (const [write, expected] of cases) {
    for (const before of [OLD, atV2(MIGRATED)]) {
      await world.raw.delete();
      await world.raw.set(before);
      await world.board.get({ fresh: true });
      await write(world.board);
      assertEquals(await world.stored(), atV2(expected));
    }
  }
});

Deno.test("a strict schema and a record neither see the version nor trip over it", async () => {
  for (const schema of [z.strictObject({ n: z.number() }), z.record(z.string(), z.number())]) {
    const migrate = { 2: () => ({ n: 1 }) };
    await using world = await holding(OLD, versioned({ version: 2, schema, migrate }));
    const { board, bob, space } = world;
    await board.key("n").increment();
    await board.key("n").increment();
    assertEquals([await board.get(), await board.update((old) => old!)], [{ n: 3 }, { n: 3 }]);
    assertEquals(await codeOf(() => board.key("$schemaVersion" as "n").set(9)), "schema");
    assertEquals(await bob.client.cell(space, "board").get(), atV2({ n: 3 }));
  }
});

Deno.test("a transaction reads migrated documents and its own writes, and states each version", async () => {
  await using world = await holding(OLD);
  const { bob: { client }, space } = world;
  const seen = await client.transact(space, (tx) => {
    const [board, item] = [
      tx.cell("board", { schema: Board }),
      tx.item("boards", "x", { schema: Board }),
    ];
    item.set(board.get()!);
    item.key("cents").increment();
    board.key("cents").increment(2);
    board.key("cents").increment(3);
    return [board.get(), item.get()];
  });
  const expected = [205, 201].map((cents) => ({ ...MIGRATED, cents }));
  const id = await client.collection(space, "boards", { schema: Board }).add({});
  const items = client.collection(space, "boards");
  assertEquals(seen, expected);
  assertEquals(
    [await world.stored(), await items.cell("x").get(), await items.cell(id).get()],
    [...expected, { cents: 0, cards: [] }].map(atV2),
  );
});

Deno.test("a newer document is outdated for reads and writes, through a plain schema too", async () => {
  for (const schema of [Board, fields]) {
    await using world = await holding(NEWER, schema);
    const { board, bob, space } = world;
    const calls = [
      () => board.get(),
      () => board.key("cents").get(),
      () => board.key("cents").increment(),
      () => board.set(MIGRATED),
      () => board.update((old) => old!),
      () => bob.client.transact(space, (tx) => tx.cell("board", { schema }).key("title").get()),
    ];
    for (const call of calls) assertEquals(await codeOf(call), "outdated");
    assertEquals(shown(board), "failed");
    assertEquals(await world.stored(), NEWER);
    await board.delete();
    assertEquals(shown(board), "absent");
  }
});

Deno.test("a migration that fails or does not fit leaves the document, which can be repaired", async () => {
  await using world = await holding({ euros: 1 });
  const { board, raw } = world;
  assertEquals(await codeOf(() => board.get()), "migration");
  assertEquals(await codeOf(() => board.key("title").set("T")), "migration");
  await raw.set({ euros: 1, notes: [7] });
  assertEquals(await codeOf(() => board.get({ fresh: true })), "schema");
  assertEquals(await codeOf(() => board.key("title").set("T")), "schema");
  assertEquals(await world.stored(), { euros: 1, notes: [7] });
  await board.key("cards").set([]);
  assertEquals(await world.stored(), atV2({ cents: 100, cards: [] }));
});

Deno.test("offline writes keep their order and their items when an old client wrote meanwhile", async () => {
  for (const before of [OLD, undefined]) {
    await using world = await holding(before);
    const { board, raw, bob } = world;
    record(board);
    await world.idle();
    await bob.link.unplug();
    const writes = [
      before && board.key("cards").key(0).key("votes").increment(),
      board.key("cents").increment(1),
      board.key("cents").update((cents) => cents! * 2),
      board.key("cents").increment(3),
    ];
    assertEquals(shown(board.key("cents")), before ? 405 : 5);
    await raw.set({ euros: 3, notes: ["a", "b", "c"] });
    await bob.link.plugIn();
    await world.clock.advance(60_000);
    await Promise.all(writes);
    const cards = ["c", "b", "a"].map((text) => ({ text, votes: before && text === "b" ? 1 : 0 }));
    assertEquals(await world.stored(), atV2({ cents: 605, cards }));
  }
});

Deno.test("a write behind a migration that fails does the migration itself", async () => {
  await using world = await holding(OLD);
  const { board, raw, bob } = world;
  record(board);
  await world.idle();
  await bob.link.unplug();
  const vote = track(board.key("cards").key(0).key("votes").increment());
  const payment = track(board.key("cents").increment());
  await raw.set({ euros: 3, notes: [] });
  const states = record(board.key("cents"));
  await bob.link.plugIn();
  await world.clock.advance(60_000);
  assertEquals([vote.error.code, payment.status], ["absent", "resolved"]);
  assertEquals(await world.stored(), atV2({ cents: 301, cards: [] }));
  // The old form must never be read as if it were the new one.
  assert(states.every((state) => state.status === "ready" && state.value! >= 200));
});

Deno.test("a write to a current document checks only its part, and does not conflict", async () => {
  let checks = 0;
  const counted = z.number().refine(() => ++checks > 0);
  const schema = z.object({ counts: z.record(z.string(), counted) });
  const counts = Object.fromEntries(Array.from({ length: 1000 }, (_, i) => [`k${i}`, i]));
  const Counts = versioned({ version: 2, schema, migrate: { 2: (old) => old } });
  await using world = await holding(atV2({ counts }), Counts);
  const { board, bob, space } = world;
  await board.key("counts").key("k1").increment();
  checks = 0;
  for (let i = 0; i < 10; i++) await board.key("counts").key("k1").increment();
  assert(checks > 0 && checks < 100, `${checks} checks`);

  let runs = 0;
  await bob.link.unplug();
  const write = bob.client.transact(space, (tx) => {
    runs++;
    tx.cell("board", { schema: Counts }).key("counts").key("k1").increment();
  });
  await world.alice.client.cell(space, "board", { schema: Counts }).key("counts").key("k1").set(50);
  await bob.link.plugIn();
  await world.clock.advance(60_000);
  await write;
  assertEquals([runs, (await board.get())!.counts.k1], [1, 51]);
});

Deno.test("a versioned schema is refused for what is not a whole object", async () => {
  const migrate = { 2: toV2 };
  for (const schema of [z.array(z.number()), z.string(), Board]) {
    assertThrows(
      () => versioned({ version: 2, schema, migrate } as never),
      ValidationError,
      "object",
    );
  }
  const nestings = [
    () => z.object({ board: Board as never }).parse({ board: OLD }),
    () => z.array(Board as never).parse([OLD]),
    () => Board["~standard"].validate(OLD),
  ];
  for (const nest of nestings) assertThrows(nest, ValidationError, "whole document");
  const anything = versioned({ version: 2, schema: z.custom<object>(), migrate });
  await using world = await holding(undefined, anything);
  await assertRejects(() => world.board.set([1]), ValidationError, "must be an object");
});

Deno.test("a migration's parameter can be an interface, and generated defaults are stored with it", async () => {
  interface Old {
    euros: number;
  }
  const schema = z.object({ cents: z.number(), id: z.string().default(() => crypto.randomUUID()) });
  const migrate = { 2: ({ euros }: Old) => ({ cents: euros * 100 }) };
  await using world = await holding(OLD, versioned({ version: 2, schema, migrate }));
  await world.board.key("cents").increment();
  const { id } = (await world.board.get())!;
  assertEquals([id.length, await world.stored()], [36, atV2({ cents: 201, id })]);
});

Deno.test("a write is handed back if an old client makes its document anew, and can be repeated", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  const old = alice.client.cell(space, "board", { schema: BoardV1 });
  const board = bob.client.cell(space, "board", { schema: Board });
  await board.set(MIGRATED);
  board.subscribe(() => {});
  await board.get({ fresh: true });
  await bob.link.unplug();
  const write = board.key("cents").increment(5).catch((error) => error);
  await old.delete();
  await old.set({ euros: 7, notes: [] });
  await bob.link.plugIn();
  const { code, outcome, input } = await write;
  assertEquals([code, outcome, input.value], ["unmigrated", "rejected", 5]);
  assertEquals(await old.get({ fresh: true }), { euros: 7, notes: [] });
  await board.key("cents").increment(5);
  assertEquals(await board.get({ fresh: true }), { cents: 705, cards: [] });
});
