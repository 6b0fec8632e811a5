// The change feed among several servers.
import { assert, assertEquals, assertRejects } from "@std/assert";
import { setTimeout as pause } from "node:timers/promises";
import { migrateStore, noteRestore, serve } from "../../host/server/mod.ts";
import { type Change, CursorExpiredError, type DID } from "../../mod.ts";
import { directoryOf } from "../../protocol/access/directory.ts";
import { didOf } from "../support/keys.ts";
import { tempFolder } from "../support/process.ts";
import { join, postgresForFile, soon, sql, startSite } from "./support.ts";

const postgres = await postgresForFile();
const serviceDids = [didOf("service")];

/** Takes changes up to the first that `isLast`, and leaves the feed open. */
async function take(
  feed: AsyncIterable<Change> & AsyncIterator<Change>,
  isLast = (change: Change): boolean => change.kind === "caughtUp",
): Promise<Change[]> {
  const changes: Change[] = [];
  do changes.push((await soon(feed.next())).value); while (!isLast(changes.at(-1)!));
  return changes;
}

const documentsOf = (changes: Change[]) =>
  changes.filter(({ kind }) => kind === "document").map(({ id, value, by }) => [id, value, by]);

Deno.test("a service follows the writes of every server, and misses none when its own stops", async () => {
  await using site = await startSite(postgres, 3, { serviceDids });
  await using alice = await join(site.url, "alice");
  await using service = await join(site.url, "service");
  const spaces: DID[] = [];
  for (const server of site.servers) spaces.push(await site.spaceOn(server, alice.client));
  const feed = service.client.allChanges();
  await take(feed);
  for (const [i, space] of spaces.entries()) {
    await alice.client.cell(space, "live").set(i);
    assertEquals(documentsOf(await take(feed, ({ id }) => id === "live")), [[
      "live",
      i,
      alice.did,
    ]]);
  }

  const ids = Array.from({ length: 300 }, (_, i) => `${i}`);
  const writes = Promise.all(spaces.map(async (space) => {
    for (const id of ids) await alice.client.cell(space, id).set(id);
  }));
  const seen = await take(feed, ({ id }) => id === "20");
  // Two servers stop, and one of them has the feed.
  const kept = await site.serverOf(directoryOf(service.did)) === site.servers[0] ? 1 : 0;
  for (const server of site.servers.toSpliced(kept, 1)) await server.close();
  await soon(writes);
  await alice.client.cell(spaces[0], "end").set(true);
  seen.push(...await take(feed, ({ id }) => id === "end"));
  await feed.return();
  for (const space of spaces) {
    assertEquals(
      seen.filter((it) => it.space === space && it.id !== "end").map(({ id }) => id),
      ids,
    );
  }
});

Deno.test("the server that compacts the log does so for another's writes", async () => {
  await using site = await startSite(postgres, 2, { timing: { ownership: 2_000 } });
  await using alice = await join(site.url, "alice");
  const idle = await site.serverOf(site.servers[0].audience as DID);
  const space = await site.spaceOn(site.servers.find((it) => it !== idle)!, alice.client);
  // A document's writes are too far apart for filing to drop the earlier ones.
  for (let batch = 0; batch < 25; batch++) {
    await alice.client.transact(space, (tx) => {
      for (let i = 0; i < 1_000; i++) tx.cell(`${batch % 5}.${i}`).set(Math.floor(batch / 5));
    });
  }
  const hasPassed = async () =>
    (await sql(site.store, "SELECT FROM compaction WHERE mark ->> 'position' <> '0'")).length > 0;
  for (let tries = 0; tries < 200 && !await hasPassed(); tries++) await pause(200);
  const [{ n }] = await sql<{ n: string }>(site.store, "SELECT sum(count) AS n FROM changes");
  assert(Number(n) < 12_000, `The log has ${n} entries`);
  const feed = alice.client.changes(space);
  assertEquals(documentsOf(await take(feed)).map(([, value]) => value), Array(5_000).fill(4));
  await feed.return();
});

Deno.test("a move from SQLite and a restore keep the log, and expire its cursors", async () => {
  using folder = tempFolder();
  const [file, database] = [`${folder.path}/old.db`, await postgres.newDatabase()];
  const stages = [
    { store: file, then: () => migrateStore(file, database) },
    { store: database, then: () => noteRestore(database, { confirm: true }) },
    { store: database },
  ];
  const expected: unknown[][] = [];
  let after: string | undefined;
  for (const [stage, { store, then }] of stages.entries()) {
    {
      await using server = await serve({ port: 0, store, log() {} });
      await using alice = await join(server.url, "alice");
      const { client, did } = alice;
      if (after) {
        await assertRejects(() => client.changes(did, { after }).next(), CursorExpiredError);
      }
      const ids = Array.from({ length: 700 }, (_, i) => `${stage}\0${i}`);
      await Promise.all(ids.map((id) => client.cell(did, id).set(stage)));
      expected.push(...ids.map((id) => [id, stage, did]));
      const feed = client.changes(did);
      const changes = await take(feed);
      await feed.return();
      assertEquals(documentsOf(changes), expected);
      after = changes.at(-1)!.cursor;
    }
    await then?.();
  }
});
