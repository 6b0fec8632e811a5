// What a write costs must not grow with the writes before it. These tests count work, not time.
import { assert, assertEquals, assertLess } from "@std/assert";
import * as z from "zod";
import { Draft } from "../../protocol/json/draft.ts";
import { Plan } from "../../protocol/query/plan.ts";
import { record, shown } from "../support/observe.ts";
import { World } from "../support/world.ts";
import { board, ranksOf } from "./board.ts";

const COUNT = 2_000;

Deno.test("each offline add with a query open looks at one item, on the host and in the worker", async () => {
  await using world = await board();
  const { bob, his: { tasks, piece } } = world;
  const query = tasks.query({ orderBy: "rank", limit: 3 });
  [query, piece.outputs.ranks].forEach((live) => live.subscribe(() => {}));
  await world.idle();
  await bob.link.unplug();
  const { keyOf } = Plan.prototype;
  let looks = 0;
  Plan.prototype.keyOf = function (...args) {
    looks++;
    return keyOf.apply(this, args);
  };
  try {
    for (let i = 1; i <= COUNT; i++) {
      tasks.add({ rank: -i });
      await (i % 10 === 0 ? world.idle() : undefined);
    }
  } finally {
    Plan.prototype.keyOf = keyOf;
  }
  assertEquals(looks, 2 * COUNT);
  assertEquals(
    [ranksOf(query), shown(piece.outputs.ranks)],
    Array(2).fill([-COUNT, 1 - COUNT, 2 - COUNT]),
  );
});

for (const schema of [undefined, z.record(z.string(), z.number())]) {
  Deno.test(`new keys in a watched object copy it only now and then, ${schema ? "with" : "without"} a schema`, async () => {
    await using world = await World.shared();
    const map = world.alice.client.cell<Record<string, number>>(world.space, "map", { schema });
    await map.set({});
    await world.alice.link.unplug();
    const states = record(map);
    for (let i = 0; i < COUNT; i++) {
      map.key(`k${i}`).set(i);
      await world.idle();
    }
    assertEquals(states.length, COUNT + 1);
    assertLess(
      states.filter((state) => "value" in Object.getOwnPropertyDescriptor(state, "value")!).length,
      300,
    );
    // Each state still has the value of its own moment, whenever that is read.
    for (const i of [COUNT, 300, 1_999, 1_000]) {
      const value = shown({ state: states[i] }) as object;
      assert(Object.isFrozen(value) && value === shown({ state: states[i] }));
      assertEquals(Object.values(value), [...Array(i).keys()]);
    }
  });
}

Deno.test("a large object that comes to break its schema is failed at once", async () => {
  await using world = await World.shared();
  const { alice: { client }, space } = world;
  const plain = client.cell<Record<string, unknown>>(space, "map");
  await plain.set(Object.fromEntries(Array.from({ length: 300 }, (_, i) => [`k${i}`, i])));
  const states = record(client.cell(space, "map", { schema: z.record(z.string(), z.number()) }));
  for (const value of [1, 2, 3, "text"]) await plain.key("new").set(value);
  assertEquals(states.slice(-3).map(({ status }) => status), ["ready", "ready", "failed"]);
});

Deno.test("a listener that reads a large object hears a long loop of awaits when it is over", async () => {
  await using world = await World.shared();
  const map = world.alice.client.cell<Record<string, number>>(world.space, "map");
  await map.set({});
  await world.alice.link.unplug();
  const sizes: number[] = [];
  map.subscribe((state) => sizes.push(Object.keys(shown({ state }) as object).length));
  for (let i = 0; i < COUNT; i++) {
    map.key(`k${i}`).set(i);
    await undefined;
  }
  await world.idle();
  assertEquals(sizes.at(-1), COUNT);
  assertLess(sizes.length, 300);
});

Deno.test("an update of one key does not take a snapshot of its whole document", async () => {
  await using world = await World.shared();
  const schema = z.record(z.string(), z.number());
  const map = world.alice.client.cell(world.space, "map", { schema });
  await map.set(Object.fromEntries(Array.from({ length: 500 }, (_, i) => [`old${i}`, i])));
  await map.get();
  const original = Object.getOwnPropertyDescriptor(Draft.prototype, "value")!;
  let snapshots = 0;
  Object.defineProperty(Draft.prototype, "value", {
    get() {
      const value = original.get!.call(this);
      if (value?.old0 === 0) snapshots++;
      return value;
    },
  });
  try {
    const updates = Array.from({ length: 200 }, (_, i) => map.key(`k${i}`).update(() => i));
    assertEquals(await Promise.all(updates), [...Array(200).keys()]);
  } finally {
    Object.defineProperty(Draft.prototype, "value", original);
  }
  assertLess(snapshots, 20);
});
