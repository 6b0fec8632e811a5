// A full-text index in SQLite, with the cursor of the last change that it has.
import { DatabaseSync } from "node:sqlite";
import type { Change } from "@postern/runtime";

const SCHEMA = `
  PRAGMA journal_mode = WAL;
  CREATE TABLE IF NOT EXISTS feed (source TEXT NOT NULL, cursor TEXT);
  CREATE TABLE IF NOT EXISTS documents (
    row INTEGER PRIMARY KEY, space TEXT NOT NULL, name TEXT NOT NULL, stale INTEGER NOT NULL DEFAULT 0,
    UNIQUE (space, name)
  );
  CREATE INDEX IF NOT EXISTS stale_documents ON documents (stale) WHERE stale = 1;
  CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (text);
  CREATE TRIGGER IF NOT EXISTS drop_words AFTER DELETE ON documents
    BEGIN DELETE FROM words WHERE rowid = old.row; END`;

/** While the feed is catching up, one transaction takes this many changes. */
const BATCH = 1_000;

export class SearchIndex {
  readonly #db: DatabaseSync;
  #uncommitted = 0;

  /** `source` names what the file mirrors, so that a slip can't mix two trees in it. */
  constructor(file: string, source: string) {
    this.#db = new DatabaseSync(file, { timeout: 5_000 });
    this.#db.exec(SCHEMA);
    const known = this.#db.prepare("SELECT source FROM feed").get()?.source;
    if (known === undefined) this.#run("INSERT INTO feed (source) VALUES (?)", source);
    else if (known !== source) throw new Error(`${file} mirrors ${known}, not ${source}`);
  }

  get cursor(): string | undefined {
    return this.#db.prepare("SELECT cursor FROM feed").get()!.cursor as string ?? undefined;
  }

  /** Changes commit together with their cursor, so after a crash the index resumes where it stands. */
  apply(change: Change): void {
    this.#begin();
    if (change.kind === "document") {
      const { space, collection, id, value } = change;
      const name = JSON.stringify({ collection, id });
      this.#run("DELETE FROM documents WHERE space = ? AND name = ?", space, name);
      if (value !== undefined) {
        this.#run("INSERT INTO documents (space, name) VALUES (?, ?)", space, name);
        this.#run("INSERT INTO words (rowid, text) VALUES (last_insert_rowid(), ?)", textOf(value));
      }
    } else if (change.kind === "spaceDeleted") {
      this.#run("DELETE FROM documents WHERE space = ?", change.space);
    } else if (change.kind === "caughtUp") {
      this.#run("DELETE FROM documents WHERE stale = 1");
    }
    if (change.kind === "caughtUp" || ++this.#uncommitted >= BATCH) this.#commit(change.cursor);
  }

  /** Searches go on working. What the new feed has not given by the time it catches up is dropped then. */
  startAgain(): void {
    this.#begin();
    this.#run("UPDATE documents SET stale = 1");
    this.#commit(null);
  }

  clear(): void {
    this.#begin();
    this.#run("DELETE FROM documents");
    this.#commit(null);
  }

  #begin(): void {
    if (!this.#db.isTransaction) this.#db.exec("BEGIN IMMEDIATE");
  }

  #commit(cursor: string | null): void {
    this.#run("UPDATE feed SET cursor = ?", cursor);
    this.#db.exec("COMMIT");
    this.#uncommitted = 0;
  }

  #run(sql: string, ...values: (string | null)[]): void {
    this.#db.prepare(sql).run(...values);
  }
}

/** Every string in a JSON value, a line each. */
function textOf(value: unknown): string {
  if (typeof value === "string") return value;
  if (typeof value !== "object" || value === null) return "";
  return Object.values(value).map(textOf).filter(Boolean).join("\n");
}
