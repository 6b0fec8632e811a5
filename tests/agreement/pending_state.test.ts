import { assert, assertEquals } from "@std/assert";
import { areAbsent } from "../../host/controller/internals.ts";
import { documentName } from "../../protocol/document/document_name.ts";
import { record, shown, track } from "../support/observe.ts";
import { World } from "../support/world.ts";
import { board, isPending, ranksOf } from "./board.ts";

for (const served of [false, true]) {
  const where = served ? "served" : "in the worker";

  Deno.test(`offline, a handler's writes show in the output, the cell and the query, ${where}`, async () => {
    await using world = await board({ served });
    const { bob, his: { tasks, piece, state } } = world;
    const query = tasks.query({ orderBy: "rank", limit: 3 });
    const seen = record(query);
    [state, piece.outputs.ranks].forEach((live) => live.subscribe(() => {}));
    await world.idle();
    await bob.link.unplug();
    const calls = [piece.handlers.add(5), piece.handlers.note("x")];
    await world.idle();
    const showing = () => [shown(piece.outputs.ranks), ranksOf(query), shown(state.key("log"))];
    assertEquals(showing(), [[0, 5, 10], [0, 5, 10], ["x"]]);
    assertEquals([isPending(query), isPending(state)], [true, true]);

    seen.length = 0;
    await bob.link.plugIn();
    await Promise.all(calls);
    assertEquals(showing(), [[0, 5, 10], [0, 5, 10], ["x"]]);
    assertEquals([isPending(query), isPending(state)], [false, false]);
    assertEquals(new Set(seen.map((state) => `${ranksOf({ state })}`)), new Set(["0,5,10"]));
  });

  Deno.test(`a row of a query is loaded as a cell, and can be changed offline, ${where}`, async () => {
    await using world = await board({ served });
    const { bob, space, hers, his: { tasks, piece } } = world;
    const [open, done] = [false, true].map((done) =>
      tasks.query({ where: { done }, orderBy: "rank" })
    );
    [open, done, piece.outputs.ranks].forEach((live) => live.subscribe(() => {}));
    await world.idle();
    await bob.link.unplug();
    assertEquals(shown(tasks.cell("t0")), { rank: 0, done: false });
    const writes: Promise<unknown>[] = [
      tasks.cell("t1").update((task) => ({ ...task!, rank: task!.rank + 25 })),
      tasks.cell("t2").key("rank").set(1),
      bob.client.cell(space, "item:tasks/t4").key("done").set(true),
    ];
    assertEquals([ranksOf(open), ranksOf(done)], [[0, 1, 30, 35], [40]]);
    writes.push(piece.handlers.finish("t3"));
    await world.idle();
    assertEquals([ranksOf(open), ranksOf(done)], [[0, 1, 35], [30, 40]]);

    await hers.tasks.cell("t1").key("rank").set(100);
    await bob.link.plugIn();
    await Promise.all(writes);
    assertEquals([ranksOf(open), ranksOf(done)], [[0, 1, 125], [30, 40]]);
  });
}

Deno.test("a handler's item shows on the host without a round trip to the server", async () => {
  await using world = await board();
  const { bob, his: { tasks, piece } } = world;
  const query = tasks.query({ orderBy: "rank", limit: 3 });
  await Promise.all([query.get(), piece.outputs.ranks.get()]);
  bob.link.wire.up.hold();
  const added = track(piece.handlers.add(-1));
  await world.idle();
  assertEquals([ranksOf(query), added.status], [[-1, 0, 10], "waiting"]);
  await bob.link.wire.up.release();
  assertEquals([ranksOf(query), added.status], [[-1, 0, 10], "resolved"]);
});

Deno.test("a copy taken from a row never passes for a version whose changes it lacks", async () => {
  await using world = await board();
  const { bob, space, hers, his: { tasks } } = world;
  const top = tasks.query({ orderBy: "rank", limit: 1 });
  await top.get();
  // The item's own watch is never answered, and Alice's write takes it off the page unseen.
  bob.link.tamperUp = (message) => message.type === "watch" ? [] : message;
  const item = bob.client.cell<{ rank: number; done: boolean; n?: number }>(space, "item:tasks/t0");
  record(item);
  await hers.tasks.cell("t0").key("rank").set(99);
  await item.key("n").set(1);
  const doubled = track(item.key("rank").update((rank) => 2 * rank!));
  bob.link.tamperUp = undefined;
  await bob.link.unplug();
  await bob.link.plugIn();
  assertEquals([doubled.value, shown(item)], [198, { rank: 198, done: false, n: 1 }]);
});

Deno.test("writes behind a transaction that is waiting for a document show at once", async () => {
  await using world = await board();
  const { bob, space, his: { tasks, piece, state } } = world;
  await Promise.all([state.get(), piece.outputs.ranks.get()]);
  await bob.link.unplug();
  const writes = [
    bob.client.cell<number>(space, "never loaded").update((n = 0) => n + 1),
    state.key("n").update((n = 0) => n + 1),
    piece.handlers.note("x"),
    tasks.add({ rank: 5 }),
  ];
  await world.idle();
  assertEquals([shown(state), shown(piece.outputs.ranks)], [{ n: 1, log: ["x"] }, [0, 5, 10]]);
  await bob.link.plugIn();
  await Promise.all(writes);
  assertEquals(await world.hers.state.get({ fresh: true }), { n: 1, log: ["x"] });
});

for (const leftOffline of [true, false]) {
  Deno.test(`offline, a query that was left ${leftOffline ? "offline" : "online"} comes back with its rows and new writes`, async () => {
    await using world = await board();
    const { bob, his: { tasks } } = world;
    const from = (gte: number) => tasks.query({ where: { rank: { gte } } });
    const stops = Array.from(
      { length: leftOffline ? 50 : 10 },
      (_, i) => from(i).subscribe(() => {}),
    );
    await world.idle();
    if (leftOffline) await bob.link.unplug();
    for (const stop of stops) stop();
    await bob.link.unplug();
    tasks.add({ rank: 5 });
    const again = from(0);
    record(again);
    await world.idle();
    assertEquals([ranksOf(again), isPending(again)], [[0, 5, 10, 20, 30, 40], true]);
    await bob.link.plugIn();
    // What was kept only because it could not be loaded again is let go.
    assert(world.server!.stats.watches < 50);
  });
}

Deno.test("a revoke purges the queries that were kept after their last use", async () => {
  await using world = await board();
  const { alice, bob, space, his: { tasks } } = world;
  for (let gte = 0; gte < 10; gte++) await tasks.query({ where: { rank: { gte } } }).get();
  await world.idle();
  const kept =
    'view:["query",":item:tasks/",{"where":{"rank":{"gte":0}},"orderBy":{"rank":"asc"},"limit":100}]';
  assert(bob.storage.find(space)!.find(kept)!.known);
  await alice.client.revokeSpaceAccess(space, bob.did);
  await world.idle();
  assertEquals([bob.storage.find(space)!.find(kept), shown(tasks.cell("t0"))], [
    undefined,
    "denied",
  ]);
});

Deno.test("queries that are only kept give way when the server has no room for one in use", async () => {
  await using world = await board({ options: { limits: { openQueryBytes: 1_000 } } });
  for (let gte = -20; gte < 0; gte++) {
    const page = await world.his.tasks.query({ where: { rank: { gte } } }).get();
    assertEquals(page.items.length, 5);
  }
});

Deno.test("handles whose state is only polled all load, stay current, and go once polling stops", async () => {
  await using world = await board({ options: { limits: { spacesPerConnection: 16 } } });
  const { hers, his: { tasks } } = world;
  const before = world.server!.stats.watches;
  const queries = Array.from(
    { length: 10 },
    (_, i) => tasks.query({ where: { rank: { gt: 30 + i } } }),
  );
  const cells = Array.from({ length: 10 }, (_, i) => tasks.cell(`new ${i}`));
  const poll = () => new Set([...queries.map((query) => `${ranksOf(query)}`), ...cells.map(shown)]);
  assertEquals(poll(), new Set(["loading"]));
  await world.idle();
  assertEquals(poll(), new Set(["40", "absent"]));
  await hers.tasks.add({ rank: 50 });
  await world.clock.advance(200_000);
  assertEquals(poll(), new Set(["40,50", "absent"]));
  await world.clock.advance(400_000);
  assertEquals(world.server!.stats.watches - before, 3 + 2 + 4);
});

for (const limit of ["watchesPerConnection", "queriesPerConnection", "spacesPerConnection"]) {
  Deno.test(`handles that were polled make room for one in use, at ${limit}`, async () => {
    await using world = new World({ limits: { [limit]: 8 } });
    const { client } = await world.join("alice");
    const queries = [];
    for (let i = 0; i < 9; i++) {
      queries.push(client.collection(await client.createSpace(), "tasks").query());
    }
    const wanted = queries.pop()!;
    assertEquals(new Set(queries.map(shown)), new Set(["loading"]));
    await world.idle();
    record(wanted);
    await world.idle();
    assertEquals(wanted.state.status, "ready");
  });
}

Deno.test("spaces that were left offline make room for those that are in use", async () => {
  await using world = new World({ limits: { spacesPerConnection: 8 } });
  const { client, link } = await world.join("alice");
  const cells = [];
  for (let i = 0; i < 10; i++) {
    const maker = (await world.join("alice")).client;
    const space = await maker.createSpace();
    await maker.cell(space, "n").set(i);
    cells.push(client.cell(space, "n"));
  }
  const stops = cells.slice(0, 6).map((cell) => cell.subscribe(() => {}));
  await world.idle();
  await link.unplug();
  for (const stop of stops) stop();
  await world.idle();
  for (const cell of cells.slice(6)) record(cell);
  await world.idle();
  await link.plugIn();
  assertEquals(cells.slice(6).map(shown), [6, 7, 8, 9]);
});

Deno.test("a commit that begins in the worker does not take the place of the host's first write", async () => {
  await using world = await World.shared("WRITE");
  const { bob, space } = world;
  const [note, name] = [bob.client.cell(space, "note"), documentName("note")];
  await note.get();
  bob.link.wire.up.hold();
  const checked = areAbsent(bob.client, space, [name]);
  await world.idle();
  const written = note.set("his");
  await world.idle();
  await Promise.all([bob.link.wire.up.release(), checked, written]);
  assertEquals(bob.storage.find(space)!.find(name)!.value, "his");
});

Deno.test("a pending write does not bring back a row that someone else has deleted", async () => {
  await using world = await board();
  const { bob, hers, his: { tasks, piece } } = world;
  const query = tasks.query({ orderBy: "rank", limit: 3 });
  [query, piece.outputs.ranks].forEach((live) => live.subscribe(() => {}));
  await world.idle();
  bob.link.wire.up.hold();
  const bump = (id: string) =>
    track(tasks.cell(id).update((task) => ({ ...task!, rank: task!.rank + 1 })));
  ["t0", "t1"].forEach(bump);
  await hers.tasks.cell("t1").delete();
  await world.idle();
  assertEquals([ranksOf(query), shown(piece.outputs.ranks)], [[1, 20, 30], [1, 20, 30]]);
});
