import type { DatabaseSync, StatementSync } from "node:sqlite";

/** How many entries one statement adds. */
const MANY = 16;

/** Adds entries of one index to a table, many at a time. Those that it has already stay. */
export class EntryInserter {
  readonly #one: StatementSync;
  readonly #many: StatementSync;

  constructor(db: DatabaseSync, table: string) {
    [this.#one, this.#many] = [1, MANY].map((count) =>
      db.prepare(`INSERT OR IGNORE INTO ${table} VALUES ${Array(count).fill("(:name, ?, ?)")}`)
    );
  }

  /** `columns` has the JSON of each entry's item, and then its key. */
  insert(name: string, columns: readonly string[]): void {
    let i = 0;
    for (; i + 2 * MANY <= columns.length; i += 2 * MANY) {
      this.#many.run({ name }, ...columns.slice(i, i + 2 * MANY));
    }
    for (; i < columns.length; i += 2) this.#one.run({ name }, columns[i], columns[i + 1]);
  }
}
