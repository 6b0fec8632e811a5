import { assert, assertEquals, assertRejects } from "@std/assert";
import { CursorExpiredError, ValidationError } from "../../mod.ts";
import { compact } from "../../storage/server/feed/log/compact.ts";
import { storeBusy } from "../support/faulty_store.ts";
import { didOf } from "../support/keys.ts";
import { World } from "../support/world.ts";
import { addItems, catchUp, follow } from "./follower.ts";

/** Compacts the log, and lets each tree keep no tombstone. */
function dropTombstones({ server }: World): Promise<void> {
  return server!.tasks.add(async ({ store }) => {
    await Array.fromAsync(compact(store, { period: 0, retained: 0, tombstonesPerTree: 0 }));
  });
}

Deno.test("a feed misses nothing over restarts, cut links and a store that fails", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  const feed = follow(world, alice.client.changes(space));
  await feed.news();
  const write = (id: string) => bob.client.cell(space, id).set(1);

  world.crash();
  const written = write("down");
  await world.restart();
  await written;
  assertEquals(await feed.news(), ["down=1"]);

  await alice.link.unplug();
  await write("away");
  await world.restart();
  await alice.link.plugIn();
  await world.clock.advance(30_000);
  assertEquals(await feed.news(), ["away=1"]);

  world.faults.intercept = (call, perform) =>
    call === "readChanges" ? Promise.reject(storeBusy()) : perform();
  await write("failing");
  assertEquals(await feed.news(), []);
  world.faults.intercept = undefined;
  await world.clock.advance(30_000);
  assertEquals([await feed.news(), feed.error], [["failing=1"], undefined]);
});

Deno.test("a write in doubt that has landed reaches the feeds that are waiting", async () => {
  await using world = await World.shared("WRITE", { serviceDids: [didOf("service")] });
  const { alice, bob, space } = world;
  const service = await world.join("service");
  const feeds = [alice.client.changes(space), service.client.allChanges()]
    .map((feed) => follow(world, feed));
  for (const feed of feeds) await feed.news();
  world.faults.intercept = async (call, perform) => {
    const result = await perform();
    if (call !== "write") return result;
    world.faults.intercept = undefined;
    throw storeBusy();
  };
  await Promise.all([bob.client.cell(space, "n").set(1), world.clock.advance(30_000)]);
  for (const feed of feeds) assertEquals(await feed.news(), ["n=1"]);
});

Deno.test("the cursor of each change resumes right behind it, on a server that has restarted", async () => {
  await using world = await World.shared();
  const { alice: { client }, space } = world;
  await addItems(client, space, 4);
  const { changes, briefs } = await catchUp(client.changes(space));
  await world.restart();
  for (const [i, { cursor }] of changes.entries()) {
    const rest = await catchUp(client.changes(space, { after: ` ${cursor}\r\n` }));
    assertEquals(rest.briefs, briefs.slice(i + 1));
  }
});

Deno.test("a cursor expires when a later deletion in its own tree is forgotten", async () => {
  await using world = await World.shared();
  const { alice: { client }, space } = world;
  const other = await client.createSpace();
  const [before, others] = [
    await catchUp(client.changes(space)),
    await catchUp(client.changes(other)),
  ];
  await client.cell(space, "note").delete();
  const since = await catchUp(client.changes(space, { after: before.cursor }));
  assertEquals(since.briefs, ["note=deleted"]);
  await dropTombstones(world);

  const resume = (did: string, after: string) => catchUp(client.changes(did, { after }));
  const error = await assertRejects(() => resume(space, before.cursor), CursorExpiredError);
  assertEquals(error.code, "old");
  assertEquals((await resume(space, since.changes[0].cursor)).briefs, []);
  assertEquals((await resume(other, others.cursor)).briefs, []);
});

Deno.test("a snapshot under way outlives deletions from before it began, and no later ones", async () => {
  await using world = await World.shared();
  const { alice: { client }, space } = world;
  await client.cell(space, "old").set(1);
  await client.cell(space, "old").delete();
  await dropTombstones(world);
  const { changes: [{ cursor: after }] } = await catchUp(client.changes(space));
  assertEquals((await catchUp(client.changes(space, { after }))).briefs, ['note="hello"']);
  await client.cell(space, "note").delete();
  await dropTombstones(world);
  await assertRejects(() => client.changes(space, { after }).next(), CursorExpiredError);
});

Deno.test("a restore expires every cursor, and ends a feed that is waiting", async () => {
  await using world = await World.shared();
  const { alice: { client }, space } = world;
  const feed = follow(world, client.changes(space));
  await feed.news();
  world.crash();
  world.db.exec("UPDATE server SET generation = 'restored'");
  await world.restart();
  assertEquals([feed.error?.name, feed.error?.code], ["CursorExpiredError", "reset"]);
  const resume = () => client.changes(space, { after: feed.cursor }).next();
  assertEquals((await assertRejects(resume, CursorExpiredError)).code, "reset");
  assertEquals((await catchUp(client.changes(space))).briefs, ["access", 'note="hello"']);
});

Deno.test("recovering a descendant expires the cursors that may have passed over its documents", async () => {
  await using world = await World.shared("none", { serviceDids: [didOf("service")] });
  const { alice: { client, did }, space } = world;
  const service = (await world.join("service")).client;
  const [child, sibling] = [
    await client.createSpace({ parent: space }),
    await client.createSpace({ parent: space }),
  ];
  await client.deleteSpace(child);
  await world.clock.advance(10_000);
  const [above, beside, all] = [
    client.changes(space),
    client.changes(sibling),
    service.allChanges(),
  ]
    .map((feed) => follow(world, feed));
  for (const feed of [above, beside, all]) await feed.news();
  await service.recoverSpace(child, did);
  assertEquals([await all.news(), await beside.news()], [["access"], []]);
  assertEquals([above.error?.code, beside.error, all.error], ["reset", undefined, undefined]);
  assertEquals((await catchUp(client.changes(space))).changes.at(-1)!.space, child);
});

Deno.test("a cursor of another space or collection, or one that was changed, is refused", async () => {
  await using world = await World.shared();
  const { alice: { client }, space } = world;
  const { cursor } = await catchUp(client.changes(space));
  const changed = cursor.slice(0, 25) + (cursor[25] === "A" ? "B" : "A") + cursor.slice(26);
  const feeds = [
    client.changes(await client.createSpace({ parent: space }), { after: cursor }),
    client.changes(space, { after: cursor, collection: "tasks" }),
    client.changes(space, { after: changed }),
  ];
  for (const feed of feeds) {
    assertEquals((await assertRejects(() => feed.next(), ValidationError)).code, "cursor");
  }
});

Deno.test("cursors depend on a key that is the store's own", async () => {
  const cursors = [];
  // These worlds are alike in all that a client can see.
  for (let i = 0; i < 2; i++) {
    await using world = await World.shared();
    cursors.push((await catchUp(world.alice.client.changes(world.space))).cursor);
  }
  assert(cursors[0].slice(-22) !== cursors[1].slice(-22));
});
