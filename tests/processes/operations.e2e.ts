import {
  assert,
  assertEquals,
  assertRejects,
  assertStringIncludes,
  assertThrows,
} from "@std/assert";
// It opens a channel as it loads, which would count as a leak of the test that asks for metrics.
import "@prometheus-io/client";
import { DatabaseSync } from "node:sqlite";
import {
  backupStore,
  checkStore,
  confirmRestore,
  restoreStore,
  serve,
  type ServeOptions,
} from "../../host/server/mod.ts";
import { AuthorizationError, Identity, RuntimeClient, StoreError } from "../../mod.ts";
import { formatOf, MIGRATIONS } from "../../storage/server/store/sqlite/format.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import { outcome } from "../http/site.ts";
import { holdNext } from "../support/faulty_store.ts";
import { didOf } from "../support/keys.ts";
import { track } from "../support/observe.ts";
import { tempFolder } from "../support/process.ts";
import { RawClient } from "../support/raw_client.ts";
import { World } from "../support/world.ts";

const start = (store: string, options: ServeOptions = {}) =>
  serve({ port: 0, store, log() {}, ...options });
const connect = (url: string, identity: Identity) =>
  RuntimeClient.connect({ url, identity, backoff: { initial: 0, max: 20 } });
const [alice, bob, service] = await Promise.all([0, 1, 2].map(() => Identity.generate()));

/** A store with a shared note, a backup of it, and then a revoke of Bob and a later note. */
async function backedUp() {
  const folder = tempFolder();
  const [store, backup] = [`${folder.path}/store.db`, `${folder.path}/backup.db`];
  await using server = await start(store);
  await using client = await connect(server.url, alice);
  const space = await client.createSpace({ grants: { [bob.did]: "READ" } });
  await client.cell(space, "note").set("early");
  await client.putBlob(space, "a file");
  await backupStore(store, backup);
  await client.revokeSpaceAccess(space, bob.did);
  await client.cell(space, "note").set("late");
  const newer = await client.createSpace();
  return { ...folder, store, backup, space, newer };
}

async function notesSeen(store: string, space: string) {
  await using server = await start(store, { serviceDids: [service.did] });
  const seen = [];
  for (const identity of [alice, bob, service]) {
    await using client = await connect(server.url, identity);
    seen.push(await client.cell(space, "note").get().catch((error) => error.code));
  }
  return seen;
}

Deno.test("a restore takes the data back, and not the access lists", async () => {
  using site = await backedUp();
  const { lists, previous } = await restoreStore(site.backup, site.store);
  assertEquals(lists, "carried");
  assertEquals(await notesSeen(site.store, site.space), ["early", "denied", "early"]);
  assertEquals(await notesSeen(site.store, site.newer), [undefined, "denied", undefined]);
  assertEquals(await notesSeen(previous!, site.space), ["late", "denied", "late"]);
  assertEquals(await checkStore(site.store), { spaces: 2, documents: 4, blobs: 1, problems: [] });
});

Deno.test("without the old lists, only services get in until the restore is confirmed", async () => {
  using site = await backedUp();
  Deno.writeTextFileSync(site.store, "what a failing disk left of the store");
  assertEquals((await restoreStore(site.backup, site.store)).lists, "unconfirmed");
  assertEquals(await notesSeen(site.store, site.space), ["denied", "denied", "early"]);
  assertEquals((await restoreStore(site.backup, site.store)).lists, "unconfirmed");
  assertEquals([await confirmRestore(site.store), await confirmRestore(site.store)], [true, false]);
  assertEquals(await notesSeen(site.store, site.space), ["early", "early", "early"]);
});

Deno.test("a service can bring back a space that was deleted after the backup", async () => {
  using site = await backedUp();
  const as = async (identity: Identity, act: (client: RuntimeClient) => Promise<void>) => {
    await using server = await start(site.store, { serviceDids: [service.did] });
    await using client = await connect(server.url, identity);
    await act(client);
  };
  await as(alice, (client) => client.deleteSpace(site.space));
  await restoreStore(site.backup, site.store);
  assertEquals(await notesSeen(site.store, site.space), ["denied", "denied", "early"]);
  await as(service, async (client) => {
    for (
      const change of [
        () => client.cell(site.space, "note").set("as if it lived"),
        () => client.putBlob(site.space, "a file"),
        () => client.grantSpaceAccess(site.space, alice.did, "OWNER"),
      ]
    ) await assertRejects(change, AuthorizationError, "was deleted");
    await client.recoverSpace(site.space, alice.did);
    await assertRejects(() => client.recoverSpace(site.space, bob.did), Error, "Only a deleted");
  });
  assertEquals(await notesSeen(site.store, site.space), ["early", "denied", "early"]);
});

Deno.test("a restore does not show a deleted space to those who joined it afterwards", async () => {
  using site = await backedUp();
  const backup = `${site.backup}2`;
  {
    await using server = await start(site.store, { serviceDids: [service.did] });
    await using client = await connect(server.url, alice);
    await using admin = await connect(server.url, service);
    await client.cell(alice.did, "note").set("private");
    await backupStore(site.store, backup);
    for (const space of [alice.did, site.space]) await client.deleteSpace(space);
    await client.grantSpaceAccess(alice.did, bob.did, "READ");
    await admin.recoverSpace(site.space, bob.did);
  }
  assertEquals((await restoreStore(backup, site.store)).lists, "carried");
  assertEquals(await notesSeen(site.store, alice.did), ["private", "denied", "private"]);
  assertEquals(await notesSeen(site.store, site.space), ["denied", "denied", "late"]);
  assertEquals((await checkStore(site.store)).problems, []);
});

Deno.test("a damaged backup is found, and replaces nothing", async () => {
  using site = await backedUp();
  {
    using db = new DatabaseSync(site.backup);
    db.exec("UPDATE chunks SET bytes = x'00'");
  }
  assertStringIncludes((await checkStore(site.backup)).problems[0], "does not match its hash");
  await assertRejects(() => restoreStore(site.backup, site.store), StoreError, "does not match");
  await assertRejects(() => backupStore(site.store, site.backup), StoreError, "exists already");
  assertEquals((await notesSeen(site.store, site.space))[0], "late");
  await using _running = await start(site.store);
  await assertRejects(() => restoreStore(site.backup, site.store), StoreError, "another server");
});

Deno.test("a backup has the index entries that were only in the log, and a check reads them", async () => {
  using site = await backedUp();
  const backup = `${site.backup}.indexed`;
  const lowest = async (client: RuntimeClient) =>
    (await client.collection(site.space, "items").query({ orderBy: "n", limit: 1 }).get()).items[0];
  {
    await using server = await start(site.store);
    await using client = await connect(server.url, alice);
    const items = client.collection(site.space, "items");
    await Promise.all(Array.from({ length: 300 }, (_, n) => items.cell(`${n}`).set({ n })));
    await lowest(client);
    await items.cell("299").set({ n: -1 });
    await backupStore(site.store, backup);
  }
  await restoreStore(backup, site.store);
  {
    await using server = await start(site.store);
    await using client = await connect(server.url, alice);
    assertEquals((await lowest(client)).id, "299");
    using db = new DatabaseSync(backup);
    db.exec("UPDATE entry_log SET record = substr(record, 2)");
  }
  assertStringIncludes((await checkStore(backup)).problems[0], "of the indexes' log");
});

Deno.test("after a restore, unanswered writes are handed back and the space is reset", async () => {
  await using world = await World.shared("WRITE");
  const { bob, space } = world;
  const note = bob.client.cell(space, "note");
  const resets: unknown[] = [];
  note.subscribe(() => {});
  bob.client.addEventListener("spacereset", (event) => resets.push([event.space, note.state]));
  await world.restart();
  assertEquals(resets, []);
  bob.link.wire.up.hold();
  const sent = track(note.set("sent"));
  await world.idle();
  world.crash();
  await world.idle();
  const unsent = track(note.set("unsent"));
  world.db.exec("UPDATE server SET generation = 'restored'");
  await world.restart();
  assertEquals(
    [sent, unsent].map(({ error }) => [error?.code, error?.outcome, error?.input?.kind]),
    [["reset", "unknown", "set"], ["reset", "rejected", "set"]],
  );
  assertEquals(resets, [[space, {
    status: "ready",
    value: "hello",
    stale: false,
    pending: false,
  }]]);
  await note.set("afterwards");
});

Deno.test("a deleted space is denied to all, holds nothing, and can't be made again", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  const creation = alice.link.sent.find(({ type }) => type === "space.create");
  bob.client.cell(space, "note").subscribe(() => {});
  await assertRejects(() => bob.client.deleteSpace(space), AuthorizationError, "OWNER");
  alice.client.cell(space, "mine", { scope: "user" }).set("hello again");
  await alice.client.deleteSpace(space);
  await world.idle();
  assertEquals([alice.events, bob.events], [["lost"], ["lost"]]);
  const rows = world.db.prepare("SELECT value FROM documents UNION SELECT record FROM journal")
    .all();
  assertEquals(rows.map(({ value }) => value), ["{}"]);
  await world.restart();
  await (await RawClient.as(world, "alice")).send(creation);
  assertEquals(await alice.client.retrySpaceAccess(space), "refused");
  assertEquals(world.log.at(-1)!.cause, "the space was deleted");
});

Deno.test("a deleted home space starts again empty", async () => {
  await using world = new World();
  const { client, did } = await world.join("alice");
  const note = client.cell(did, "note");
  await note.set("hello");
  await client.deleteSpace(did);
  assertEquals(await note.get(), undefined);
  await note.set("again");
});

Deno.test("deleting a home that was never made empties it, and leaves it to its owner", async () => {
  await using world = new World({ mode: "observe" });
  const [{ client }, home] = [await world.join("alice"), didOf("bob")];
  await client.cell(home, "note").set("a stranger's");
  await client.deleteSpace(home);
  await world.restart();
  const bob = await world.join("bob");
  assertEquals(await bob.client.cell(home, "note").get(), undefined);
  assertEquals(await bob.client.spaceAccess(home).get(), "OWNER");
});

Deno.test("a draining server answers what it has read, and is not ready", async () => {
  await using world = await World.shared();
  assert(await world.server!.ready());
  const release = holdNext(world.faults, "write");
  const writes = [1, 2].map((n) =>
    world.idle().then(() => world.alice.client.cell(world.space, "note").set(n))
  );
  await world.idle();
  await world.idle();
  const drained = track(world.server!.drain());
  await world.idle();
  assertEquals(drained.status, "waiting");
  release();
  await Promise.all(writes);
  assertEquals([await world.server!.ready(), world.server!.stats.connections], [false, 0]);
});

Deno.test("metrics are served on their own port, and only there", async () => {
  await using server = await start(":memory:", { metrics: { port: 0 } });
  await using client = await connect(server.url, alice);
  await client.cell(alice.did, "note").set(1);
  await assertRejects(() => client.cell(bob.did, "note").get(), AuthorizationError);
  const text = await (await fetch(server.metricsUrl!)).text();
  for (
    const line of [
      'commits_total{outcome="applied"} 1',
      'events_total{event="access.denied"} 1',
      "connections 1",
    ]
  ) {
    assertStringIncludes(text, `\npostern_${line}\n`);
  }
  assertEquals(await outcome(fetch(`${server.url}/metrics`)), "404 absent");
  assertEquals(await outcome(fetch(`${server.url}/ready`)), "200");
});

Deno.test("a store of an earlier format is migrated whole, or not at all", async () => {
  using folder = tempFolder();
  for (const obstacle of ["", "ALTER TABLE server ADD unconfirmed INTEGER"]) {
    const path = `${folder.path}/${obstacle.length}.db`;
    using old = new DatabaseSync(path);
    old.exec(`${MIGRATIONS[0]}; PRAGMA user_version = 1; ${obstacle}`);
    old.prepare("INSERT INTO server (audience, era, era_started) VALUES (?, 0, 0)").run(
      service.did,
    );
    const list = JSON.stringify({ [alice.did]: "OWNER" });
    old.prepare("INSERT INTO spaces VALUES (?, 100)").run(bob.did);
    const put = old.prepare("INSERT INTO documents VALUES (?, ?, 'v.1', 7, ?)");
    put.run(bob.did, `":of:${bob.did}"`, list);
    put.run(bob.did, '":note"', '"early"');
    const schema = () => old.prepare("SELECT sql FROM sqlite_schema ORDER BY name").all();
    const before = schema();
    if (obstacle) {
      assertThrows(() => SqliteStore.open(path), StoreError, "duplicate column");
      assertEquals([schema(), formatOf(old)], [before, 1]);
    } else assertEquals((await notesSeen(path, bob.did))[0], "early");
  }
});

Deno.test("lists are carried only from the same store, at a later point, and whole", async () => {
  const spoilers: Record<string, (site: Awaited<ReturnType<typeof backedUp>>) => unknown> = {
    "another store": ({ store }) => runSql(store, `UPDATE server SET audience = '${bob.did}'`),
    "an earlier point": ({ store }) => runSql(store, "DELETE FROM access_log WHERE position > 1"),
    "a damaged log"({ store }) {
      runSql(
        store,
        `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
        INSERT INTO access_log (space, grantee, cause) SELECT 's', 'g', 'marker ' || i FROM n`,
      );
      const bytes = Deno.readFileSync(store);
      const page = new TextDecoder("latin1").decode(bytes).indexOf("marker 1000") & ~4095;
      Deno.writeFileSync(store, bytes.fill(0xff, page, page + 4096));
    },
  };
  for (const [what, spoil] of Object.entries(spoilers)) {
    using site = await backedUp();
    spoil(site);
    assertEquals((await restoreStore(site.backup, site.store)).lists, "unconfirmed", what);
  }
});

function runSql(path: string, sql: string): void {
  using db = new DatabaseSync(path);
  db.exec(sql);
}

Deno.test("a restore follows a link whose target is lost, and sets its leftover log aside", async () => {
  using site = await backedUp();
  const link = `${site.path}/link.db`;
  Deno.symlinkSync(site.store, link);
  {
    using db = new DatabaseSync(site.store);
    db.exec("DELETE FROM documents");
    Deno.copyFileSync(`${site.store}-wal`, `${site.path}/log`);
  }
  Deno.renameSync(`${site.path}/log`, `${site.store}-wal`);
  Deno.removeSync(site.store);
  assertEquals((await restoreStore(site.backup, link, { confirm: true })).lists, "confirmed");
  assert(Deno.lstatSync(link).isSymlink);
  assertEquals(await notesSeen(site.store, site.space), ["early", "early", "early"]);
  await using _running = await start(link);
  await assertRejects(() => confirmRestore(site.store), StoreError, "another server");
});

for (const mode of ["enforce", "observe", "off"] as const) {
  Deno.test(`an unconfirmed restore keeps people out in the mode ${mode}`, async () => {
    await using world = await World.shared("READ", { mode });
    world.db.exec("UPDATE server SET unconfirmed = 1");
    await world.restart();
    await assertRejects(() => world.bob.client.synced(world.space), AuthorizationError);
    await assertRejects(() => world.alice.client.createSpace(), AuthorizationError);
  });
}
