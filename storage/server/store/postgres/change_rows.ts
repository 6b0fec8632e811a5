// How the change log lies in the table `changes`. A write takes its positions from a sequence, in blocks,
// and adds one mixed row for each block, which has no tree. Mixed rows are later filed: a run of entries
// becomes a window, with a row for each space, so that a tree's reader and a purge find theirs by an index.
// Windows and blocks never overlap, and every filed row comes before every mixed one.
import type { DID } from "../../../../protocol/identity/did.ts";
import { rootOf } from "../../../../protocol/identity/space_did.ts";
import { type ChangeEntry, isPurgeable, type LoggedChange } from "../change_log.ts";
import { packSegment, type Segment, segmentsOf, unpackRows } from "../change_segment.ts";

/** The positions in a block. Stored data depends on this. */
export const BLOCK = 256;
/** The most entries in a window. A slice is made of whole windows, so this is the size of a feed's page. */
const WINDOW = 1_000;

/** SQL for the position up to which the log is filed. */
export const FILED = "(SELECT filed FROM compaction)";

export interface ChangeRow {
  /** The last position of its window or block. */
  readonly until: number;
  /** That of the first entry that the row was written with, from which its offsets count. */
  readonly position: number;
  readonly count: number;
  readonly tree?: DID;
  /** The space whose purge removes the row. A row of lists and deleted spaces has none. */
  readonly space?: DID;
  readonly entries: string;
}

export function chunksOf<T>(items: readonly T[], size: number): T[][] {
  const length = Math.ceil(items.length / size);
  return Array.from({ length }, (_, i) => items.slice(i * size, (i + 1) * size));
}

/** What a write puts in each block that it takes. */
export function mixedRows(entries: readonly ChangeEntry[]): Pick<ChangeRow, "count" | "entries">[] {
  return chunksOf(entries, BLOCK).map((block) => ({
    count: block.length,
    entries: packSegment(block.map((entry, position) => ({ position, ...entry })), 0),
  }));
}

/** The entries must be in order. */
export function filedRows(entries: readonly LoggedChange[]): ChangeRow[] {
  return chunksOf(entries, WINDOW).flatMap((window) =>
    segmentsOf(window).map((row) => ({
      until: window.at(-1)!.position,
      position: row[0].position,
      count: row.length,
      tree: rootOf(row[0].space),
      space: isPurgeable(row[0]) ? row[0].space : undefined,
      entries: packSegment(row, row[0].position),
    }))
  );
}

/**
 * SQL that joins rows into the text that `parseRows` takes. `purging` is SQL for the JSON of the spaces
 * whose entries a reader leaves out of a row. Segments are JSON already, and so are not escaped.
 */
export const joinRows = (purging = "NULL"): string =>
  `string_agg(concat('[', until, ',', position, ',', (tree IS NULL)::text, ',', entries, ',',
    coalesce(${purging}, '[]'), ']'), ',')`;

export interface ReadRow extends Pick<ChangeRow, "until" | "position"> {
  readonly isMixed: boolean;
  readonly entries: LoggedChange[];
}

export function parseRows(joined: string | null): ReadRow[] {
  const rows: [number, number, boolean, Segment, DID[]][] = JSON.parse(`[${joined ?? ""}]`);
  return rows.map(([until, position, isMixed, segment, purging]) => {
    const entries = unpackRows(segment, position);
    const isShown = (entry: LoggedChange) => !purging.includes(entry.space) || !isPurgeable(entry);
    return { until, position, isMixed, entries: purging[0] ? entries.filter(isShown) : entries };
  });
}

export function entriesInOrder(rows: readonly ReadRow[]): LoggedChange[] {
  const all: LoggedChange[] = [];
  for (const { entries } of rows) all.push(...entries);
  return all.sort((a, b) => a.position - b.position);
}

/**
 * Selects as `rows` the whole windows and blocks of `source` that have at most `limit` entries, or else the
 * first, and as `unread` the next one, if any. The arguments are SQL, and `source` is in the order of `until`.
 */
export const firstRows = (source: string, limit: string, purging?: string): string =>
  `SELECT unread, (
    SELECT ${joinRows(purging)} FROM (${source}) c
    WHERE until < coalesce(unread, ${Number.MAX_SAFE_INTEGER})
  ) AS rows FROM (SELECT (
    SELECT until FROM (
      SELECT until, sum(count) OVER w AS total, min(until) OVER w AS first FROM (${source}) c
      WINDOW w AS (ORDER BY until)
    ) counted WHERE total > ${limit} AND until > first LIMIT 1
  ) AS unread OFFSET 0) cut`;
