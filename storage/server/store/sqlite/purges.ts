import type { DatabaseSync, StatementSync } from "node:sqlite";
import { accessListName } from "../../../../protocol/document/document_name.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import { TOP } from "../../../../protocol/query/sort_key.ts";
import { indexesOf } from "../index_prefix.ts";
import { firstSlice, SLICE } from "../slice.ts";
import { inTransaction, prepareAll } from "./statements.ts";
import { Segments } from "./segments.ts";

const STATEMENTS = {
  waiting: "SELECT space FROM purges LIMIT +?",
  has: "SELECT 1 FROM purges WHERE space = ?",
  begin: "REPLACE INTO purges VALUES (?)",
  end: "DELETE FROM purges WHERE space = ?",
  documents:
    `SELECT rowid AS id, size FROM documents WHERE space = ? AND key <> ? LIMIT ${SLICE.rows}`,
  dropDocument: "DELETE FROM documents WHERE rowid = ?",
  segments: `SELECT position AS id, octet_length(entries) AS size FROM change_log
    WHERE indexed AND space = ? LIMIT ${SLICE.rows}`,
  dropSegment: "DELETE FROM change_log WHERE position = ?",
  dropEntries: `DELETE FROM entries WHERE (name, key) IN
    (SELECT name, key FROM entries WHERE name >= ? AND name < ? LIMIT ${SLICE.rows})`,
  // The log's limit bounds these two.
  dropPending: "DELETE FROM pending_entries WHERE name >= ? AND name < ?",
  dropLogged: "DELETE FROM entry_log WHERE name >= ? AND name < ?",
  chunks:
    `SELECT chunks.rowid AS id, length(bytes) AS size FROM blobs CROSS JOIN chunks USING (upload)
    WHERE space = :space AND hash IN (SELECT hash FROM blobs WHERE space = :space ORDER BY hash LIMIT ${SLICE.rows})
    LIMIT ${SLICE.rows}`,
  dropChunk: "DELETE FROM chunks WHERE rowid = ?",
  dropEmptyBlobs: `DELETE FROM blobs
    WHERE space = :space AND hash IN (SELECT hash FROM blobs WHERE space = :space ORDER BY hash LIMIT ${SLICE.rows})
    AND NOT EXISTS (SELECT 1 FROM chunks WHERE chunks.upload = blobs.upload)`,
};

/** Removes the rows of deleted spaces from a SQLite store. Its `SqliteIndexes` must be made first. */
export class SqlitePurges {
  readonly #db: DatabaseSync;
  readonly #sql: Record<keyof typeof STATEMENTS, StatementSync>;
  readonly #segments: Segments;

  constructor(db: DatabaseSync, segments = new Segments(db)) {
    this.#segments = segments;
    this.#db = db;
    this.#sql = prepareAll(db, STATEMENTS);
  }

  waiting(limit: number): DID[] {
    return this.#sql.waiting.all(limit).map(({ space }) => space as DID);
  }

  has(space: DID): boolean {
    return !!this.#sql.has.get(space);
  }

  /** Call it in the transaction that deletes the space. */
  begin(space: DID): void {
    this.#sql.begin.run(space);
  }

  end(space: DID): void {
    this.#sql.end.run(space);
  }

  /** Removes a slice from each table, and returns whether there may be more. */
  step(space: DID): boolean {
    return inTransaction(this.#db, () => this.#step(space));
  }

  /** Does all that is left, for when no server is waiting. */
  finish(): void {
    inTransaction(this.#db, () => {
      for (const space of this.waiting(-1)) {
        while (this.#step(space));
        this.end(space);
      }
    });
  }

  #step(space: DID): boolean {
    const sql = this.#sql;
    const [list, indexes] = [JSON.stringify(accessListName(space)), indexesOf(space)];
    for (const drop of [sql.dropPending, sql.dropLogged]) drop.run(indexes, indexes + TOP);
    this.#segments.index();
    return [
      dropSlice(sql.documents.all(space, list), sql.dropDocument),
      dropSlice(sql.segments.all(space), sql.dropSegment),
      sql.dropEntries.run(indexes, indexes + TOP).changes === SLICE.rows,
      dropSlice(sql.chunks.all({ space }), sql.dropChunk),
      sql.dropEmptyBlobs.run({ space }).changes === SLICE.rows,
    ].includes(true);
  }
}

/** Returns whether there may be more. */
function dropSlice(rows: unknown[], drop: StatementSync): boolean {
  const slice = firstSlice(rows as { id: number; size: number }[]);
  for (const { id } of slice) drop.run(id);
  return slice.length < rows.length || slice.length === SLICE.rows;
}
