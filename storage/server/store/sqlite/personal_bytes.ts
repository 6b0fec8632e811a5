import type { DatabaseSync, StatementSync } from "node:sqlite";
import { principalOfKey } from "../../../../protocol/document/instance_key.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import { storedBytes } from "../../cache/json_size.ts";
import type { Address, Head, PersonalBytes } from "../store.ts";
import { prepareAll } from "./statements.ts";

const STATEMENTS = {
  largest:
    "SELECT principal, bytes FROM personal_bytes WHERE space = ? ORDER BY bytes DESC LIMIT +?",
  total: "SELECT bytes FROM personal_bytes WHERE space = ? AND principal = ?",
  size: "SELECT size FROM documents WHERE space = ? AND key = ?",
};

/** Adds to the total of the row `new` or `old`. Temporary, since it calls this program's functions. */
const trigger = (event: string, row: string, growth: string): string =>
  `CREATE TEMP TRIGGER IF NOT EXISTS personal_${event} AFTER ${event} ON documents
  WHEN substr(${row}.key, 2, 1) IN ('d', '@') AND principal_of(${row}.key) NOT NULL BEGIN
    INSERT INTO personal_bytes VALUES (${row}.space, principal_of(${row}.key), ${growth})
      ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes;
    DELETE FROM personal_bytes WHERE space = ${row}.space AND principal = principal_of(${row}.key) AND bytes = 0;
  END;`;

const TRIGGERS = trigger("insert", "new", "stored_bytes(new.key, new.size)") +
  trigger("update", "new", "new.size - old.size") +
  trigger("delete", "old", "-stored_bytes(old.key, old.size)");

/** The total of each principal's `user` and `session` documents in each space of a SQLite store. */
export class SqlitePersonalBytes {
  readonly #sql: Record<keyof typeof STATEMENTS, StatementSync>;

  /** From now on, every change to the documents on this connection keeps the totals in step. */
  constructor(db: DatabaseSync) {
    db.exec(TRIGGERS);
    this.#sql = prepareAll(db, STATEMENTS);
  }

  /** `recent` are the space's documents that the journal has changed. */
  read(
    { space, limit }: { space: DID; limit: number },
    recent: readonly (Address & Head)[],
  ): PersonalBytes[] {
    const totals = new Map<DID, number>();
    const add = (principal: DID, bytes: number) =>
      totals.set(principal, (totals.get(principal) ?? 0) + bytes);
    for (const row of this.#sql.largest.all(space, limit)) {
      add(row.principal as DID, row.bytes as number);
    }
    for (const document of recent) {
      const principal = principalOfKey(document.key);
      if (principal) add(principal, this.#growthOf(document));
    }
    return [...totals].map(([principal, bytes]) => ({ principal, bytes }))
      .filter(({ bytes }) => bytes > 0);
  }

  /** The total of each of `principals`. `recent` is as for `read`. */
  totals(
    { space, principals }: { space: DID; principals: readonly DID[] },
    recent: readonly (Address & Head)[],
  ): number[] {
    const stored = (principal: DID) => this.#sql.total.get(space, principal)?.bytes as number ?? 0;
    const totals = new Map(principals.map((principal) => [principal, stored(principal)]));
    for (const document of recent) {
      const principal = principalOfKey(document.key)!;
      const total = totals.get(principal);
      if (total !== undefined) totals.set(principal, total + this.#growthOf(document));
    }
    return principals.map((principal) => totals.get(principal)!);
  }

  /** How much more a document takes in the journal than in the table. */
  #growthOf({ space, key, size }: Address & Head): number {
    const before = this.#sql.size.get(space, JSON.stringify(key))?.size as number ?? 0;
    return storedBytes(key, size) - storedBytes(key, before);
  }
}
