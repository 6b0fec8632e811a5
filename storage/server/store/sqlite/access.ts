import type { DatabaseSync, StatementSync } from "node:sqlite";
import type { DID } from "../../../../protocol/identity/did.ts";
import type { SpaceEntry } from "../../../../protocol/access/directory.ts";
import { prepareAll } from "./file.ts";
import type {
  Changes,
  Due,
  HistoryQuery,
  LogCutoff,
  LoggedAccess,
  LogQuery,
  LogSpan,
  MembershipQuery,
} from "../store.ts";
import { LOGGED } from "../store.ts";
import { SLICE } from "../slice.ts";

const STATEMENTS = {
  log:
    `SELECT ${LOGGED} FROM access_log WHERE grantee = ? AND position > ? ORDER BY position LIMIT ?`,
  history:
    `SELECT ${LOGGED} FROM access_log WHERE space = ? AND position < ? ORDER BY position DESC LIMIT ?`,
  last: "SELECT coalesce(max(position), 0) AS position FROM access_log WHERE grantee = ?",
  span: `SELECT coalesce((SELECT min(position) FROM access_log) - 1, 0) AS horizon,
    coalesce((SELECT max(position) FROM access_log), 0) AS last`,
  prune: `WITH oldest AS (SELECT position, at, era FROM access_log ORDER BY position LIMIT ${
    SLICE.rows + 1
  })
    DELETE FROM access_log
    WHERE position < (SELECT coalesce(min(position) FILTER (WHERE at >= ? OR era >= ?), max(position)) FROM oldest)`,
  memberships:
    "SELECT space, level FROM memberships WHERE grantee = ? AND space > ? ORDER BY space LIMIT ?",
  dues: "SELECT * FROM dues ORDER BY due LIMIT ?",
  due: "SELECT due FROM dues WHERE space = ?",
  disabled: "SELECT principal FROM disabled",
  append: `INSERT INTO access_log (space, grantee, level, cause, by, at, until, era)
    SELECT ?, ?, ?, ?, ?, ?, ?, era FROM server`,
  join: "REPLACE INTO memberships VALUES (?, ?, ?)",
  leave: "DELETE FROM memberships WHERE grantee = ? AND space = ?",
  setDue: "REPLACE INTO dues VALUES (?, ?)",
  dropDue: "DELETE FROM dues WHERE space = ?",
  serve: "UPDATE server SET served = ?",
  disable: "REPLACE INTO disabled VALUES (?)",
  enable: "DELETE FROM disabled WHERE principal = ?",
};

/** The tables of a SQLite store that say who has had access to what. They bypass its journal. */
export class SqliteAccess {
  readonly #sql: Record<keyof typeof STATEMENTS, StatementSync>;

  constructor(db: DatabaseSync) {
    this.#sql = prepareAll(db, STATEMENTS);
  }

  log({ grantee, after, limit }: LogQuery): LoggedAccess[] {
    return this.#sql.log.all(grantee, after, limit) as never;
  }

  history({ space, before, limit }: HistoryQuery): LoggedAccess[] {
    return this.#sql.history.all(space, before, limit) as never;
  }

  last(grantee: string): number {
    return this.#sql.last.get(grantee)!.position as number;
  }

  span(): LogSpan {
    return { ...this.#sql.span.get() } as never;
  }

  prune({ time, period }: LogCutoff): boolean {
    return this.#sql.prune.run(time, period).changes === SLICE.rows;
  }

  memberships({ principal, after, limit }: MembershipQuery): SpaceEntry[] {
    return this.#sql.memberships.all(principal, after, limit) as never;
  }

  dues(limit: number): Due[] {
    return this.#sql.dues.all(limit) as never;
  }

  due(space: DID): number | undefined {
    return this.#sql.due.get(space)?.due as number | undefined;
  }

  disabled(): DID[] {
    return this.#sql.disabled.all().map(({ principal }) => principal as DID);
  }

  write({ access = [], dues = [], disabled = [], served }: Changes): void {
    const sql = this.#sql;
    if (served !== undefined) sql.serve.run(Number(served));
    for (const { space, grantee, level, cause, by = null, at = null, until = null } of access) {
      sql.append.run(space, grantee, level, cause, by, at, until);
      if (level) sql.join.run(grantee, space, level);
      else sql.leave.run(grantee, space);
    }
    for (const { space, due } of dues) {
      if (due === null) sql.dropDue.run(space);
      else sql.setDue.run(space, due);
    }
    for (const change of disabled) {
      (change.disabled ? sql.disable : sql.enable).run(change.principal);
    }
  }
}
