import { assert, assertEquals } from "@std/assert";
import { systemClock } from "../../protocol/async/clock.ts";
import { TOP } from "../../protocol/query/sort_key.ts";
import { indexesOf } from "../../storage/server/store/index_prefix.ts";
import { openDatabase } from "../../storage/server/store/sqlite/file.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import type { EntryChange } from "../../storage/server/store/store.ts";
import { didOf } from "../support/keys.ts";
import { setting } from "./removal_suite.ts";

const space = didOf("space");
const INDEXES = ["a", "b"].map((name) => indexesOf(space) + name);
const LIMIT = 12_000;

function opened(entryLogLimit = LIMIT) {
  const db = openDatabase(":memory:", systemClock);
  const site = {
    store: new SqliteStore(db, { entryLogLimit }),
    crash: () => site.store = new SqliteStore(db, { entryLogLimit }),
    read: (sql: string) => Object.values(db.prepare(sql).get()!)[0] as number,
    write: (entries: EntryChange[], isCommit = true) =>
      site.store.write({
        documents: isCommit ? [setting(space, ":a", 1)] : [],
        watermarks: [],
        spaces: [],
        entries,
      }),
    [Symbol.dispose]: () => db.close(),
  };
  return site;
}

Deno.test("indexes are right through sweeps, builds and crashes, and their log stays short", async () => {
  using site = opened();
  const models = INDEXES.map(() => new Set<string>());
  let seed = 1;
  const random = (below: number) => (seed = seed * 48_271 % 2_147_483_647) % below;
  for (let step = 0; step < 200; step++) {
    const entries = INDEXES.flatMap((index, i) =>
      [...new Set(Array.from({ length: 20 }, () => `${random(600)}.`))].map((key) => {
        const stays = random(4) > 0;
        models[i][stays ? "add" : "delete"](key);
        return { index, key, item: stays ? key : null };
      })
    );
    await site.write(entries, random(5) > 0);
    if (random(12) === 0) site.crash();
    const i = step % 2;
    const [found] = await site.store.scanIndex({
      index: INDEXES[i],
      ranges: [["", TOP]],
      limit: 600,
    });
    assertEquals(found.map(({ item }) => item).join(), [...models[i]].sort().join());
    assert(site.read("SELECT total(length(record)) FROM entry_log") < 2 * LIMIT);
  }
});

Deno.test("long keys that follow many short ones do not outrun the sweep", async () => {
  using site = opened(100_000);
  const entries = (count: number, key: (i: number) => string) =>
    Array.from({ length: count }, (_, i) => ({ index: INDEXES[0], key: key(i), item: "a" }));
  await site.write(entries(8_000, (i) => `z${i}.`));
  for (let step = 0; step < 30; step++) {
    await site.write(entries(20, (i) => `${step} ${i}`.padEnd(2_000, ".")));
    assert(site.read("SELECT total(length(record)) FROM entry_log") < 600_000);
  }
});

Deno.test("a purge removes a space's entries from the log too", async () => {
  using site = opened();
  await site.write([{ index: INDEXES[0], key: "secret", item: "a" }]);
  const left = () =>
    ["entry_log", "pending_entries"].map((t) => site.read(`SELECT count(*) FROM ${t}`));
  assertEquals(left(), [1, 1]);
  await site.store.write({ documents: [], watermarks: [], spaces: [], erased: [space] });
  while (await site.store.purge(space));
  assertEquals(left(), [0, 0]);
});
