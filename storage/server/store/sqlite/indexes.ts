import type { DatabaseSync, StatementSync } from "node:sqlite";
import { prepareAll } from "./file.ts";
import type { Changes, IndexScan } from "../store.ts";

const STATEMENTS = {
  scan:
    "SELECT item, key FROM entries WHERE name = ? AND key >= ? AND key < ? ORDER BY key LIMIT ?",
  put:
    "INSERT INTO entries VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET key = excluded.key WHERE key <> excluded.key",
  remove: "DELETE FROM entries WHERE name = ? AND item = ?",
};

/** The indexes of a SQLite store's collections. They bypass its journal. */
export class SqliteIndexes {
  readonly #sql: Record<keyof typeof STATEMENTS, StatementSync>;

  constructor(db: DatabaseSync) {
    this.#sql = prepareAll(db, STATEMENTS);
  }

  scan({ index, ranges, limit }: IndexScan): { item: string; key: string }[][] {
    return ranges.map(([from, to]) =>
      this.#sql.scan.all(index, from, to, limit).map(({ item, key }) => ({
        item: JSON.parse(item as string),
        key: key as string,
      }))
    );
  }

  write({ entries = [] }: Changes): void {
    for (const { index, item, key } of entries) {
      if (key === null) this.#sql.remove.run(index, JSON.stringify(item));
      else this.#sql.put.run(index, JSON.stringify(item), key);
    }
  }
}
