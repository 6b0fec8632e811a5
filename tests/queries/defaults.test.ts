import { assert, assertEquals, assertThrows } from "@std/assert";
import * as z from "zod";
import { ValidationError } from "../../mod.ts";
import { planOf } from "../../protocol/query/schema_plan.ts";
import { parse } from "../../protocol/schema/parse.ts";
import { withGenerated } from "../../protocol/schema/stored_defaults.ts";
import { collection, computed, handler, pattern } from "../../runner/builder/mod.ts";
import { World } from "../support/world.ts";

const id = z.string().default(() => crypto.randomUUID());
const Stamped = z.object({
  id,
  at: z.number().default(Date.now),
  day: z.string().default(() => new Date().toISOString().slice(0, 10)),
  n: z.number().default(0),
});
const isStamped = (value: unknown) => ["id", "at", "day"].every((key) => key in (value as object));

Deno.test("a query can't name a field that its schema changes", () => {
  const fields = [
    z.number().catch(0),
    z.coerce.number(),
    z.string().trim().optional(),
    z.string().transform(Number),
  ];
  for (const a of fields) {
    const schema = z.object({ a, b: z.number().prefault(2) });
    assertThrows(() => planOf({ where: { a: 1 } }, schema), ValidationError, '"a"');
    assertThrows(() => planOf({ orderBy: "a" }, schema), ValidationError, '"a"');
    assert(planOf({ where: { b: 2 } }, schema).keyOf("x", {}));
  }
});

for (const [kind, Item] of [["plain", Stamped], ["refined", Stamped.refine(() => true)]] as const) {
  Deno.test(`each kind of write stores the generated defaults of a ${kind} object`, async () => {
    await using world = new World();
    const { client } = await world.join("alice");
    const space = await client.createSpace();
    const schema = z.object({
      one: Item.prefault({}),
      list: z.array(Item).default([]),
      short: z.array(Item).max(5).default([]),
      byName: z.record(z.string(), Item).default({}),
    });
    const bare = {} as never;
    const item = await client.collection(space, "c", { schema }).add({ list: [{}] });
    const cell = client.collection(space, "c", { schema }).cell(item);
    await cell.key("list").push(bare);
    await cell.key("short").push(bare);
    await cell.key("byName").key("set").set(bare);
    await cell.key("byName").key("implied").key("n").set(1);
    await cell.key("list").update((list) => [...list!, bare]);
    await cell.key("one").key("id").delete();
    const stored = await client.collection<z.output<typeof schema>>(space, "c").cell(item).get();
    const { one, list, short, byName } = stored!;
    const all = [one, ...list, ...short, ...Object.values(byName)];
    assertEquals(all.map(isStamped), Array(7).fill(true));
    assertEquals(new Set(all.map(({ id }) => id)).size, 7);
    assertEquals((await cell.get())!.list[1].id, list[1].id);
  });

  Deno.test(`a ${kind} object shows no generated default until a write stores one`, async () => {
    await using world = new World();
    const { client } = await world.join("alice");
    const space = await client.createSpace();
    const plain = client.collection(space, "c").cell("old");
    const cell = client.collection(space, "c", { schema: Item }).cell("old");
    await plain.set({});
    assertEquals<unknown>(await cell.get(), { n: 0 });
    await cell.key("n").increment();
    assert(isStamped(await plain.get()));
    assertEquals(await cell.get(), await plain.get());
  });
}

Deno.test("what a transform derives from the time is shown, and is not stored", () => {
  const schema = z.object({ id, due: z.number() })
    .transform((item) => ({ ...item, isLate: item.due < Date.now() }));
  const stored = Object.freeze({ due: Date.now() + 86_400_000 });
  assertEquals(parse(schema, stored, []), { ...stored, isLate: false });
  assertEquals(Object.keys(withGenerated(schema, stored)!), ["due", "id"]);
});

const Board = pattern(
  { name: "board", state: Stamped, user: Stamped, session: Stamped },
  (state, { user, session }) => {
    const schema = z.object({ done: z.boolean().default(false) });
    const tasks = collection("tasks", { of: "space", schema });
    return {
      open: computed(() => tasks.query({ where: { done: false } })?.items.length),
      states: computed(() => [state.get(), user.get(), session.get()]),
      touch: handler(() => [user, session].forEach((own) => own.key("n").increment())),
    };
  },
);

for (const where of ["on the client", "served"]) {
  Deno.test(`a pattern's queries and state agree with their defaults, ${where}`, async () => {
    await using world = new World();
    if (where === "served") world.serve([Board]);
    else world.patterns = [Board];
    const { client } = await world.join("alice");
    const { space, outputs, handlers } = await client.createPiece(
      await client.createSpace(),
      Board,
    );
    await client.collection(space, "tasks").cell("old").set({});
    assertEquals(await outputs.open.get({ fresh: true }), 1);
    const stamped = async () => (await outputs.states.get({ fresh: true }))!.map(isStamped);
    assertEquals(await stamped(), [true, false, false]);
    await handlers.touch();
    assertEquals(await stamped(), [true, true, true]);
  });
}
