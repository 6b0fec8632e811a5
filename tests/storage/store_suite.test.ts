import { DatabaseSync } from "node:sqlite";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import { tempFolder } from "../support/process.ts";
import { storeSuite } from "./store_suite.ts";

storeSuite("SQLite", () => {
  const folder = tempFolder();
  const path = `${folder.path}/store.db`;
  return Promise.resolve({
    open: () => Promise.try(() => SqliteStore.open(path)),
    setFormat(format) {
      using db = new DatabaseSync(path);
      return Promise.resolve(db.exec(`PRAGMA user_version = ${format}`));
    },
    [Symbol.asyncDispose]: () => Promise.resolve(folder[Symbol.dispose]()),
  });
});
