import type { DatabaseSync, StatementSync } from "node:sqlite";
import type { EntryChange } from "../store.ts";
import { EntryInserter } from "./entry_inserter.ts";
import { inTransaction, prepareAll } from "./statements.ts";

/** What one write does to one index. Its JSON is part of the store's format. */
export type EntryRecord = readonly [
  /** As `EntryInserter` takes them. */
  added: string[],
  removedKeys: string[],
];

/** A sweep begins once the log has grown by this many characters. That bounds memory and recovery. */
const ENTRY_LOG_LIMIT = 2 * 2 ** 20;

/** The fewest entries that a slice of a sweep moves. */
const SLICE = 256;
/** A slice also moves an entry for so many characters that its write adds, so long keys can't outrun it. */
const CHARACTERS_PER_MOVE = 32;

/** The entries that only the log has. Temporary tables are in memory, and take part in transactions. */
const PENDING = `CREATE TEMP TABLE IF NOT EXISTS pending_entries (
    name TEXT NOT NULL, item TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (name, key)
  ) STRICT, WITHOUT ROWID;
  DELETE FROM pending_entries`;

const SLICE_RANGE = "FROM pending_entries WHERE (name, key) > (?, ?) AND (name, key) <= (?, ?)";

const STATEMENTS = {
  records: "SELECT * FROM entry_log ORDER BY position",
  append: "INSERT INTO entry_log VALUES (?, ?, ?)",
  dropRecords: "DELETE FROM entry_log WHERE position <= ?",
  remove: "DELETE FROM pending_entries WHERE name = ? AND key = ?",
  sliceEnd: `SELECT name, key FROM pending_entries WHERE (name, key) > (?, ?)
    ORDER BY name, key LIMIT 1 OFFSET ?`,
  copy: `INSERT OR IGNORE INTO entries SELECT * ${SLICE_RANGE}`,
  drop: `DELETE ${SLICE_RANGE}`,
};

type Place = readonly [name: string, key: string];
const FIRST: Place = ["", ""];
const LAST: Place = ["\x7f", ""];

/** A pass over the pending entries. Once it ends, the records up to `position` are of no more use. */
interface Sweep {
  readonly position: number;
  readonly after: Place;
}

/**
 * A commit's new entries would each change a page of their own. So they are appended to a log and kept
 * in memory, and a sweep later moves them into `entries` in order, many to a page.
 */
export class EntryLog {
  readonly #db: DatabaseSync;
  readonly #sql: Record<keyof typeof STATEMENTS, StatementSync>;
  readonly #pending: EntryInserter;
  readonly #limit: number;
  /** Characters since the last sweep began. */
  #grown = 0;
  /** Of the latest record. SQLite would use a position again after a purge, behind a sweep. */
  #position = 0;
  #sweep: Sweep | undefined;

  /** Recovers what a crash left in the log. */
  constructor(db: DatabaseSync, limit = ENTRY_LOG_LIMIT) {
    db.exec(PENDING);
    this.#db = db;
    this.#sql = prepareAll(db, STATEMENTS);
    this.#pending = new EntryInserter(db, "pending_entries");
    this.#limit = limit;
    for (const { position, name, record } of this.#sql.records.all()) {
      this.#position = position as number;
      this.#apply(name as string, JSON.parse(record as string), record as string);
    }
  }

  /** Call it in a transaction, which must also remove `removedKeys` from `entries`. */
  append(name: string, record: EntryRecord): void {
    const text = JSON.stringify(record);
    this.#sql.append.run(++this.#position, name, text);
    this.#apply(name, record, text);
  }

  /** Call it before a write that appends these. It moves more than enough to keep pace. */
  makeRoom(entries: readonly EntryChange[]): void {
    if (!this.#sweep && this.#grown > this.#limit) this.#begin();
    if (!this.#sweep) return;
    const length = entries.reduce((sum, { key }) => sum + key.length, 0);
    const count = Math.max(SLICE, 2 * entries.length, Math.ceil(length / CHARACTERS_PER_MOVE));
    const end = this.#sql.sliceEnd.get(...this.#sweep.after, count - 1);
    this.#moveUpTo(end ? [end.name as string, end.key as string] : LAST);
  }

  /** Moves every entry, and deletes every record. */
  empty(): void {
    this.#begin();
    this.#moveUpTo(LAST);
  }

  #apply(name: string, [added, removedKeys]: EntryRecord, text: string): void {
    this.#grown += name.length + text.length;
    for (const key of removedKeys) this.#sql.remove.run(name, key);
    this.#pending.insert(name, added);
  }

  #begin(): void {
    this.#sweep = { position: this.#position, after: FIRST };
    this.#grown = 0;
  }

  #moveUpTo(end: Place): void {
    const { position, after } = this.#sweep!;
    inTransaction(this.#db, () => {
      this.#sql.copy.run(...after, ...end);
      this.#sql.drop.run(...after, ...end);
      if (end === LAST) this.#sql.dropRecords.run(position);
    });
    this.#sweep = end === LAST ? undefined : { position, after: end };
  }
}
