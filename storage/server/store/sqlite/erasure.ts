// `secure_delete` overwrites rows as they are deleted. This removes the copies that it does not reach.
import type { DatabaseSync } from "node:sqlite";
import type { Clock, Timer } from "../../../../protocol/async/clock.ts";

/** The first format whose stores have always been written with `secure_delete`. */
export const FIRST_ERASING_FORMAT = 5;

const RETRY = 1_000;
const PAGES_AT_A_TIME = 256;

/** Erases what was deleted from a store of an earlier format. It can be cut short and run again. */
export function eraseLeftovers(db: DatabaseSync): void {
  try {
    db.exec("PRAGMA temp_store = FILE; VACUUM");
  } catch {
    // There is no room for a copy, or Deno's permissions allow no temporary file.
    for (const table of ["journal", "entries", "documents", "chunks"]) rewrite(db, table);
    overwriteFreePages(db);
  }
}

/** Clears the unused parts of a table's pages, if the table exists and there is room for a copy. */
function rewrite(db: DatabaseSync, table: string): void {
  try {
    db.exec(`PRAGMA secure_delete = ON; BEGIN; CREATE TABLE copy AS SELECT * FROM ${table};
      DELETE FROM ${table}; INSERT INTO ${table} SELECT * FROM copy; DROP TABLE copy; COMMIT`);
  } catch {
    if (db.isTransaction) db.exec("ROLLBACK");
  }
}

function overwriteFreePages(db: DatabaseSync): void {
  db.exec("PRAGMA secure_delete = OFF; CREATE TABLE IF NOT EXISTS zeros (bytes BLOB)");
  const free = db.prepare("PRAGMA freelist_count");
  const fill = db.prepare("INSERT INTO zeros SELECT zeroblob(? * page_size) FROM pragma_page_size");
  for (let pages; (pages = free.get()!.freelist_count as number) > 0;) {
    fill.run(Math.min(pages, PAGES_AT_A_TIME));
  }
  db.exec("DROP TABLE zeros");
}

/** Empties SQLite's write-ahead log, which holds earlier versions of pages. */
export class LogEraser implements Disposable {
  readonly #db: DatabaseSync;
  readonly #clock: Clock;
  #retry: Timer | undefined;

  constructor(db: DatabaseSync, clock: Clock) {
    this.#db = db;
    this.#clock = clock;
  }

  /** Never waits: while a reader such as a backup needs the log, it tries again later. */
  erase(): void {
    this.#retry?.cancel();
    this.#retry = this.#truncate() ? undefined : this.#clock.after(RETRY, () => this.erase());
  }

  [Symbol.dispose](): void {
    this.#retry?.cancel();
  }

  #truncate(): boolean {
    try {
      return !this.#db.prepare("PRAGMA wal_checkpoint(TRUNCATE)").get()!.busy;
    } catch {
      return false;
    }
  }
}
