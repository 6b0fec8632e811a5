// What commits put in the change log, and when the server compacts it.
import { assert, assertEquals } from "@std/assert";
import { idOf } from "../../protocol/document/document_name.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { finishDeletions } from "../../storage/server/store/finish_deletions.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import type { CurrentChange } from "../../storage/server/store/change_log.ts";
import { company, crowd } from "../organisations/company.ts";
import { World } from "../support/world.ts";
import { readAll } from "../storage/change_log_suite.ts";

const HOUR = 3_600_000;

const logOf = (world: World, query?: { tree?: DID; after?: number }) =>
  readAll(world.server!.context.store, query);

const brief = ({ space, key, text, by, ancestors }: CurrentChange) =>
  ancestors
    ? ["deleted", space, ancestors, by]
    : key.startsWith(":of:")
    ? ["list", space, by]
    : [idOf(key), text, by];

Deno.test("shared documents and lists are logged in commit order, with their authors", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  const cell = (id: string, options = {}) => bob.client.cell(space, id, options);
  await cell("gone").set(1);
  await Promise.all([
    cell("first").set(1),
    cell("second").set(2),
    cell("mine", { scope: "user" }).set("private"),
    cell("draft", { scope: "session" }).set("private"),
    cell("never").delete(),
    cell("gone").delete(),
  ]);
  const { last } = await logOf(world);
  await Promise.all([cell("a").set(1), cell("b").set(1), cell("a").set(2)]);
  await alice.client.createInvite(space, { level: "READ" });
  const later = [["b", "1", bob.did], ["a", "2", bob.did]];
  assertEquals((await logOf(world, { after: last })).changes.map(brief), later);
  await world.restart();
  assertEquals((await logOf(world, { tree: space })).changes.map(brief), [
    ["list", space, alice.did],
    ["note", '"hello"', alice.did],
    ["first", "1", bob.did],
    ["second", "2", bob.did],
    ["gone", undefined, bob.did],
    ...later,
  ]);
});

Deno.test("a deleted space is one entry with its ancestors, and its ids leave with its purge", async () => {
  await using world = await company();
  const { admin: { client, did }, org, eng } = world;
  const team = await world.inOrg({}, eng);
  await client.cell(team, "secret id").set(1);
  await world.clock.advance(HOUR);
  const rows = () =>
    JSON.stringify(
      ["change_log", "journal"].map((table) => world.db.prepare(`SELECT * FROM ${table}`).all()),
    );
  assert(rows().includes("secret id"));
  const { last } = await logOf(world);
  await client.deleteSpace(eng);
  await world.clock.advance(1_000);
  const deleted = [["deleted", team, [eng, org], did], ["deleted", eng, [org], did]];
  assertEquals((await logOf(world, { after: last })).changes.map(brief), deleted);
  assert(!rows().includes("secret id"));
});

Deno.test("a deleted home is reported, and then the list that it keeps", async () => {
  await using world = new World();
  const { client, did } = await world.join("alice");
  await client.cell(did, "old").set(1);
  await Promise.all([client.deleteSpace(did), world.clock.advance(10_000)]);
  await client.cell(did, "new").set(2);
  assertEquals((await logOf(world)).changes.map(brief), [["deleted", did, [], did], [
    "list",
    did,
    did,
  ], ["new", "2", did]]);
});

for (const finisher of ["the server", "a restore"]) {
  Deno.test(`each space of a large deletion is reported when ${finisher} finishes it`, async () => {
    await using world = await company();
    const { admin: { client, did }, org, eng } = world;
    const top = await world.inOrg({}, eng);
    const teams = [];
    for (let i = 0; i < 5; i++) teams.push(await world.inOrg(crowd(300), top));
    await client.deleteSpace(top);
    let { store } = world.server!.context;
    assertEquals((await store.readDeletions(9)).length, 1);
    if (finisher === "the server") await world.clock.advance(10_000);
    else {
      world.crash();
      await finishDeletions(store = new SqliteStore(world.db));
    }
    const deleted = (await readAll(store)).changes.filter((it) => it.ancestors).map(brief);
    assertEquals(deleted.pop(), ["deleted", top, [eng, org], did]);
    assertEquals(
      deleted.sort(),
      teams.map((team) => ["deleted", team, [top, eng, org], did]).sort(),
    );
  });
}

Deno.test("a tombstone stays for timing.tombstones, and downtime does not count", async () => {
  await using world = await World.shared("READ", {
    timing: { tombstones: 3 * HOUR },
  });
  await world.alice.client.cell(world.space, "note").delete();
  const { last } = await logOf(world);
  const state = async () => {
    const { changes, horizon } = await logOf(world, { tree: world.space });
    return [changes.length, horizon];
  };
  await world.alice.client.close();
  await world.bob.client.close();
  world.crash();
  await world.clock.advance(100 * HOUR);
  world.start();
  await world.clock.advance(1.5 * HOUR);
  assertEquals(await state(), [2, 0]);
  await world.clock.advance(2 * HOUR);
  assertEquals(await state(), [1, last]);
});

Deno.test("a log that has grown is compacted to its documents, once the server is calm", async () => {
  await using world = await World.shared();
  const { alice: { client }, space } = world;
  const { store } = world.server!.context;
  const keys = Array.from({ length: 5_000 }, (_, i) => `:${i}`);
  const rewriteAll = async (n: number) => {
    const documents = keys.map((key) => ({
      space,
      key,
      version: `v.${n}`,
      size: 1,
      patch: [["set", [], 0]] as const,
    }));
    await store.write({ documents, changeLog: documents, watermarks: [], spaces: [] });
    // This empties the journal, in which the next round would replace these entries.
    await store.expire({ period: store.facts.period, open: [], idle: [] });
  };
  /** Enough commits, in no time, for a look at the log's size. */
  const burst = async () => {
    await client.transact(space, (tx) => {
      for (let i = 0; i < 4_200; i++) tx.cell(`burst ${i}`).set(1);
    });
    await world.clock.advance(200);
  };
  const passes = async () => (await store.readCompaction()).position;
  for (let n = 0; n < 6; n++) await rewriteAll(n);
  await burst();
  const first = await passes();
  assertEquals((await store.readCompaction()).kept, keys.length + 4_200 + 2);
  for (let n = 6; n < 13; n++) await rewriteAll(n);
  await burst();
  assertEquals(await passes(), first);
  await world.clock.advance(6_000);
  assert(await passes() > first);
});
