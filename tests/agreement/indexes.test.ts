import { assertEquals } from "@std/assert";
import * as fc from "fast-check";
import type { Cell, RuntimeClient } from "../../mod.ts";
import { anchorAt, findItem } from "../../protocol/transaction/item_anchor.ts";
import { record, shown, track } from "../support/observe.ts";
import { seeded } from "../support/property.ts";
import { World } from "../support/world.ts";
import { board } from "./board.ts";

// deno-lint-ignore no-explicit-any
type Edit = (list: Cell<any[]>, client: RuntimeClient) => Promise<unknown>;

/** Alice's edit lands first, and Bob makes his on the list as it was before hers. */
async function race(start: unknown[], hers: Edit, his: Edit) {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  const [first, second] = [alice, bob].map(({ client }) => client.cell<unknown[]>(space, "list"));
  await first.set(start);
  await second.get();
  await bob.link.unplug();
  await hers(first, alice.client);
  const fate = track(his(second, bob.client));
  await bob.link.plugIn();
  assertEquals(shown(second), await first.get({ fresh: true }));
  return [shown(second), fate.error ? `${fate.error.code} ${fate.error.outcome}` : fate.status];
}

const remove = (index: number): Edit => (list) => list.key(index).delete();
const finish = (index: number): Edit => (list) => list.key(index).key("done").set(true);
const GONE = "absent rejected";
const [a, b, c] = ["a", "b", "c"].map((text) => ({ text, done: false }));

const CASES: Record<string, [unknown[], Edit, Edit, unknown[], string?]> = {
  "both delete the first": [["a", "b", "c"], remove(0), remove(0), ["b", "c"], GONE],
  "a delete after an earlier item has gone": [["a", "b", "c"], remove(0), remove(1), ["c"]],
  "an edit after an earlier item has gone": [[a, b, c], remove(0), finish(1), [
    { ...b, done: true },
    c,
  ]],
  "an edit of an item that has gone": [[a, b, c], remove(1), finish(1), [a, c], GONE],
  "an edit after a sort": [
    [a, b, c],
    (list) => list.update((all) => all!.toReversed()),
    finish(0),
    [c, b, { ...a, done: true }],
  ],
  "an edit of the last item, which was replaced": [
    [a],
    (list) => list.set([c]),
    finish(0),
    [c],
    GONE,
  ],
  "an edit of an item that was renamed in place": [
    [a, b],
    (list) => list.key(0).key("text").set("z"),
    finish(0),
    [{ text: "z", done: true }, b],
  ],
  "an edit of an item with an id, which moved and changed": [
    [{ id: 1 }, { id: 2 }],
    (list) => list.set([{ id: 2, text: "new" }]),
    finish(1),
    [{ id: 2, text: "new", done: true }],
  ],
  "two votes for one option": [
    [0, 1],
    (list) => list.key(0).increment(),
    (list) => list.key(0).increment(),
    [2, 1],
  ],
  "both delete the first of two with the same text": [
    [a, b, { ...a, done: true }],
    remove(0),
    remove(0),
    [b, { ...a, done: true }],
    GONE,
  ],
  "an edit of a blank row that was filled in, while another is still blank": [
    [{ text: "" }, b, { text: "" }],
    (list) => list.key(0).key("text").set("z"),
    finish(0),
    [{ text: "z", done: true }, b, { text: "" }],
  ],
  "a vote, when another option has come to have the count that it had": [
    [{ votes: 1 }, { votes: 0 }],
    (list) => list.set([{ votes: 2 }, { votes: 1 }]),
    (list) => list.key(0).key("votes").increment(),
    [{ votes: 3 }, { votes: 1 }],
  ],
  "a vote after an option was put in front": [
    [10, 20],
    (list) => list.set([5, 10, 20]),
    (list) => list.key(1).increment(),
    [5, 10, 21],
  ],
  "two appends through the index past the end": [
    ["a"],
    (list) => list.key(1).set("hers"),
    (list) => list.key(1).set("his"),
    ["a", "hers", "his"],
  ],
  "a delete where the writer saw nothing": [[], (list) => list.push("hers"), remove(0), ["hers"]],
  "a swap beside a push": [
    [a, b],
    (list) => list.push(c),
    (list, client) =>
      client.transact(list.space, (tx) => {
        const [first, second] = [0, 1].map((i) => tx.cell("list").key(i));
        const [x, y] = [first.get(), second.get()];
        first.set(y);
        second.set(x);
      }),
    [b, a, c],
  ],
  "two moves on one board": [
    ["", "", ""],
    (list) => list.key(0).set("x"),
    (list) => list.key(1).set("o"),
    ["x", "o", ""],
  ],
  "an update": [[a, b], remove(0), (list) => list.key(1).update((row) => ({ ...row, n: 1 })), [{
    ...b,
    n: 1,
  }]],
  "a transaction that reads the item and writes it": [
    [a, b],
    remove(0),
    (list, client) =>
      client.transact(list.space, (tx) => {
        const done = tx.cell<typeof a[]>("list").key(1).key("done");
        done.set(!done.get());
      }),
    [{ ...b, done: true }],
  ],
  "a transaction that deletes the first twice": [
    ["a", "b", "c"],
    (list) => list.update((all) => ["new", ...all!]),
    (list, client) =>
      client.transact(list.space, (tx) => [0, 0].forEach((i) => tx.cell("list").key(i).delete())),
    ["new", "c"],
  ],
  "a transaction that reads the array, and so chooses its own index": [
    ["a", "b", "c"],
    remove(0),
    (list, client) =>
      client.transact(list.space, (tx) => {
        if (tx.cell<string[]>("list").get()!.length > 0) tx.cell("list").key(0).delete();
      }),
    ["c"],
  ],
};

for (const [name, [start, hers, his, end, fate = "resolved"]] of Object.entries(CASES)) {
  Deno.test(`an index means the item that its writer saw: ${name}`, async () => {
    assertEquals(await race(start, hers, his), [end, fate]);
  });
}

const SHOWN: Record<string, [Edit, Edit, unknown[][]]> = {
  "an edit stays on its item": [remove(0), finish(1), [
    [a, { ...b, done: true }],
    [{ ...b, done: true }],
  ]],
  "an update that appends stays behind a push": [
    (list) => list.push("hers"),
    (list) => Promise.all([list.push(1), list.update((all) => [...all!, 2])]),
    [[a, b, 1], [a, b, 1, 2], [a, b, "hers", 1, 2]],
  ],
};

for (const [name, [hers, his, expected]] of Object.entries(SHOWN)) {
  Deno.test(`while a write that has conflicted waits to run again, ${name}`, async () => {
    await using world = await World.shared("WRITE");
    const [first, second] = [world.alice, world.bob].map(({ client }) =>
      client.cell<unknown[]>(world.space, "list")
    );
    await first.set([a, b]);
    await second.get();
    const states = record(second);
    world.bob.link.wire.up.hold();
    const done = his(second, world.bob.client);
    await hers(first, world.alice.client);
    await world.idle();
    await world.bob.link.wire.up.release();
    await done;
    const allowed = [[a, b], ...expected].map((list) => JSON.stringify(list));
    const seen = states.map((state) => JSON.stringify(shown({ state })));
    assertEquals([seen.filter((list) => !allowed.includes(list)), seen.at(-1)], [
      [],
      allowed.at(-1),
    ]);
  });
}

Deno.test("a handler's index means the item that its first run saw", async () => {
  await using world = await board();
  const { bob, hers, his } = world;
  await hers.state.key("log").set(["a", "b", "c", "d"]);
  await Promise.all([his.state.get(), his.piece.outputs.ranks.get()]);
  await bob.link.unplug();
  const fates = [2, 0].map((index) => track(his.piece.handlers.remove(index)));
  await hers.piece.handlers.remove(0);
  await bob.link.plugIn();
  assertEquals([shown(his.state.key("log")), fates.map(({ error }) => error?.code)], [["b", "d"], [
    undefined,
    "absent",
  ]]);
});

Deno.test("after any inserts, removals and moves of distinct items, an anchor finds its own or none", () => {
  const names = fc.uniqueArray(fc.integer({ min: 0, max: 9 }), { minLength: 1 });
  fc.assert(
    fc.property(names, names, fc.nat(), fc.boolean(), (before, after, pick, hasIds) => {
      const itemOf = (n: number) => hasIds ? { id: n } : { text: `${n}`, n };
      const [seen, index] = [before.map(itemOf), pick % before.length];
      const anchor = anchorAt(seen as never, index, (i) => seen[i] as never);
      const expected = after.indexOf(before[index]);
      assertEquals(findItem(anchor, after.map(itemOf) as never, "delete") ?? -1, expected);
      // Without an id, an item that was replaced where it stood can't be told from one that was edited.
      const found = findItem(anchor, after.map(itemOf) as never, "edit") ?? -1;
      assertEquals(found, expected < 0 && !hasIds && found === index ? index : expected);
    }),
    seeded(2_000),
  );
});

type Board = Awaited<ReturnType<typeof board>>;

const BEFORE_LOADING: Record<string, [(world: Board) => Promise<unknown>[], string[]]> = {
  "two handlers that each delete the first": [
    ({ his }) => [0, 0].map((index) => his.piece.handlers.remove(index)),
    ["c"],
  ],
  "a handler that deletes what another appends": [
    ({ his: { piece: { handlers } } }) => [handlers.note("d"), handlers.remove(3)],
    ["a", "b", "c"],
  ],
  "a transaction behind a handler": [
    ({ his, bob, space }) => [
      his.piece.handlers.remove(0),
      bob.client.transact(space, (tx) => {
        const state = tx.cell<{ n: number; log: string[] }>("root");
        state.key("n").get();
        state.key("log").key(0).delete();
      }),
    ],
    ["c"],
  ],
};

for (const [name, [call, end]] of Object.entries(BEFORE_LOADING)) {
  Deno.test(`before the array has loaded, an index counts the earlier writes: ${name}`, async () => {
    await using world = await board({ tasks: 0 });
    const log = world.hers.state.key("log");
    await log.set(["a", "b", "c"]);
    await Promise.all(call(world));
    assertEquals(await log.get({ fresh: true }), end);
  });
}

Deno.test("a served handler's write is rejected unless its index still has the item that its caller saw", async () => {
  await using world = await board({ served: true });
  const { bob, hers, his } = world;
  for (const entry of "abcd") await hers.piece.handlers.note(entry);
  await Promise.all([his.state.get(), his.piece.outputs.ranks.get(), his.piece.handlers.remove(3)]);
  await bob.link.unplug();
  const fates = [2, 0].map((index) => track(his.piece.handlers.remove(index)));
  await hers.piece.handlers.remove(0);
  await bob.link.plugIn();
  assertEquals(shown(his.state.key("log")), ["b", "c"]);
  assertEquals(fates.map(({ error }) => `${error?.code} ${error?.outcome}`), [GONE, GONE]);
});
