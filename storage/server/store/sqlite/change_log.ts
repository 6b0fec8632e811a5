import type { DatabaseSync, StatementSync } from "node:sqlite";
import { rootOf } from "../../../../protocol/identity/space_did.ts";
import type {
  ChangeLogQuery,
  ChangeSlice,
  Compaction,
  CompactionMark,
  LoggedChange,
} from "../change_log.ts";
import { inTransaction, prepareAll } from "./statements.ts";
import type { RecentChanges } from "./recent_changes.ts";
import type { Segments } from "./segments.ts";

const STATEMENTS = {
  horizonOfAll: "SELECT horizon FROM change_log_state",
  horizonOfTree: "SELECT position AS horizon FROM change_horizons WHERE tree = ?",
  raiseAll: "UPDATE change_log_state SET horizon = max(horizon, ?)",
  raiseTree: `INSERT INTO change_horizons VALUES (?, ?)
    ON CONFLICT DO UPDATE SET position = max(position, excluded.position)`,
  mark: "SELECT position, kept, oldest, grown FROM change_log_state",
  putMark: "UPDATE change_log_state SET position = ?, kept = ?, oldest = ?, grown = 0",
};

/** The change log of a SQLite store. Its older entries are in `segments`, and the rest in the journal. */
export class SqliteChangeLog {
  /** The newest position. The store moves it with each write. */
  last: number;
  readonly #db: DatabaseSync;
  readonly #sql: Record<keyof typeof STATEMENTS, StatementSync>;
  readonly #segments: Segments;
  readonly #recent: () => RecentChanges;

  constructor(db: DatabaseSync, segments: Segments, recent: () => RecentChanges) {
    this.#db = db;
    this.#sql = prepareAll(db, STATEMENTS);
    this.#segments = segments;
    this.#recent = recent;
    this.last = Math.max(segments.last, recent().last);
  }

  read(query: ChangeLogQuery): ChangeSlice<LoggedChange> {
    const { tree, after, limit } = query;
    const last = Math.max(this.last, after);
    const row = tree ? this.#sql.horizonOfTree.get(tree) : this.#sql.horizonOfAll.get();
    const horizon = row?.horizon as number | undefined ?? 0;
    const { entries, next } = this.#segments.read(query);
    if (next !== undefined) return { entries, next, last, horizon };
    for (const entry of this.#recent().between(after, last)) {
      if (tree && rootOf(entry.space) !== tree) continue;
      if (entries.length >= limit) return { entries, next: entry.position - 1, last, horizon };
      entries.push(entry);
    }
    return { entries, next: last, last, horizon };
  }

  /** `grown` leaves out the journal's entries, which need no compaction. */
  compaction(): CompactionMark & { grown: number } {
    const { position, kept, oldest, grown } = this.#sql.mark.get() as Record<string, number>;
    return { position, kept, grown, ...oldest !== null && { oldest } };
  }

  /** A restart may bring back an entry that was dropped from the journal, which does no harm. */
  compact({ drop, horizons, mark }: Compaction): void {
    inTransaction(this.#db, () => {
      this.#segments.drop(drop);
      for (const { tree, position } of horizons) {
        this.#sql.raiseTree.run(tree, position);
        this.#sql.raiseAll.run(position);
      }
      if (mark) this.#sql.putMark.run(mark.position, mark.kept, mark.oldest ?? null);
    });
    for (const { position } of drop) this.#recent().drop(position);
  }
}
