import { assert, assertEquals } from "@std/assert";
import * as z from "zod";
import { collection, computed, handler, pattern } from "../../runner/builder/mod.ts";
import { record, shown, track } from "../support/observe.ts";
import type { Person } from "../support/world.ts";
import { keptLaptop, values } from "./kept_laptop.ts";

Deno.test("a restart without the network shows cells and queries as stale, and takes edits", async () => {
  await using world = await keptLaptop();
  const { alice, bob, space } = world;
  await alice.client.collection(space, "todos").add({ n: 1 });
  await bob.client.cell(space, "note").get();
  const page = await bob.client.collection(space, "todos").query().get();
  await world.quit(bob);

  const tab = await world.offline();
  const note = tab.client.cell<string>(space, "note");
  assertEquals(await tab.client.collection(space, "todos").query().get(), page);
  await note.get();
  assertEquals(note.state, { status: "ready", value: "hello", stale: true, pending: false });
  const edit = note.update((text) => `${text}!`);
  assertEquals(shown(note), "hello!");
  await tab.link.plugIn();
  await edit;
  assertEquals(await world.stored("note"), "hello!");
});

Deno.test("a reconnect after a restart fetches only what differs", async () => {
  await using world = await keptLaptop();
  const { alice, bob, space } = world;
  const todos = alice.client.collection<string>(space, "todos");
  for (const id of ["a", "b"]) await todos.cell(id).set(`old ${id}`);
  await bob.client.cell(space, "note").get();
  await bob.client.collection(space, "todos").query().get();
  await world.quit(bob);
  await todos.cell("b").set("new b");

  world.laptop.latency = () => 5;
  const opening = world.online({
    connected({ client }) {
      record(client.cell(space, "note"));
      record(client.collection(space, "todos").query());
    },
  });
  await world.clock.advance(1_000);
  const { client, link } = await opening;
  assertEquals(values(client.collection(space, "todos").query()), ["old a", "new b"]);
  assertEquals(
    ['"value":"hello"', "old a", "new b"].map((text) => link.receivedText.includes(text)),
    [
      false,
      false,
      true,
    ],
  );
});

Deno.test("a disk that hangs neither holds up the server's documents nor overrides them", async () => {
  await using world = await keptLaptop();
  const { alice, bob, space } = world;
  await bob.client.cell(space, "note").get();
  await world.quit(bob);
  await alice.client.cell(space, "note").set("newer");
  const tab = await world.online();
  tab.tab!.pipe.hold();
  const states = record(tab.client.cell(space, "note"));
  await world.clock.advance(300);
  assertEquals(shown(tab.client.cell(space, "note")), "newer");
  await tab.tab!.pipe.release();
  assertEquals(states.map((state) => shown({ state })), ["loading", "newer"]);
});

const Counter = pattern(
  { name: "counter", state: z.object({ n: z.number().default(2) }) },
  (state) => ({
    double: computed(() => state.key("n").get() * 2),
    bump: handler(() => state.key("n").set(state.key("n").get() + 1)),
  }),
);

for (const isServed of [false, true]) {
  Deno.test(`outputs, levels and spaces show offline, and calls are made (served: ${isServed})`, async () => {
    await using world = await keptLaptop([Counter], isServed);
    const { alice, bob, space } = world;
    await alice.client.createPiece(space, Counter, { id: "root" });
    const watch = ({ client }: Person) => {
      const all = [
        client.piece<typeof Counter>(space).outputs.double,
        client.spaceAccess(space),
        client.spaceMembers(space),
        client.spaces(),
      ];
      for (const live of all) live.subscribe(() => {});
      return () => all.map(({ state }) => JSON.stringify(state).replace(/,"stale":\w+/, ""));
    };
    const before = watch(bob);
    await world.idle();
    const known = before();
    assertEquals([space, "WRITE", alice.did].map((text) => known.join().includes(text)), [
      true,
      true,
      true,
    ]);
    await world.quit(bob);

    const tab = await world.offline();
    const after = watch(tab);
    await world.idle();
    assertEquals([after(), tab.storage.client.serving], [known, isServed]);
    const piece = tab.client.piece<typeof Counter>(space);
    const call = piece.handlers.bump();
    await world.idle();
    assertEquals(shown(piece.outputs.double), 6);
    await tab.link.plugIn();
    await call;
    assertEquals(await world.stored("root"), { n: 3 });
  });
}

Deno.test("an output and a query are loading again once the time away is up", async () => {
  await using world = await keptLaptop([Counter]);
  const { bob, space, clock } = world;
  const { outputs } = await bob.client.createPiece(space, Counter, { id: "root" });
  const todos = bob.client.collection(space, "todos");
  await todos.add("first");
  const query = todos.query();
  for (const live of [outputs.double, query]) live.subscribe(() => {});
  await world.idle();
  await bob.link.unplug();
  assertEquals([shown(outputs.double), values(query)], [4, ["first"]]);
  clock.skew += 8 * 86_400_000;
  await clock.advance(60_000);
  assertEquals([shown(outputs.double), shown(query)], ["loading", "loading"]);
  await bob.link.plugIn();
  assertEquals([shown(outputs.double), values(query)], [4, ["first"]]);
});

Deno.test("an output that only the server derives is kept, and a session's document is not", async () => {
  await using world = await keptLaptop([Counter], true);
  const { alice, bob, space } = world;
  await alice.client.createPiece(space, Counter, { id: "root" });
  await world.kill(bob);
  world.patterns = [];
  const first = await world.online();
  await first.client.piece(space, "root").outputs.double.get();
  await first.client.cell(space, "draft", { scope: "session" }).set("fleeting");
  await world.quit(first);
  assert(!world.laptop.text.includes("fleeting"));
  assertEquals(await (await world.offline()).client.piece(space, "root").outputs.double.get(), 4);
});

Deno.test("acknowledged blind writes reach kept documents and queries that are not open", async () => {
  await using world = await keptLaptop();
  const { alice, bob, space } = world;
  await alice.client.cell(space, "log").set(["a"]);
  await alice.client.collection(space, "todos").cell("a").set("first");
  await bob.client.cell(space, "log").get();
  await bob.client.collection(space, "todos").query().get();
  await world.quit(bob);
  const writer = await world.online();
  await writer.client.transact(space, (tx) => {
    tx.cell<string[]>("log").push("b");
    tx.item("todos", "b").set("second");
  });
  assertEquals(writer.storage.find(space)!.find(":log"), undefined);
  await world.quit(writer);

  const tab = await world.offline();
  const [log, todos] = [
    tab.client.cell(space, "log"),
    tab.client.collection(space, "todos").query(),
  ];
  assertEquals([await log.get(), (await todos.get()).incomplete], [["a", "b"], undefined]);
  assertEquals(values(todos), ["first", "second"]);
  await alice.client.cell<string[]>(space, "log").push("c");
  await tab.link.plugIn();
  assertEquals(shown(log), ["a", "b", "c"]);
});

Deno.test("a stored write shows once after a crash at any step of its delivery", async () => {
  for (let steps = 0, hasCrashed = true; hasCrashed; steps++) {
    await using world = await keptLaptop();
    const { alice, bob, space, laptop } = world;
    await alice.client.cell(space, "log").set([]);
    record(bob.client.cell(space, "log"));
    await world.idle();
    await bob.link.unplug();
    bob.client.cell<string[]>(space, "log").push("a");
    await bob.client.persisted();
    let left = steps;
    laptop.onWrite = (tab) => left-- === 0 && tab.kill();
    await bob.link.plugIn();
    hasCrashed = left < 0;
    laptop.onWrite = undefined;
    await world.kill(bob);

    const tab = await world.offline();
    const states = record(tab.client.cell(space, "log"));
    await world.idle();
    await tab.link.plugIn();
    const seen = new Set(states.slice(1).map((state) => `${shown({ state })}`));
    assertEquals([[...seen], await world.stored("log")], [["a"], ["a"]]);
  }
});

for (const isOpenElsewhere of [false, true]) {
  Deno.test(`a blind write that two tabs hear of is kept once (open in one: ${isOpenElsewhere})`, async () => {
    await using world = await keptLaptop();
    const { alice, bob, space } = world;
    await alice.client.cell(space, "log").set([]);
    await bob.client.cell(space, "log").get();
    await world.quit(bob);
    const [writer, other] = [await world.online(), await world.online()];
    await other.client.cell(space, isOpenElsewhere ? "log" : "note").get();
    await writer.client.synced(space);
    writer.link.wire.down.hold();
    writer.client.transact(space, (tx) => tx.cell<string[]>("log").push("a"));
    await world.clock.advance(100);
    await world.quit(other);
    const kept = async () => {
      const tab = await world.offline();
      const log = await tab.client.cell(space, "log").get();
      await world.quit(tab);
      return log;
    };
    assertEquals([await kept(), world.outbox().length], [["a"], 1]);
    await writer.link.wire.down.release();
    await world.quit(writer);
    assertEquals([await kept(), world.outbox()], [["a"], []]);
  });
}

Deno.test("a blind write is kept though another tab has stored the stamps that include it", async () => {
  await using world = await keptLaptop();
  const { bob, space } = world;
  const other = await world.online();
  await other.client.cell(space, "note").get();
  await bob.client.transact(space, (tx) => tx.cell("log").set([]));
  await bob.client.persisted();
  await bob.client.transact(space, (tx) => tx.cell<string[]>("log").push("a"));
  await world.idle();
  await world.quit(other);
  await world.quit(bob);
  assertEquals(await (await world.offline()).client.cell(space, "log").get(), ["a"]);
});

Deno.test("a tab's write is kept though its copy gives way to one that another has written to", async () => {
  await using world = await keptLaptop();
  const { bob, space } = world;
  const other = await world.online();
  const log = bob.client.cell<string[]>(space, "log");
  await log.set([]);
  await log.get();
  await bob.client.persisted();
  await log.push("a");
  await bob.link.unplug();
  await other.client.transact(space, (tx) => tx.cell<string[]>("log").push("b"));
  await world.quit(other);
  await world.quit(bob);
  const kept = await (await world.offline()).client.cell<string[]>(space, "log").get();
  assertEquals(kept!.toSorted(), ["a", "b"]);
});

Deno.test("a stored write shows though the kept stamps have it and its kept document does not", async () => {
  await using world = await keptLaptop();
  const { bob, space } = world;
  const other = await world.online();
  await other.client.cell(space, "note").get();
  await bob.client.cell(space, "log").set([]);
  await bob.client.persisted();
  bob.link.wire.down.hold();
  bob.client.transact(space, (tx) => tx.cell<string[]>("log").push("a")).catch(() => {});
  await world.idle();
  await world.quit(other);
  await world.quit(bob);
  for (let start = 0; start < 2; start++) {
    const tab = await world.offline();
    assertEquals(await tab.client.cell(space, "log").get(), ["a"]);
    await world.quit(tab);
  }
});

for (const writer of ["this device", "someone else"]) {
  Deno.test(`a tab that was frozen does not store its older copy over a write by ${writer}`, async () => {
    await using world = await keptLaptop();
    const { alice, bob, space } = world;
    const frozen = await world.online();
    record(frozen.client.cell(space, "note"));
    record(bob.client.cell(space, "note"));
    await world.idle();
    frozen.tab!.pipe.hold();
    await frozen.link.unplug();
    await world.clock.advance(writer === "this device" ? 0 : 1);
    await (writer === "this device" ? bob : alice).client.cell(space, "note").set("newer");
    await world.idle();
    await world.quit(bob);
    await frozen.tab!.pipe.release();
    await world.quit(frozen);
    assertEquals(await (await world.offline()).client.cell(space, "note").get(), "newer");
  });
}

Deno.test("a write that is heard of after the kept document that includes it shows once", async () => {
  await using world = await keptLaptop();
  const { bob, space } = world;
  await bob.client.cell(space, "note").get();
  await bob.client.cell(space, "log").set([]);
  await bob.link.unplug();
  await bob.client.persisted();
  const late = await world.offline();
  record(late.client.cell(space, "note"));
  await world.idle();
  const { tabs } = bob.tab!;
  const [post, delayed] = [tabs.post, [] as Parameters<typeof tabs.post>[0][]];
  tabs.post = (message) => void delayed.push(message);
  bob.client.transact(space, (tx) => tx.cell<string[]>("log").push("a"));
  await bob.client.persisted();
  await bob.link.plugIn();
  await bob.client.persisted();
  // A third tab's news has it read the store anew.
  const third = await world.online();
  await third.client.cell(space, "other").get();
  await world.quit(third);
  const log = late.client.cell(space, "log");
  record(log);
  await world.idle();
  assertEquals(shown(log), ["a"]);
  for (const message of delayed) post(message);
  await world.idle();
  assertEquals(shown(log), ["a"]);
});

const Seats = pattern(
  { name: "seats", state: z.object({ taken: z.number().default(-1) }) },
  (state) => {
    const seats = collection("seats", { schema: z.object({ row: z.number() }) });
    const inRow = () => seats.query({ where: { row: 1 } });
    return {
      isIncomplete: computed(() => inRow()?.incomplete ?? false),
      take: handler((row: number) => void seats.add({ row })),
      count: handler(() => state.key("taken").set(inRow()!.items.length)),
    };
  },
);

Deno.test("a query that was never asked shows the kept items as incomplete", async () => {
  await using world = await keptLaptop();
  const { alice, bob, space } = world;
  const todos = (person: Person) => person.client.collection<{ n: number }>(space, "todos");
  for (const n of [1, 2, 3, 4]) await todos(alice).cell(`${n}`).set({ n });
  record(todos(bob).query({ where: { n: { lt: 4 } } }));
  await world.idle();
  await bob.client.persisted();
  await todos(alice).cell("2").delete();
  await world.idle();
  await world.quit(bob);

  const tab = await world.offline();
  const newest = todos(tab).query({ orderBy: { n: "desc" } });
  assertEquals([(await newest.get()).incomplete, values(newest)], [true, [{ n: 3 }, { n: 1 }]]);
  record(newest);
  await tab.link.plugIn();
  assertEquals([(await newest.get()).incomplete, values(newest).length], [undefined, 3]);
});

Deno.test("a pattern is told of an incomplete page, and its handler waits for the server's", async () => {
  await using world = await keptLaptop([Seats]);
  const { alice, bob, space } = world;
  const made = await alice.client.createPiece(space, Seats, { id: "root" });
  await made.handlers.take(1);
  await bob.client.piece<typeof Seats>(space).handlers.take(1);
  await world.quit(bob);

  const tab = await world.offline();
  const piece = tab.client.piece<typeof Seats>(space);
  assertEquals(await piece.outputs.isIncomplete.get(), true);
  const call = track(piece.handlers.count());
  await world.idle();
  assertEquals([call.status, shown(tab.client.cell(space, "root").key("taken"))], ["waiting", 1]);
  await tab.link.plugIn();
  assertEquals([call.status, await world.stored("root")], ["resolved", { taken: 2 }]);
  assertEquals(tab.link.count("commit"), 1);
});
