// What is particular to the change log in a store that several servers write.
import { assert, assertEquals } from "@std/assert";
import { ABSENT } from "../../protocol/document/commit.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { spaceDID } from "../../protocol/identity/space_did.ts";
import type { ChangeQuery, CurrentChange } from "../../storage/server/store/change_log.ts";
import { ChangeFiling } from "../../storage/server/store/postgres/change_filing.ts";
import { withDocuments } from "../../storage/server/store/postgres/changed_documents.ts";
import { Database } from "../../storage/server/store/postgres/database.ts";
import type { PostgresStore } from "../../storage/server/store/postgres/postgres_store.ts";
import { Reader } from "../../storage/server/store/postgres/reader.ts";
import { markRestored } from "../../storage/server/store/postgres/transfer.ts";
import type { Changes, Store } from "../../storage/server/store/store.ts";
import { didOf } from "../support/keys.ts";
import { blocked, member } from "./members.ts";
import { postgresForFile, sql } from "./support.ts";

const postgres = await postgresForFile();
const [acme, zeta] = [didOf("acme"), didOf("zeta")];
const team = spaceDID(didOf("team"), acme);
const ALL = { after: 0, limit: 1_000, bytes: 2 ** 20 };
let versions = 0;

/** Sets each document to its value, or without one deletes it. */
function setting(writes: [space: DID, key: string, value?: string][], by?: DID): Changes {
  const documents = writes.map(([space, key, value]) => ({
    space,
    key,
    version: value === undefined ? ABSENT : `v.${++versions}`,
    size: JSON.stringify(value)?.length ?? 0,
    patch: value === undefined ? [] : [["set", [], value] as const],
  }));
  const changeLog = documents.map(({ space, key, version }) => ({ space, key, version, by }));
  return { documents, changeLog, watermarks: [], spaces: [] };
}

async function readAll(store: Store, query: Partial<ChangeQuery> = {}): Promise<CurrentChange[]> {
  const found: CurrentChange[] = [];
  for (let { after } = { ...ALL, ...query }, slices = 0; slices < 10_000; slices++) {
    const { entries, next, last } = await store.readChanges({ ...ALL, ...query, after });
    found.push(...entries);
    if ((after = next) === last) return found;
  }
  throw new Error("The reader did not catch up");
}

/** Files what it can, on a connection of its own. `meanwhile` runs between its read and its write. */
async function file(url: string, { arbiter }: PostgresStore, meanwhile = async () => {}) {
  await using db = new Database(url);
  const reader = new Reader(db, arbiter);
  const row = reader.row.bind(reader);
  reader.row = <Row>(text: string, values: unknown[]) => row<Row>(text, values).finally(meanwhile);
  const filing = new ChangeFiling(db, reader);
  while (await filing.fileSome(arbiter.member));
}

const mixedRows = async (url: string) =>
  (await sql(url, "SELECT FROM changes WHERE tree IS NULL")).length;

const keysOf = (entries: readonly CurrentChange[]) => entries.map(({ key }) => key);

Deno.test("a reader of the whole store does not pass a write in flight, nor wait for it", async () => {
  const url = await postgres.newDatabase();
  await using slow = await member(url, "slow");
  await using quick = await member(url, "quick");
  await quick.write(setting([[zeta, ":first", "1"]]));
  await using other = new Database(url);
  let written: Promise<void>, after = 0;
  await other.transaction(async () => {
    // The slow write takes its positions, and then waits for this row.
    await other.query(
      "INSERT INTO changes SELECT last_value + 511, last_value + 256, 0, '', '', '' FROM change_blocks",
    );
    written = slow.write(setting([[acme, ":slow", "2"]]));
    await blocked(url);
    await quick.write(setting([[zeta, ":quick", "3"]]));
    await file(url, quick);
    const { entries, next } = await quick.readChanges(ALL);
    assertEquals(keysOf(entries), [":first"]);
    assertEquals(keysOf(await readAll(quick, { tree: zeta })), [":first", ":quick"]);
    after = next;
    await other.query("DELETE FROM changes WHERE count = 0");
  });
  await written!;
  assertEquals(keysOf(await readAll(quick, { after })), [":slow", ":quick"]);
});

for (const [size, padding] of [["small", ""], ["large", "x".repeat(5_000)]]) {
  Deno.test(`a ${size} document that another server writes before every read reaches the reader`, async () => {
    const url = await postgres.newDatabase();
    await using writer = await member(url, "writer");
    await using store = await member(url, "reader");
    await using db = new Database(url);
    let latest = "";
    const write = (by: DID) => writer.write(setting([[acme, ":hot", latest += `${padding}!`]], by));
    const reader = new Reader(db, store.arbiter);
    const all = reader.all.bind(reader);
    reader.all = (text, values) => write(zeta).then(() => all(text, values));
    await write(acme);
    const slice = await store.readChangeLog(ALL);
    const { entries } = await withDocuments(reader, slice, ALL);
    assertEquals(
      entries.map(({ position, by, text }) => [position, by, text]),
      [[slice.entries[0].position, zeta, JSON.stringify(latest)]],
    );
  });
}

Deno.test("a reader beside three writers ends with every document", async () => {
  const url = await postgres.newDatabase();
  await using stack = new AsyncDisposableStack();
  const reader = stack.use(await member(url, "reader"));
  const expected = new Map<string, string>();
  let writing = true;
  const writers = Promise.all(["a", "b", "c"].map(async (name, w) => {
    const store = stack.use(await member(url, name));
    for (let i = 0; i < 120; i++) {
      const keys = Array.from({ length: i % 40 === w ? 300 : 1 }, (_, k) => `:${i}.${k}`);
      await store.write(setting([...keys, ":hot"].map((key) => [didOf(name), key, `${i}`])));
      for (const key of [...keys, ":hot"]) expected.set(didOf(name) + key, `"${i}"`);
    }
  })).finally(() => writing = false);
  const seen = new Map<string, string | undefined>();
  for (let after = 0, reads = 0; reads < 100_000; reads++) {
    const wasWriting = writing;
    const { entries, next, last } = await reader.readChanges({ ...ALL, after, limit: 100 });
    for (const { space, key, text } of entries) seen.set(space + key, text);
    if ((after = next) === last && !wasWriting) break;
  }
  await writers;
  assertEquals(seen, expected);
});

Deno.test("interleaved spaces keep their order across blocks and windows, at any size of slice", async () => {
  const url = await postgres.newDatabase();
  await using store = await member(url);
  const spaces = [acme, team, zeta];
  const writes = Array.from(
    { length: 1_900 },
    (_, i): [DID, string, string] => [spaces[i * i % 7 % 3], `:\0\x01é${i}`, "\x01"],
  );
  await store.write(setting(writes.slice(0, 1_300)));
  await file(url, store);
  await store.write(setting(writes.slice(1_300)));
  assertEquals(await mixedRows(url), 3);
  for (const query of [{ limit: 37 }, { limit: 256 }, { limit: 1_200 }, { bytes: 9_000 }]) {
    assertEquals(keysOf(await readAll(store, query)), writes.map(([, key]) => key));
    assertEquals(
      keysOf(await readAll(store, { ...query, tree: acme })),
      writes.filter(([space]) => space !== zeta).map(([, key]) => key),
    );
  }
});

for (const [name, gone, kept] of [["child", team, acme], ["root", acme, team]] as const) {
  Deno.test(`the purge of a ${name} takes its ids out of the log, and no others`, async () => {
    const url = await postgres.newDatabase();
    await using store = await member(url);
    await store.write(setting([[gone, `:of:${gone}`, "list"]]));
    await using db = new Database(url);
    const filing = new ChangeFiling(db, new Reader(db, store.arbiter));
    for (let i = 0; i < 260; i++) {
      // More filed rows than one slice of a purge takes, and some mixed ones.
      if (i < 258) await filing.fileSome(store.arbiter.member);
      await store.write(
        setting([[gone, ":secret", i % 2 ? undefined : "x"], [kept, `:${i}`, "x"]]),
      );
    }
    await store.write({ ...setting([]), erased: [gone] });
    const secrets = async () =>
      (await sql(url, "SELECT FROM changes WHERE entries ~ 'secret'")).length;
    const before = await readAll(store);
    assertEquals([before.length, await secrets()], [261, 260]);
    while (await store.purge(gone));
    assertEquals([await readAll(store), await secrets()], [before, 0]);
  });
}

Deno.test("a write adds one row however many trees it has, and later writes file it", async () => {
  const url = await postgres.newDatabase();
  await using store = await member(url);
  const trees = Array.from({ length: 100 }, (_, i) => didOf(`tree ${i}`));
  const write = (value: string) => store.write(setting(trees.map((tree) => [tree, ":a", value])));
  await write("first");
  assertEquals((await sql(url, "SELECT FROM changes")).length, 1);
  for (let i = 0; i < 100; i++) await write(`${i}`);
  assert(await mixedRows(url) <= 40);
  assert((await sql(url, "SELECT FROM changes")).length <= 240);
  assertEquals((await readAll(store, { tree: trees[7] })).map(({ text }) => text), ['"99"']);
});

Deno.test("the next server goes on from a tree's cursor, and files what the last one left", async () => {
  const url = await postgres.newDatabase();
  await using old = await member(url, "old");
  await old.write(setting([[acme, ":seen", "x"], [zeta, ":other", "x"]]));
  const query = { tree: acme, after: (await old.readChanges({ ...ALL, tree: acme })).next };
  await old.write(setting([[zeta, ":another", "x"], [team, ":unseen", "x"]]));
  await old.arbiter.leave();
  await using next = await member(url, "next");
  assertEquals(keysOf(await readAll(next, query)), [":unseen"]);
  await next.write(setting([[acme, ":new", "x"]]));
  assertEquals(await mixedRows(url), 1);
  assertEquals(keysOf(await readAll(next, query)), [":unseen", ":new"]);
});

Deno.test("two servers that file at once keep each entry once", async () => {
  const url = await postgres.newDatabase();
  await using a = await member(url, "a");
  await using b = await member(url, "b");
  await b.write(setting([[zeta, ":1", "x"]]));
  await file(url, a, async () => {
    await b.write(setting([[acme, ":2", "x"]]));
    await file(url, b);
  });
  assertEquals(keysOf((await a.readChangeLog({ ...ALL, tree: acme })).entries), [":2"]);
  await a.write(setting([[acme, ":3", "x"]]));
  await file(url, a, () => file(url, b));
  assertEquals(keysOf(await readAll(a)), [":1", ":2", ":3"]);
  assertEquals(keysOf(await readAll(a, { tree: acme })), [":2", ":3"]);
});

Deno.test("two servers that compact at once lose no entry, and lower no horizon", async () => {
  const url = await postgres.newDatabase();
  await using a = await member(url, "a");
  await using b = await member(url, "b");
  await a.write(setting([[acme, ":1"], [acme, ":2"], [acme, ":3", "x"], [zeta, ":4"]]));
  const [one, two, three, four] = (await a.readChangeLog(ALL)).entries;
  const dropping = (store: Store, ...drop: (typeof one)[]) =>
    store.compactChangeLog({
      drop,
      horizons: drop.map(({ space, position }) => ({ tree: space, position })),
    });
  await Promise.all([dropping(a, one, two, four), dropping(b, one, two)]);
  await dropping(b, one, four);
  const { entries, horizon } = await b.readChangeLog(ALL);
  assertEquals([entries, horizon], [[three], four.position]);
  assertEquals((await a.readChangeLog({ ...ALL, tree: acme })).horizon, two.position);
});

Deno.test("the log's growth counts every server's filed entries, and is estimated when they are many", async () => {
  const url = await postgres.newDatabase();
  await using a = await member(url, "a");
  await using b = await member(url, "b");
  await a.write(setting([[acme, ":1", "x"], [team, ":2", "x"]]));
  await file(url, a);
  assertEquals((await a.readCompaction()).grown, 2);
  await b.write(setting([[zeta, ":3", "x"]]));
  assertEquals((await a.readCompaction()).grown, 2);
  await file(url, b);
  assertEquals((await a.readCompaction()).grown, 3);
  const mark = { position: (await a.readChangeLog(ALL)).last, kept: 3 };
  await b.compactChangeLog({ drop: [], horizons: [], mark });
  assertEquals(await a.readCompaction(), { ...mark, grown: 0 });
  await sql(
    url,
    `INSERT INTO changes SELECT nextval('change_blocks'), 0, 2, '', '', '' FROM generate_series(1, 30000);
    UPDATE compaction SET filed = (SELECT max(until) FROM changes)`,
  );
  assertEquals(Math.round((await a.readCompaction()).grown / 1_000), 60);
});

Deno.test("after a restore that lost the sequence, new entries still come last", async () => {
  const url = await postgres.newDatabase();
  for (const key of [":old", ":new"]) {
    await using store = await member(url);
    await store.write(setting([[acme, `${key}1`, "x"]]));
    await store.write(setting([[acme, `${key}2`, "x"]]));
    assert(keysOf(await readAll(store)).at(-1) === `${key}2`);
    await store.arbiter.leave();
    await sql(url, "SELECT setval('change_blocks', 0)");
    await markRestored(url, true);
  }
});
