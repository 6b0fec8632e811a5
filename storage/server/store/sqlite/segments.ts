// The table `change_log`. A row is a segment: some entries of one space, or of the lists of one tree.
// Segments overlap, but each lies within one window of positions, and is named by its last position.
import type { DatabaseSync, StatementSync } from "node:sqlite";
import type { DID } from "../../../../protocol/identity/did.ts";
import { rootOf } from "../../../../protocol/identity/space_did.ts";
import {
  type ChangeEntry,
  type ChangeLogQuery,
  isPurgeable,
  type LoggedChange,
} from "../change_log.ts";
import { packSegment, unpackSegment } from "../change_segment.ts";
import { prepareAll } from "./statements.ts";

/** Part of the store's format. */
const WINDOW = 512;
const ROWS_IN_A_READ = 16;
/** A new row would change a page of each index, so rows enter the indexes this many at a time. */
const ROWS_TO_INDEX = 2_048;

/** A purging space's row is read without its entries. */
const SEGMENTS = `SELECT position, count,
  iif(EXISTS (SELECT 1 FROM purges WHERE purges.space = change_log.space), NULL, entries) AS entries
  FROM change_log`;

/** For `SqlitePurges`, which must also find the newest rows by their space. */
export const INDEX_SEGMENTS = "UPDATE change_log SET indexed = 1 WHERE NOT indexed";

const STATEMENTS = {
  ofAll: `${SEGMENTS} WHERE position > ? ORDER BY position LIMIT ${ROWS_IN_A_READ}`,
  ofTree: `${SEGMENTS} WHERE indexed AND tree = ?2 AND position > ?1
    ORDER BY position LIMIT ${ROWS_IN_A_READ}`,
  newestOfTree: `${SEGMENTS} INDEXED BY change_log_newest
    WHERE NOT indexed AND tree = ?2 AND position > ?1 ORDER BY position LIMIT ${ROWS_IN_A_READ}`,
  inWindow: `SELECT position, count, entries FROM change_log
    WHERE indexed AND tree = ? AND position BETWEEN ? AND ?`,
  unindexed: "SELECT count(*) AS rows FROM change_log WHERE NOT indexed",
  index: INDEX_SEGMENTS,
  insert: "INSERT INTO change_log VALUES (?, 0, ?, ?, ?, ?)",
  rewrite: "UPDATE change_log SET count = ?, entries = ? WHERE position = ?",
  drop: "DELETE FROM change_log WHERE position = ?",
  last: "SELECT last FROM change_log_state",
  appended: "UPDATE change_log_state SET last = ?, grown = grown + ?",
};

interface Row {
  readonly position: number;
  readonly count: number;
  readonly entries: string | null;
}

const windowEnd = (position: number): number => Math.ceil(position / WINDOW) * WINDOW;

/** The entries of a row, whose offsets are from the start of its window. */
export function entriesOfRow({ position, entries }: Omit<Row, "count">): LoggedChange[] {
  return entries === null ? [] : unpackSegment(entries, windowEnd(position) - WINDOW);
}

/** The entries of the change log that have left the journal. Callers put writes in a transaction. */
export class Segments {
  readonly #sql: Record<keyof typeof STATEMENTS, StatementSync>;
  /** About how many rows are in neither index. */
  #unindexed: number;

  constructor(db: DatabaseSync) {
    this.#sql = prepareAll(db, STATEMENTS);
    this.#unindexed = this.#sql.unindexed.get()!.rows as number;
  }

  /** The newest position that has left the journal. */
  get last(): number {
    return this.#sql.last.get()!.last as number;
  }

  /** Takes entries in order, which are all that is left of those up to the position `last`. */
  append(entries: Iterable<LoggedChange>, last: number): void {
    const segments = new Map<string, LoggedChange[]>();
    let [end, count] = [0, 0];
    for (const entry of entries) {
      if (entry.position > end) this.#insert(segments);
      end = windowEnd(entry.position);
      const group = isPurgeable(entry) ? entry.space : `lists of ${rootOf(entry.space)}`;
      if (!segments.get(group)?.push(entry)) segments.set(group, [entry]);
      count++;
    }
    this.#insert(segments);
    this.#sql.appended.run(last, count);
    if (this.#unindexed >= ROWS_TO_INDEX) this.#index();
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
        if (entry.position <= after) continue;
        entries.push(entry);
        seen++;
      }
    }
    entries.sort((a, b) => a.position - b.position);
    if (entries.length <= limit) return { entries, next };
    entries.length = limit;
    return { entries, next: entries.at(-1)!.position };
  }

  /** Removes those of `entries` that the table has. */
  drop(entries: readonly LoggedChange[]): void {
    if (entries.length === 0) return;
    this.#index();
    const positions = new Set(entries.map(({ position }) => position));
    const groups = Map.groupBy(entries, (it) => `${windowEnd(it.position)} ${rootOf(it.space)}`);
    for (const [{ space, position }] of groups.values()) {
      const end = windowEnd(position);
      for (const row of this.#sql.inWindow.all(rootOf(space), position, end) as unknown as Row[]) {
        const kept = entriesOfRow(row).filter((entry) => !positions.has(entry.position));
        if (kept.length === 0) this.#sql.drop.run(row.position);
        else if (kept.length < row.count) {
          this.#sql.rewrite.run(kept.length, packSegment(kept, end - WINDOW), row.position);
        }
      }
    }
  }

  *#rows({ tree, after }: ChangeLogQuery): Iterable<Row> {
    const { ofAll, ofTree, newestOfTree } = this.#sql;
    const trees: DID[] = tree ? [tree] : [];
    for (const statement of tree ? [ofTree, newestOfTree] : [ofAll]) {
      for (let isFull = true; isFull;) {
        const rows = statement.all(after, ...trees) as unknown as Row[];
        yield* rows;
        after = rows.at(-1)?.position ?? after;
        isFull = rows.length === ROWS_IN_A_READ;
      }
    }
  }

  /** Writes the segments of one window, and empties the map. */
  #insert(segments: Map<string, LoggedChange[]>): void {
    for (const entries of segments.values()) {
      const last = entries.at(-1)!;
      const text = packSegment(entries, windowEnd(last.position) - WINDOW);
      const space = isPurgeable(last) ? last.space : null;
      this.#sql.insert.run(last.position, entries.length, rootOf(last.space), space, text);
    }
    this.#unindexed += segments.size;
    segments.clear();
  }

  #index(): void {
    this.#sql.index.run();
    this.#unindexed = 0;
  }
}
