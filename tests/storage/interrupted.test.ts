import { assert, assertEquals, assertRejects } from "@std/assert";
import { DatabaseSync } from "node:sqlite";
import { backupStore, restoreStore } from "../../host/server/mod.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import { workFolder } from "../../storage/server/store/sqlite/work_folder.ts";
import { tempFolder } from "../support/process.ts";

/** A store that takes more than one step to copy. */
async function storeInFolder() {
  const folder = tempFolder();
  const store = `${folder.path}/store.db`;
  await SqliteStore.open(store).close();
  using db = new DatabaseSync(store);
  db.exec("INSERT INTO chunks VALUES ('upload', 0, zeroblob(5000000))");
  const names = () =>
    [...Deno.readDirSync(folder.path)].map(({ name }) => name)
      .filter((name) => !name.startsWith("store.db-")).sort();
  return { ...folder, store, backup: `${folder.path}/backup.db`, names };
}

Deno.test("a backup or a restore that is aborted or fails leaves nothing", async () => {
  using site = await storeInFolder();
  const aborting = () => {
    const controller = new AbortController();
    return { signal: controller.signal, onProgress: () => controller.abort(new Error("Enough")) };
  };
  await assertRejects(() => backupStore(site.store, site.backup, aborting()), Error, "Enough");
  assertEquals(site.names(), ["store.db"]);
  await backupStore(site.store, site.backup);
  const { ino } = Deno.statSync(site.store);
  await assertRejects(() => restoreStore(site.backup, site.store, aborting()), Error, "Enough");
  const onProgress = () => assert(false, "A bug");
  await assertRejects(() => restoreStore(site.backup, site.store, { onProgress }), Error, "A bug");
  assertEquals([site.names(), Deno.statSync(site.store).ino], [["backup.db", "store.db"], ino]);
});

Deno.test("a backup removes what a killed one left, spares one that is running, and frees its thread", async () => {
  using site = await storeInFolder();
  using running = workFolder(site.backup);
  Deno.writeTextFileSync(running.file, "half a copy");
  const [inUse] = site.names();
  // A kill leaves the files, and releases the lock.
  const left = `${site.path}/.postern-unfinished-killed`;
  Deno.mkdirSync(left);
  Deno.writeTextFileSync(`${left}/copy-lock`, "");
  let hasTurned = false;
  setTimeout(() => hasTurned = true);
  await backupStore(site.store, site.backup);
  assertEquals([site.names(), hasTurned], [[inUse, "backup.db", "store.db"], true]);
});
