// Opening a SQLite file as a store, and telling what its errors mean.
import { writeFileSync } from "node:fs";
import { DatabaseSync, type StatementSync } from "node:sqlite";
import { fromBase64Url } from "../../../protocol/base64url.ts";
import type { Clock } from "../../../protocol/async/clock.ts";
import { didOfPublicKey } from "../../../protocol/did.ts";
import { messageOf, StoreError } from "../../../protocol/errors.ts";

/** The layout below and the journal's records. A change to either needs a new number. */
export const FORMAT_VERSION = 1;
/** "Pstn", which marks a SQLite file as ours. */
const APPLICATION_ID = 0x5073746e;

// Keys are stored as JSON text, because SQLite's text loses NULs and lone surrogates.
const SCHEMA = `
  CREATE TABLE server (audience TEXT NOT NULL, era INTEGER NOT NULL, era_started REAL NOT NULL) STRICT;
  CREATE TABLE spaces (space TEXT PRIMARY KEY, bytes INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE creators (creator TEXT PRIMARY KEY, spaces INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE documents (
    space TEXT NOT NULL, key TEXT NOT NULL, version TEXT NOT NULL, size INTEGER NOT NULL,
    value TEXT NOT NULL, UNIQUE (space, key)
  ) STRICT;
  CREATE TABLE marks (
    space TEXT NOT NULL, key TEXT NOT NULL, era INTEGER NOT NULL, mark TEXT NOT NULL,
    PRIMARY KEY (space, key)
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE access_log (
    position INTEGER PRIMARY KEY AUTOINCREMENT, space TEXT NOT NULL, grantee TEXT NOT NULL, level TEXT
  ) STRICT;
  CREATE INDEX access_by_grantee ON access_log (grantee);
  CREATE TABLE blobs (
    space TEXT NOT NULL, hash TEXT NOT NULL, upload TEXT NOT NULL, size INTEGER NOT NULL,
    PRIMARY KEY (space, hash)
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE chunks (
    upload TEXT NOT NULL, position INTEGER NOT NULL, bytes BLOB NOT NULL, UNIQUE (upload, position)
  ) STRICT;
  CREATE TABLE journal (position INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
  PRAGMA application_id = ${APPLICATION_ID};
  PRAGMA user_version = ${FORMAT_VERSION};
`;

// Result codes, from https://sqlite.org/rescode.html. The low byte is the primary code.
const BUSY = 5;
const LOCKED = 6;
const IOERR = 10;
const IOERR_WRITE = 778;

function resultCode(error: unknown): number {
  return (error as { errcode?: number }).errcode ?? 0;
}

function isContention(error: unknown): boolean {
  return [BUSY, LOCKED].includes(resultCode(error) & 0xff);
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

export function prepareAll<Name extends string>(
  db: DatabaseSync,
  statements: Record<Name, string>,
): Record<Name, StatementSync> {
  return Object.fromEntries(
    Object.entries<string>(statements).map(([name, sql]) => [name, db.prepare(sql)]),
  ) as never;
}

export function inTransaction<T>(db: DatabaseSync, job: () => T): T {
  db.exec("BEGIN IMMEDIATE");
  try {
    const result = job();
    db.exec("COMMIT");
    return result;
  } catch (error) {
    if (db.isTransaction) db.exec("ROLLBACK");
    throw error;
  }
}

/** Opens or creates the store at `path` and locks it. A file that is not ours is left untouched. */
export function openDatabase(path: string, clock: Clock): DatabaseSync {
  let db: DatabaseSync | undefined;
  try {
    if (path !== ":memory:") createPrivately(path);
    db = new DatabaseSync(path);
    db.exec("PRAGMA locking_mode = EXCLUSIVE");
    const isNew = checkFormat(db);
    db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY");
    // The first write transaction takes the lock, which this mode then keeps.
    inTransaction(db, () => isNew && initialize(db!, clock));
    return db;
  } catch (error) {
    db?.close();
    const cause = isContention(error) ? "another server is using it" : messageOf(error);
    const code = isContention(error) ? "locked" : error instanceof StoreError ? error.code : "open";
    throw new StoreError(`Can't open the store ${JSON.stringify(path)}: ${cause}`, { code });
  }
}

function createPrivately(path: string): void {
  try {
    writeFileSync(path, "", { flag: "wx", mode: 0o600 });
  } catch (error) {
    if ((error as { code?: string }).code !== "EEXIST") throw error;
  }
}

/** Returns whether the database is empty, and throws if it holds something we can't use. */
function checkFormat(db: DatabaseSync): boolean {
  const { application, format, tables } = db.prepare(`SELECT
    (SELECT * FROM pragma_application_id) AS application,
    (SELECT * FROM pragma_user_version) AS format,
    (SELECT count(*) FROM sqlite_schema) AS tables`).get()!;
  if (application === 0 && tables === 0) return true;
  if (application !== APPLICATION_ID) {
    throw new StoreError("it is another program's database", { code: "format" });
  }
  if (format !== FORMAT_VERSION) {
    const problem = `its format is ${format}, and this release reads format ${FORMAT_VERSION}`;
    throw new StoreError(problem, { code: "format" });
  }
  return false;
}

function initialize(db: DatabaseSync, clock: Clock): void {
  db.exec(SCHEMA);
  // The audience only names this server, so no key needs to exist behind it.
  const audience = didOfPublicKey(fromBase64Url(clock.token(32)));
  db.prepare("INSERT INTO server VALUES (?, 0, ?)").run(audience, clock.now());
}
