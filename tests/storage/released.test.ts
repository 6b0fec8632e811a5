import { assertEquals } from "@std/assert";
import { DatabaseSync } from "node:sqlite";
import { checkStore } from "../../host/server/mod.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import { tempFolder } from "../support/process.ts";
import { readDump } from "./released/content.ts";
import { assertKeepsSessions, assertLogsAll, assertServesAll } from "./released/opens_whole.ts";

Deno.test("a SQLite store of format 4 opens whole, with what a crash left in its journal", async () => {
  using folder = tempFolder();
  const path = `${folder.path}/store.db`;
  const dump = readDump("sqlite_4.sql");
  {
    using db = new DatabaseSync(path);
    db.exec(`BEGIN; ${dump.sql} COMMIT`);
    assertEquals(db.prepare("SELECT * FROM journal").all().length, 4);
  }
  assertEquals((await checkStore(path)).problems, []);
  const store = SqliteStore.open(path);
  await assertLogsAll(store, dump);
  await assertKeepsSessions(store, dump).finally(() => store.close());
  await assertServesAll(path, dump);
  assertEquals((await checkStore(path)).problems, []);
});
