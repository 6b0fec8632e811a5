import type { DatabaseSync, SQLOutputValue, StatementSync } from "node:sqlite";
import { StoreError } from "../../../../protocol/errors/errors.ts";

/**
 * Compiles statements once, for repeated use. Write a bound limit as `LIMIT +?`: SQLite plans by
 * the value of a bare parameter there, and so compiles the statement again each time it is bound.
 */
export function prepareAll<Name extends string>(
  db: DatabaseSync,
  statements: Record<Name, string>,
): Record<Name, StatementSync> {
  return Object.fromEntries(
    Object.entries<string>(statements).map(([name, sql]) => [name, db.prepare(sql)]),
  ) as never;
}

/** Unlike `exec`, it gives a failure its result code. */
export function run(db: DatabaseSync, sql: string): void {
  db.prepare(sql).run();
}

export function inTransaction<T>(db: DatabaseSync, job: () => T): T {
  run(db, "BEGIN IMMEDIATE");
  try {
    const result = job();
    run(db, "COMMIT");
    return result;
  } catch (error) {
    if (db.isTransaction) db.exec("ROLLBACK");
    throw error;
  }
}

/** All of a table's rows. An iterator alone would end without a word at a damaged page. */
export function* rowsOf(
  db: DatabaseSync,
  table: string,
  orderBy?: string,
): Iterable<Record<string, SQLOutputValue>> {
  let left = db.prepare(`SELECT count(*) AS n FROM ${table}`).get()!.n as number;
  for (
    const row of db.prepare(`SELECT * FROM ${table} ${orderBy ? `ORDER BY ${orderBy}` : ""}`)
      .iterate()
  ) {
    left--;
    yield row;
  }
  if (left !== 0) throw new StoreError(`The store's table ${table} is damaged`, { code: "check" });
}
