import type { DatabaseSync, StatementSync } from "node:sqlite";
import type { Changes, EntryChange, IndexScan } from "../store.ts";
import { EntryInserter } from "./entry_inserter.ts";
import { EntryLog, type EntryRecord } from "./entry_log.ts";
import { prepareAll } from "./statements.ts";

const rangeOf = (table: string): string =>
  `SELECT key, item FROM ${table} WHERE name = :index AND key >= :from AND key < :to`;

const STATEMENTS = {
  scan: `${rangeOf("entries")} UNION ${rangeOf("pending_entries")} ORDER BY key LIMIT +:limit`,
  remove: "DELETE FROM entries WHERE name = ? AND key = ?",
};

/** The indexes of a SQLite store's collections: the table `entries`, and what its log has yet to add. */
export class SqliteIndexes {
  readonly #log: EntryLog;
  readonly #sql: Record<keyof typeof STATEMENTS, StatementSync>;
  readonly #entries: EntryInserter;

  constructor(db: DatabaseSync, logLimit?: number) {
    this.#log = new EntryLog(db, logLimit);
    this.#sql = prepareAll(db, STATEMENTS);
    this.#entries = new EntryInserter(db, "entries");
  }

  scan({ index: names, ranges, limit }: IndexScan): { item: string; key: string }[][] {
    return ranges.map(([from, to], i) => {
      const index = typeof names === "string" ? names : names[i];
      return this.#sql.scan.all({ index, from, to, limit }).map(({ item, key }) => ({
        item: JSON.parse(item as string),
        key: key as string,
      }));
    });
  }

  /** Call it before `write`, outside its transaction. */
  makeRoom(changes: Changes): void {
    if (changes.entries?.length) this.#log.makeRoom(isCommit(changes) ? changes.entries : []);
  }

  /** Leaves every entry in `entries`, and the log empty. */
  settle(): void {
    this.#log.empty();
  }

  /** Call it in a transaction. Removals are never put off, or a scan would have to step over them. */
  write(changes: Changes): void {
    for (const [name, [added, removedKeys]] of recordsOf(changes.entries ?? [])) {
      for (const key of removedKeys) this.#sql.remove.run(name, key);
      if (!isCommit(changes)) this.#entries.insert(name, added.splice(0));
      if (added.length + removedKeys.length > 0) this.#log.append(name, [added, removedKeys]);
    }
  }
}

/** Entries that come without documents are a build's. They are in order already, and skip the log. */
function isCommit({ documents }: Changes): boolean {
  return documents.length > 0;
}

function recordsOf(entries: readonly EntryChange[]): Map<string, EntryRecord> {
  const records = new Map<string, EntryRecord>();
  for (const { index, item, key } of entries) {
    let record = records.get(index);
    if (!record) records.set(index, record = [[], []]);
    if (item === null) record[1].push(key);
    else record[0].push(JSON.stringify(item), key);
  }
  return records;
}
