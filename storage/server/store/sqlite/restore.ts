import { existsSync, linkSync, renameSync, rmSync, statSync } from "node:fs";
import type { DatabaseSync, SQLInputValue } from "node:sqlite";
import { systemClock } from "../../../../protocol/async/clock.ts";
import { StoreError } from "../../../../protocol/errors/errors.ts";
import { finishDeletions } from "../finish_deletions.ts";
import { backupStore, DATABASE_FILES, flush, moveDurably } from "./backup.ts";
import { carryKeys } from "./carried_keys.ts";
import { carryLists } from "./carried_lists.ts";
import { checkStore } from "./check.ts";
import type { FileJobOptions } from "./copy.ts";
import { lockStore, openDatabase, openSnapshot, requireFile, storeTarget } from "./file.ts";
import { inTransaction, rowsOf } from "./statements.ts";
import { SqlitePurges } from "./purges.ts";
import { SqliteStore } from "./sqlite_store.ts";
import { workFolder } from "./work_folder.ts";

/** How to restore. */
export interface RestoreOptions extends FileJobOptions {
  /** Where the old store's access lists can't be read, trust the backup's at once. */
  readonly confirm?: boolean;
}

/** What a restore did. */
export interface RestoreResult {
  /**
   * `carried`: the old store's access lists apply. `confirmed`: the backup's do. `unconfirmed`: only
   * service DIDs are admitted, until `confirmRestore`.
   */
  readonly lists: "carried" | "confirmed" | "unconfirmed";
  /** Where the old store is now, if there was one. */
  readonly previous?: string;
}

/** The tables about access. Like the lists, they do not go back in time. */
const CARRIED_TABLES = ["access_log", "creators", "memberships", "dues", "disabled"];

/** Puts a backup in the place of a store that no server is using. The old store is kept beside it. */
export async function restoreStore(
  backup: string,
  store: string,
  options: RestoreOptions = {},
): Promise<RestoreResult> {
  using _lock = lockStore(store);
  store = storeTarget(store);
  const exists = existsSync(store);
  if (exists && !statSync(store).isFile()) {
    throw new StoreError(`Can't restore to ${JSON.stringify(store)}: it is not a file`, {
      code: "open",
    });
  }
  using work = workFolder(store);
  const copy = work.file;
  await backupStore(backup, copy, options);
  const [problem] = (await checkStore(copy, options)).problems;
  if (problem) {
    throw new StoreError(`Can't restore ${JSON.stringify(backup)}. ${problem}`, {
      code: "backup",
    });
  }
  let lists: RestoreResult["lists"] = options.confirm ? "confirmed" : "unconfirmed";
  {
    // Settling the copy can add to its log.
    const position = endOfLog(copy);
    using db = await openSettled(copy);
    if (exists && await carryAccess(store, { db, position })) lists = "carried";
    db.prepare("UPDATE server SET generation = ?, unconfirmed = ?")
      .run(systemClock.token(12), lists === "unconfirmed" ? 1 : 0);
  }
  flush(copy);
  // The steps above block this thread, and an abort that came meanwhile must be heard first.
  await new Promise<void>((resolve) => systemClock.after(1, resolve));
  options.signal?.throwIfAborted();
  const previous = `${store}.before-${new Date().toISOString().replace(/[-:.]/g, "")}`;
  replaceStore(store, { copy, previous });
  return exists ? { lists, previous } : { lists };
}

/** Gives the store's files the name `previous` and `copy` the store's, or on a failure changes nothing. */
function replaceStore(store: string, { copy, previous }: { copy: string; previous: string }): void {
  const moved: string[] = [];
  try {
    // A link, so that there is no moment at which a server would find no store and make a new one.
    if (existsSync(store)) linkSync(store, previous);
    for (const ending of DATABASE_FILES.slice(1).filter((ending) => existsSync(store + ending))) {
      renameSync(store + ending, previous + ending);
      moved.push(ending);
    }
    moveDurably(copy, store);
  } catch (error) {
    if (existsSync(copy)) {
      for (const ending of moved) renameSync(previous + ending, store + ending);
      rmSync(previous, { force: true });
    }
    throw error;
  }
}

/** Returns whether a restore was waiting for this. */
export function confirmFile(store: string): boolean {
  requireFile(store);
  using _lock = lockStore(store);
  using db = openDatabase(store, systemClock);
  return db.prepare("UPDATE server SET unconfirmed = 0 WHERE unconfirmed").run().changes > 0;
}

/** Opens a store with all that it holds in its tables: nothing in its journal, and nothing to delete. */
export async function openSettled(path: string): Promise<DatabaseSync> {
  const db = openDatabase(path, systemClock);
  const store = new SqliteStore(db);
  try {
    await finishDeletions(store);
    new SqlitePurges(db).finish();
  } finally {
    await store.close();
  }
  return openDatabase(path, systemClock);
}

function endOfLog(store: string): number {
  using db = openSnapshot(store);
  return db.prepare("SELECT coalesce(max(position), 0) AS last FROM access_log").get()!
    .last as number;
}

/**
 * Returns whether the old store could be read, and is known to be the later one. `position` is where the
 * backup's access log ended.
 */
async function carryAccess(
  oldStore: string,
  { db, position }: { db: DatabaseSync; position: number },
): Promise<boolean> {
  try {
    if (endOfLog(oldStore) < position) return false;
    using old = await openSettled(oldStore);
    const [theirs, ours] = [old, db].map((side) => side.prepare("SELECT * FROM server").get()!);
    if (theirs.audience !== ours.audience || theirs.unconfirmed) return false;
    inTransaction(db, () => {
      for (const table of CARRIED_TABLES) {
        db.exec(`DELETE FROM ${table}`);
        copyRows(rowsOf(old, table), db, table);
      }
      carryLists(old, db, position);
      carryKeys(old, db);
    });
    return true;
  } catch {
    return false;
  }
}

function copyRows(
  rows: Iterable<Record<string, SQLInputValue>>,
  db: DatabaseSync,
  table: string,
): void {
  let insert;
  for (const row of rows) {
    const values = Object.values(row);
    (insert ??= db.prepare(`INSERT INTO ${table} VALUES (${values.map(() => "?")})`)).run(
      ...values,
    );
  }
}
