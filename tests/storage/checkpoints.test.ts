import { assert, assertEquals } from "@std/assert";
import type { DatabaseSync } from "node:sqlite";
import { ABSENT } from "../../protocol/document/commit.ts";
import { patched } from "../../protocol/json/draft.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { Patch } from "../../protocol/json/patch.ts";
import { jsonSize } from "../../storage/server/cache/json_size.ts";
import { LARGE } from "../../storage/server/cache/large_values.ts";
import { openDatabase } from "../../storage/server/store/sqlite/file.ts";
import { JOURNAL_LIMITS } from "../../storage/server/store/sqlite/journal.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import { didOf } from "../support/keys.ts";
import { ManualClock } from "../support/manual_clock.ts";

const space = didOf("space");

/** A store, what its documents should be, and a count of the documents that it has written out. */
class Subject implements Disposable {
  readonly db: DatabaseSync = openDatabase(":memory:", new ManualClock());
  readonly values = new Map<string, Json>();
  store: SqliteStore;
  readonly #limits: typeof JOURNAL_LIMITS;

  constructor(limits = JOURNAL_LIMITS) {
    this.#limits = limits;
    this.store = new SqliteStore(this.db, { journalLimits: limits });
    this.db.exec(`CREATE TEMP TABLE written (key);
      CREATE TEMP TRIGGER inserted AFTER INSERT ON documents BEGIN INSERT INTO written VALUES (new.key); END;
      CREATE TEMP TRIGGER updated AFTER UPDATE ON documents BEGIN INSERT INTO written VALUES (new.key); END`);
  }

  count(table: string): number {
    return this.db.prepare(`SELECT count(*) AS n FROM ${table}`).get()!.n as number;
  }

  write(key: string, patch: Patch, spaces: Parameters<SqliteStore["write"]>[0]["spaces"] = []) {
    const value = patched(this.values.get(key), patch);
    if (value === undefined) this.values.delete(key);
    else this.values.set(key, value);
    const head = value === undefined
      ? { version: ABSENT, size: 0 }
      : { version: "v", size: jsonSize(value) };
    return this.store.write({
      documents: [{ space, key, patch, ...head }],
      watermarks: [],
      spaces,
    });
  }

  async crashAndCompare(): Promise<void> {
    this.store = new SqliteStore(this.db, { journalLimits: this.#limits });
    await this.compare();
  }

  async compare(): Promise<void> {
    const texts = await this.store.readTexts(
      [...this.values.keys()].map((key) => ({ space, key })),
    );
    assertEquals(texts, [...this.values.values()].map((value) => JSON.stringify(value)));
  }

  [Symbol.dispose](): void {
    this.db.close();
  }
}

Deno.test("small edits write out no document, whatever the documents' sizes add up to", async () => {
  using subject = new Subject();
  const edit = (i: number) => ({
    ...{ space, key: `:${i % 100}`, version: `${i}`, size: 2 ** 20 },
    patch: [["increment", ["n"], 1]] as const,
  });
  for (let i = 0; i < 300; i++) {
    await subject.store.write({ documents: [edit(i)], watermarks: [], spaces: [] });
  }
  assertEquals([subject.count("written"), subject.count("journal")], [0, 300]);
});

Deno.test("a full journal is shortened a slice at a time, and keeps pace", async () => {
  using subject = new Subject({ text: 2 ** 30, rows: 100 });
  let most = 0;
  for (let i = 0; i < 400; i++) {
    const before = subject.count("written");
    await subject.write(`:${i}`, [["set", [], "x".repeat(10_000)]]);
    most = Math.max(most, subject.count("written") - before);
  }
  assert(most > 0 && most < 30, `one write moved ${most} documents`);
  assert(subject.count("documents") >= 299);
});

Deno.test("the documents of one long record are moved in whole slices", async () => {
  using subject = new Subject({ text: 2 ** 30, rows: 1_000 });
  const patch: Patch = [["set", [], "x".repeat(2_000)]];
  const documents = Array.from({ length: 1_500 }, (_, i) => (
    { space, key: `:${i}`, version: "v", size: 2_002, patch }
  ));
  await subject.store.write({ documents, watermarks: [], spaces: [] });
  await subject.write(":small", [["set", [], 1]]);
  const moved = subject.count("written");
  assert(moved > 50 && moved < 100, `one write moved ${moved} documents`);
});

Deno.test("a large document is folded over several writes, and keeps the edits that come meanwhile", async () => {
  using subject = new Subject({ text: 2_000, rows: 100 });
  await subject.write(":large", [["set", [], { n: 0, text: "x".repeat(2 * LARGE) }]]);
  assertEquals(subject.count("written"), 1);
  let writes = 0;
  const length = () => subject.db.prepare("SELECT sum(length(record)) AS n FROM journal").get()!.n;
  for (; subject.count("written") === 1 && writes < 100;) {
    if (length() as number > 2_000) writes++;
    await subject.write(":large", [["increment", ["n"], 1]]);
  }
  assert(writes > 2 && writes < 20, `the fold took ${writes} writes`);
  await subject.compare();
  await subject.crashAndCompare();
});

Deno.test("a large document that is written again with the same content during its fold keeps its new version", async () => {
  using subject = new Subject({ text: 8 * LARGE, rows: 100 });
  const patch: Patch = [["set", [], { text: "x".repeat(9 * LARGE) }], ["set", ["n"], 1]];
  const document = { space, key: ":large", size: jsonSize(patched(undefined, patch)!), patch };
  const write = (version: string) =>
    subject.store.write({ documents: [{ ...document, version }], watermarks: [], spaces: [] });
  await write("first");
  await subject.write(":small", [["set", [], 1]]);
  await write("second");
  assertEquals(subject.count("documents"), 0);
  for (let i = 0; i < 100; i++) await subject.write(":small", [["set", [], i]]);
  assert(subject.count("documents") > 0);
  assertEquals((await subject.store.readHeads([document]))[0]?.version, "second");
});

Deno.test("a crash at any point of the checkpoints applies each patch and charges each space once", async () => {
  using subject = new Subject({ text: 30_000, rows: 12 });
  const { random } = new ManualClock(7);
  const creator = didOf("alice");
  for (let i = 0; i < 400; i++) {
    const key = `:${Math.floor(random() * 16)}`;
    const roll = random();
    const patch: Patch = roll < 0.05
      ? [["delete", []]]
      : roll < 0.3
      ? [["set", [], { text: "x".repeat(roll < 0.07 ? LARGE : 60_000) }]]
      : [["push", ["list"], [i]]];
    await subject.write(key, patch, [{ space: `${space}${i}`, bytes: i, creator }]);
    if (i % 90 === 45) {
      await subject.store.expire(
        { period: { number: i, startedAt: 0 }, open: [], idle: [] },
      );
    }
    if (i % 23 === 0) await subject.crashAndCompare();
    assertEquals(await subject.store.countSpaces([creator]), [i + 1]);
  }
  const keys = await subject.store.listKeys({ space, of: "documents", limit: 100 });
  assertEquals(keys.toSorted(), [...subject.values.keys()].sort());
});
