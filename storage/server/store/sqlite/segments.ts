import type { DatabaseSync, StatementSync } from "node:sqlite";
import { rootOf } from "../../../../protocol/identity/space_did.ts";
import {
  type ChangeEntry,
  type ChangeLogQuery,
  isPurgeable,
  type LoggedChange,
} from "../change_log.ts";
import { segmentsOf } from "../change_segment.ts";
import { byWindow, entriesOfRow, packRow, type SegmentRow, windowEnd } from "./segment_rows.ts";
import { prepareAll } from "./statements.ts";

const ROWS_IN_A_READ = 8;
/** Entries of more spaces than this are appended as one mixed row. Later they fill fewer, longer rows. */
const MOST_UNMIXED = 4;
/** A new row would change a page of each index, so rows are indexed once they have this many entries. */
const ENTRIES_TO_INDEX = 4_096;

/** A purging space's row is read without its entries. */
const SEGMENTS = `SELECT position, count, tree IS NULL AS isMixed,
  iif(EXISTS (SELECT 1 FROM purges WHERE purges.space = change_log.space), NULL, entries) AS entries
  FROM change_log`;

// Node 22.18 can't bind a numbered parameter such as `?1`, so these have names.
const STATEMENTS = {
  ofAll: `${SEGMENTS} WHERE position > :after ORDER BY position LIMIT ${ROWS_IN_A_READ}`,
  ofTree: `${SEGMENTS} WHERE indexed AND tree = :tree AND position > :after
    ORDER BY position LIMIT ${ROWS_IN_A_READ}`,
  newestOfTree: `${SEGMENTS} INDEXED BY change_log_newest
    WHERE NOT indexed AND coalesce(tree, :tree) = :tree AND position > :after ORDER BY position LIMIT ${ROWS_IN_A_READ}`,
  inWindow: `SELECT position, count, entries FROM change_log
    WHERE indexed AND tree = ? AND position BETWEEN ? AND ?`,
  unindexed: "SELECT total(count) AS entries FROM change_log WHERE NOT indexed",
  takeMixed: `DELETE FROM change_log INDEXED BY change_log_newest
    WHERE NOT indexed AND tree IS NULL RETURNING position, entries`,
  index: "UPDATE change_log SET indexed = 1 WHERE NOT indexed",
  isPurging: "SELECT 1 FROM purges WHERE space = ?",
  insert: "INSERT INTO change_log VALUES (?, ?, ?, ?, ?, ?)",
  rewrite: "UPDATE change_log SET count = ?, entries = ? WHERE position = ?",
  drop: "DELETE FROM change_log WHERE position = ?",
  last: "SELECT last FROM change_log_state",
  appended: "UPDATE change_log_state SET last = ?, grown = grown + ?",
};

interface Row extends SegmentRow {
  readonly count: number;
  readonly isMixed: number;
}

const byPosition = (a: { position: number }, b: { position: number }) => a.position - b.position;

/** The entries of the change log that have left the journal. Callers put writes in a transaction. */
export class Segments {
  readonly #sql: Record<keyof typeof STATEMENTS, StatementSync>;
  /** About how many entries are in rows that are not indexed. */
  #unindexed: number;

  constructor(db: DatabaseSync) {
    this.#sql = prepareAll(db, STATEMENTS);
    this.#unindexed = this.#sql.unindexed.get()!.entries as number;
  }

  /** The newest position that has left the journal. */
  get last(): number {
    return this.#sql.last.get()!.last as number;
  }

  /** Takes entries in order, which are all that is left of those up to the position `last`. */
  append(entries: Iterable<LoggedChange>, last: number): void {
    let count = 0;
    for (const inWindow of byWindow(entries)) {
      const segments = segmentsOf(inWindow);
      if (segments.length > MOST_UNMIXED) this.#insert(inWindow, "mixed");
      else for (const segment of segments) this.#insert(segment, "new");
      count += inWindow.length;
    }
    this.#sql.appended.run(last, count);
    if ((this.#unindexed += count) >= ENTRIES_TO_INDEX) this.index();
  }

  /** Gives entries the next positions. The journal must have no entries. */
  appendNew(entries: readonly ChangeEntry[]): void {
    const { last } = this;
    this.append(
      entries.map((entry, i) => ({ ...entry, position: last + 1 + i })),
      last + entries.length,
    );
  }

  /** At most `limit` entries in order. `next` is where they end, unless the table has no more. */
  read(query: ChangeLogQuery): { entries: LoggedChange[]; next?: number } {
    const { after, limit } = query;
    const entries: LoggedChange[] = [];
    let [end, seen] = [0, 0];
    let next: number | undefined;
    for (const row of this.#rows(query)) {
      if (row.position > end && seen >= limit) {
        next = end;
        break;
      }
      end = windowEnd(row.position);
      if (row.entries === null) seen++;
      for (const entry of entriesOfRow(row)) {
        if (entry.position <= after || (row.isMixed && !this.#belongs(entry, query))) continue;
        entries.push(entry);
        seen++;
      }
    }
    entries.sort(byPosition);
    if (entries.length <= limit) return { entries, next };
    entries.length = limit;
    return { entries, next: entries.at(-1)!.position };
  }

  /** Removes those of `entries` that the table has. */
  drop(entries: readonly LoggedChange[]): void {
    if (entries.length === 0) return;
    this.index();
    const positions = new Set(entries.map(({ position }) => position));
    const groups = Map.groupBy(entries, (it) => `${windowEnd(it.position)} ${rootOf(it.space)}`);
    for (const [{ space, position }] of groups.values()) {
      const end = windowEnd(position);
      for (const row of this.#sql.inWindow.all(rootOf(space), position, end) as unknown as Row[]) {
        const kept = entriesOfRow(row).filter((entry) => !positions.has(entry.position));
        if (kept.length === 0) this.#sql.drop.run(row.position);
        else if (kept.length < row.count) {
          this.#sql.rewrite.run(kept.length, packRow(kept), row.position);
        }
      }
    }
  }

  /** Splits the mixed rows, and puts every row in the indexes by tree and by space. */
  index(): void {
    const mixed = (this.#sql.takeMixed.all() as unknown as Row[]).sort(byPosition);
    this.#sql.index.run();
    for (const inWindow of byWindow(mixed.flatMap(entriesOfRow))) {
      for (const segment of segmentsOf(inWindow)) this.#insert(segment, "indexed");
    }
    this.#unindexed = 0;
  }

  *#rows({ tree, after }: ChangeLogQuery): Iterable<Row> {
    const { ofAll, ofTree, newestOfTree } = this.#sql;
    for (const statement of tree ? [ofTree, newestOfTree] : [ofAll]) {
      for (let isFull = true; isFull;) {
        const rows = statement.all({ after, ...tree && { tree } }) as unknown as Row[];
        yield* rows;
        after = rows.at(-1)?.position ?? after;
        isFull = rows.length === ROWS_IN_A_READ;
      }
    }
  }

  /** Whether a reader gets this entry of a mixed row. */
  #belongs(entry: LoggedChange, { tree }: ChangeLogQuery): boolean {
    if (tree && rootOf(entry.space) !== tree) return false;
    return !isPurgeable(entry) || !this.#sql.isPurging.get(entry.space);
  }

  /** The entries are in order, and in one window. */
  #insert(entries: readonly LoggedChange[], kind: "mixed" | "new" | "indexed"): void {
    const last = entries.at(-1)!;
    const text = packRow(entries);
    const tree = kind === "mixed" ? null : rootOf(last.space);
    const space = tree && isPurgeable(last) ? last.space : null;
    const indexed = Number(kind === "indexed");
    this.#sql.insert.run(last.position, indexed, entries.length, tree, space, text);
  }
}
