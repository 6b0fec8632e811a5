import { assert, assertEquals } from "@std/assert";
import type { DID } from "../../protocol/identity/did.ts";
import type { Changes } from "../../storage/server/store/store.ts";
import { openDatabase } from "../../storage/server/store/sqlite/file.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import { didOf } from "../support/keys.ts";
import { ManualClock } from "../support/manual_clock.ts";
import { checkAgainstModel, readAll } from "./change_log_suite.ts";
import { setting } from "./removal_suite.ts";

/** A store with a short journal, whose restart is a crash. */
function crashing(journalLimits: { text: number; rows: number }) {
  const db = openDatabase(":memory:", new ManualClock());
  const it = {
    db,
    store: new SqliteStore(db, { journalLimits }),
    write: (changes: Partial<Changes>) =>
      it.store.write({ documents: [], watermarks: [], spaces: [], ...changes }),
    restart: () => Promise.resolve(void (it.store = new SqliteStore(db, { journalLimits }))),
    [Symbol.dispose]: () => db.close(),
  };
  return it;
}

Deno.test("followers agree with a model through crashes, while the journal drains", async () => {
  for (let seed = 0; seed < Number(Deno.env.get("SEEDS") ?? 6); seed++) {
    using it = crashing({ text: [1_000, 20_000, 200_000][seed % 3], rows: 150 });
    await checkAgainstModel(it, seed, 250);
  }
});

Deno.test("entries that are replaced in the journal never reach the table", async () => {
  using it = crashing({ text: 2_000, rows: 100 });
  const [space, by] = [didOf("space"), didOf("alice")];
  for (let i = 0; i < 100; i++) {
    const document = { ...setting(space, ":hot", i), version: `v.${i}` };
    await it.write({ documents: [document], changeLog: [{ ...document, by }] });
  }
  const { grown } = await it.store.readCompaction();
  assert(grown < 10, `${grown} entries reached the table`);
  assertEquals((await readAll(it.store)).changes.map(({ text }) => text), ["99"]);
});

Deno.test("a tree's entries are read in order from the indexed rows, the newest rows and the journal", async () => {
  using it = crashing({ text: 20_000, rows: 200 });
  const spaces = Array.from({ length: 100 }, (_, i) => didOf(`space ${i}`));
  const keys = Array.from({ length: 150 }, (_, i) => `:${i}`);
  for (const key of keys) {
    const documents = spaces.map((space) => setting(space, key, 1));
    await it.write({ documents, changeLog: documents });
  }
  const kinds = it.db.prepare("SELECT DISTINCT indexed FROM change_log").all();
  assertEquals(kinds.length, 2);
  assertEquals((await readAll(it.store, { tree: spaces[7] })).changes.map(({ key }) => key), keys);
  assertEquals((await readAll(it.store)).changes.length, spaces.length * keys.length);
});

Deno.test("a row that mixes spaces gives a tree only its own entries, and nobody those of a deleted space", async () => {
  using it = crashing({ text: 1, rows: 1 });
  const spaces = Array.from({ length: 6 }, (_, i) => didOf(`space ${i}`));
  const documents = spaces.map((space) => setting(space, ":note", 1));
  await it.write({ documents, changeLog: documents });
  await it.write({ documents: [setting(spaces[0], "!unlogged", 1)] });
  await it.write({ erased: [spaces[5]] });
  assertEquals(it.db.prepare("SELECT tree FROM change_log").all().map(({ tree }) => tree), [null]);
  const spacesIn = async (tree?: DID) =>
    (await it.store.readChangeLog({ tree, after: 0, limit: 9 })).entries.map(({ space }) => space);
  assertEquals(await spacesIn(spaces[2]), [spaces[2]]);
  assertEquals(await spacesIn(), spaces.slice(0, 5));
});
