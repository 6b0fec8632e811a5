import type { DatabaseSync, StatementSync } from "node:sqlite";
import { sessionKeyPrefix } from "../../../../protocol/document/instance_key.ts";
import { storedBytes } from "../../cache/json_size.ts";
import { firstSlice, SLICE } from "../slice.ts";
import type { Address, Expiry, Head } from "../store.ts";
import { prepareAll } from "./statements.ts";

const STATEMENTS = {
  idle: `SELECT space, key FROM marks WHERE era <= ? LIMIT ${SLICE.rows}`,
  putPeriod: "UPDATE server SET era = ?, era_started = ?",
  touchWatermark: "UPDATE marks SET era = ? WHERE space = ? AND key = ?",
  dropWatermark: "DELETE FROM marks WHERE space = ? AND key = ?",
  documents: `SELECT key, version, size FROM documents WHERE space = ? AND key >= ? AND key < ?
    LIMIT ${SLICE.rows}`,
  dropDocument: "DELETE FROM documents WHERE space = ? AND key = ?",
  // A deleted space's size has left its documents out already.
  refund: `UPDATE spaces SET bytes = bytes - ?
    WHERE space = ? AND NOT EXISTS (SELECT 1 FROM purges WHERE purges.space = spaces.space)`,
};

/** Expires the sessions in a SQLite store's tables. Callers put writes in a transaction. */
export class SqliteSessions {
  readonly #sql: Record<keyof typeof STATEMENTS, StatementSync>;

  constructor(db: DatabaseSync) {
    this.#sql = prepareAll(db, STATEMENTS);
  }

  idle(horizon: number): Address[] {
    return this.#sql.idle.all(horizon).map((row) => ({ ...row })) as never;
  }

  /** The journal must hold no watermarks, sizes of spaces or documents of sessions. */
  expire({ period, open, idle }: Expiry): (Address & Head)[] {
    const sql = this.#sql;
    sql.putPeriod.run(period.number, period.startedAt);
    for (const { space, key } of open) sql.touchWatermark.run(period.number, space, key);
    const emptied: Address[] = [];
    const removed = firstSlice(this.#documentsOf(idle, emptied));
    for (const { space, key, size } of removed) {
      sql.dropDocument.run(space, JSON.stringify(key));
      sql.refund.run(storedBytes(key, size), space);
    }
    for (const { space, key } of emptied) sql.dropWatermark.run(space, key);
    return removed;
  }

  /** Adds to `emptied` each session of which every document was taken. */
  *#documentsOf(sessions: readonly Address[], emptied: Address[]): Iterable<Address & Head> {
    for (const session of sessions) {
      const { space } = session;
      // The prefix ends in a space, and "!" is the character after it.
      const from = `"${sessionKeyPrefix(session.key)}`;
      for (const row of this.#sql.documents.all(space, from, `${from.slice(0, -1)}!`)) {
        yield { space, ...row as unknown as Head, key: JSON.parse(row.key as string) };
      }
      emptied.push(session);
    }
  }
}
