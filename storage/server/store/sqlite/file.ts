// Opening a SQLite file as a store, and telling what its errors mean.
import { existsSync, lstatSync, readlinkSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { DatabaseSync } from "node:sqlite";
import type { Clock } from "../../../../protocol/async/clock.ts";
import { messageOf, StoreError, ValidationError } from "../../../../protocol/errors/errors.ts";
import { isPostgresUrl, mayHoldPassword } from "../location.ts";
import { eraseLeftovers, FIRST_ERASING_FORMAT } from "./erasure.ts";
import { defineFunctions, formatOf, migrate } from "./format.ts";
import { inTransaction, run } from "./statements.ts";

// Result codes, from https://sqlite.org/rescode.html. The low byte is the primary code.
const BUSY = 5;
const LOCKED = 6;
const IOERR = 10;
const FULL = 13;
const IOERR_WRITE = 778;

function resultCode(error: unknown): number {
  return (error as { errcode?: number }).errcode ?? 0;
}

function isContention(error: unknown): boolean {
  return [BUSY, LOCKED].includes(resultCode(error) & 0xff);
}

/** A user's disk quota that has run out shows only as a failed write. */
export function isFull(error: unknown): boolean {
  return [FULL, IOERR_WRITE].includes(resultCode(error));
}

/** What a failed statement means to the server. */
export function toStoreError(error: unknown): StoreError {
  const code = resultCode(error);
  // After a failed flush the log may hold the whole transaction, and a restart would recover it.
  const mayRecover = (code & 0xff) === IOERR && code !== IOERR_WRITE;
  return new StoreError(messageOf(error), {
    retriable: isContention(error),
    outcome: mayRecover ? "unknown" : "rejected",
  });
}

/** Opens a file, and closes it again if `prepare` throws. The error then names the file. */
function opened(
  path: string,
  readOnly: boolean,
  prepare: (db: DatabaseSync) => void,
  name = path,
): DatabaseSync {
  let db: DatabaseSync | undefined;
  try {
    if (!readOnly && path !== ":memory:") createPrivately(path);
    prepare(db = new DatabaseSync(path, { readOnly }));
    return db;
  } catch (error) {
    db?.close();
    const cause = isContention(error) ? "another server is using it" : messageOf(error);
    const code = isContention(error) ? "locked" : error instanceof StoreError ? error.code : "open";
    throw new StoreError(`Can't open the store ${JSON.stringify(name)}: ${cause}`, { code });
  }
}

/**
 * Keeps every other writer from the store at `path`, until it is disposed of or the process ends.
 * The lock is on a file beside the store, so that a backup can read the store itself.
 */
export function lockStore(path: string): DatabaseSync | undefined {
  refuseUrl(path);
  if (path === ":memory:") return undefined;
  return opened(
    lockPath(path),
    false,
    (db) => {
      run(db, "PRAGMA journal_mode = MEMORY");
      run(db, "BEGIN EXCLUSIVE");
    },
    path,
  );
}

export function lockPath(store: string): string {
  return `${storeTarget(store)}-lock`;
}

/** Opens or creates a store, in the current format. A file that is not ours is left untouched. */
export function openDatabase(path: string, clock: Clock): DatabaseSync {
  return opened(path, false, (db) => {
    const format = formatOf(db);
    // On macOS a plain `fsync` leaves the data in the drive's cache.
    db.exec("PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON");
    if (format > 0 && format < FIRST_ERASING_FORMAT) eraseLeftovers(db);
    db.exec("PRAGMA secure_delete = ON");
    // The cache holds the pages that one step of building an index changes, so each is written once.
    db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY;
      PRAGMA cache_size = -16384; PRAGMA journal_size_limit = ${64 * 2 ** 20}`);
    defineFunctions(db);
    inTransaction(db, () => migrate(db, clock));
  });
}

/** A store as it is at this moment, for reading. A server may go on writing to it. */
export function openSnapshot(path: string): DatabaseSync {
  requireFile(path);
  return opened(path, true, (db) => {
    db.exec("PRAGMA busy_timeout = 10000; BEGIN");
    if (formatOf(db) === 0) throw new StoreError("it is empty", { code: "format" });
  });
}

export function requireFile(path: string): void {
  refuseUrl(path);
  if (existsSync(path)) return;
  throw new StoreError(`Can't open the store ${JSON.stringify(path)}: there is no such file`, {
    code: "open",
  });
}

/** A URL may hold a password, so the message does not show it. */
export function refuseUrl(path: string): void {
  if (!mayHoldPassword(path)) return;
  throw new ValidationError(
    isPostgresUrl(path)
      ? "This works on a SQLite file: for PostgreSQL, use its own tools, such as pg_dump"
      : "A store must be a file's path or a postgres:// URL",
    { code: "option" },
  );
}

function createPrivately(path: string): void {
  try {
    writeFileSync(path, "", { flag: "wx", mode: 0o600 });
  } catch (error) {
    if ((error as { code?: string }).code !== "EEXIST") throw error;
  }
}

/** Where the store at `path` really is, even if it is a link to a file that is not there. */
export function storeTarget(path: string): string {
  for (let hops = 0; hops < 32; hops++) {
    if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) break;
    path = resolve(dirname(path), readlinkSync(path));
  }
  return path;
}
