import type { DID } from "../../../../protocol/identity/did.ts";
import type {
  ChangeLogQuery,
  ChangeSlice,
  Compaction,
  CompactionMark,
  LoggedChange,
} from "../change_log.ts";
import { packSegment } from "../change_segment.ts";
import type { PostgresArbiter } from "./arbiter.ts";
import { BLOCK, blockStart, entriesOf, type PackedRow } from "./change_rows.ts";
import { readChangeLogEnd } from "./change_positions.ts";
import type { Database } from "./database.ts";
import { LOCKS } from "./format.ts";
import type { Reader } from "./reader.ts";

/** About how many `entries` follow the position `$2`, up to the last row's `position`. It counts a sample. */
const GROWTH =
  `SELECT coalesce(last, $2) AS position, coalesce(round(entries * (last - $2) / (reached - $2)), 0) AS entries
  FROM (SELECT max(position) AS last FROM changes WHERE position > $2) whole,
  (SELECT max(position) AS reached, sum(count)::numeric AS entries
    FROM (SELECT position, count FROM changes WHERE position > $2 ORDER BY position LIMIT 10000) r) sample`;

/**
 * Selects `rows` with about `limit` entries after the position `after`, and `unread`, the position of the
 * first row that it leaves out. The arguments are SQL, and `among` is a condition on the rows.
 */
export const rowsAfter = (after: string, limit: string, among = "true"): string =>
  `SELECT unread, (
    SELECT coalesce(json_agg(r), '[]') FROM (SELECT position, entries FROM changes c
      WHERE ${among} AND position >= (${after} + 1) / ${BLOCK} * ${BLOCK}
      AND position < coalesce(unread, ${Number.MAX_SAFE_INTEGER})
      AND NOT EXISTS (SELECT FROM purges p WHERE p.space = c.space)) r
  ) AS rows FROM (SELECT (
    SELECT position FROM (
      SELECT position, sum(count) OVER (ORDER BY position ROWS UNBOUNDED PRECEDING) - count AS before
      FROM changes WHERE ${among} AND position > ${after}
    ) counted WHERE before >= ${limit} LIMIT 1
  ) AS unread OFFSET 0) cut`;

/** `$2` is the position to read after and `$3` the limit. The horizon is read in the rows' snapshot. */
const slice = (among: string, horizon: string, end: string): string =>
  `SELECT *, coalesce((${horizon}), 0) AS horizon, coalesce((${end}), 0) AS end
  FROM (${rowsAfter("$2::bigint", "$3", among)}) found`;

/** A tree's only writer is the server that reads it, so none of its blocks is in flight. */
const OF_TREE = slice(
  "tree = $4",
  "SELECT position FROM change_horizons WHERE tree = $4",
  `SELECT max(position) | ${BLOCK - 1} FROM changes WHERE tree = $4`,
);
/** `$4` is the log's end, which the horizon may have passed since. */
const OF_STORE = slice(
  "position <= (SELECT greatest($4, horizon) FROM compaction)",
  "SELECT horizon FROM compaction",
  "$4::bigint",
);

/**
 * `$2` has the rows as they are to be, `$3` the horizons and `$4` the mark. A row that is being purged, or
 * that another server has compacted since it was read, is left alone.
 */
const COMPACT = `WITH fenced AS (SELECT fence($1)),
  alone AS (SELECT pg_advisory_xact_lock(${LOCKS.compaction})::text FROM fenced),
  found AS (SELECT c.id, r.* FROM json_to_recordset($2) AS r(position bigint, was integer, count integer, entries text),
    LATERAL (SELECT ctid AS id FROM changes WHERE position = r.position AND count = r.was FOR UPDATE SKIP LOCKED) c
    WHERE (TABLE alone) IS NOT NULL),
  emptied AS (DELETE FROM changes WHERE ctid = ANY(ARRAY(SELECT id FROM found WHERE count = 0))),
  thinned AS (UPDATE changes c SET count = found.count, entries = found.entries FROM found
    WHERE c.position = found.position AND found.count > 0),
  raised AS (SELECT tree, max(position) AS position FROM json_to_recordset($3) AS r(tree text, position bigint)
    WHERE (TABLE alone) IS NOT NULL GROUP BY tree),
  kept AS (INSERT INTO change_horizons AS h TABLE raised
    ON CONFLICT (tree) DO UPDATE SET position = greatest(h.position, excluded.position))
  UPDATE compaction SET horizon = greatest(horizon, (SELECT max(position) FROM raised)), mark = coalesce($4, mark)
  WHERE (TABLE alone) IS NOT NULL`;

interface Found {
  readonly rows: PackedRow[];
  readonly unread: number | null;
  readonly horizon: number;
  readonly end: number;
}

/** Reads and compacts the change log. The write statement appends to it. */
export class ChangeLog {
  readonly #db: Database;
  readonly #reader: Reader;
  readonly #arbiter: PostgresArbiter;
  /** The entries that were counted after the position `mark`, and the row at which counting stopped. */
  #counted = { mark: 0, position: 0, entries: 0 };

  constructor(db: Database, reader: Reader, arbiter: PostgresArbiter) {
    this.#db = db;
    this.#reader = reader;
    this.#arbiter = arbiter;
  }

  async read({ tree, after, limit }: ChangeLogQuery): Promise<ChangeSlice<LoggedChange>> {
    const { rows, unread, horizon, end } = await this.#find(tree, after, limit);
    const last = Math.max(end, after, horizon);
    const known = unread === null ? last : unread - 1;
    const entries = rows.flatMap(entriesOf)
      .filter(({ position }) => position > after && position <= known)
      .sort((a, b) => a.position - b.position);
    const next = entries.length > limit ? entries[limit].position - 1 : known;
    return { entries: entries.slice(0, limit), next, last, horizon };
  }

  async readCompaction(): Promise<CompactionMark & { grown: number }> {
    const [{ mark }] = await this.#reader.rows<{ mark: CompactionMark }>(
      "SELECT mark FROM compaction",
      [],
    );
    if (mark.position !== this.#counted.mark) {
      this.#counted = { mark: mark.position, position: mark.position, entries: 0 };
    }
    const [more] = await this.#reader.rows<{ position: number; entries: number }>(
      GROWTH,
      [this.#counted.position],
    );
    this.#counted.position = more.position;
    return { ...mark, grown: this.#counted.entries += more.entries };
  }

  async compact({ drop, horizons, mark }: Compaction): Promise<void> {
    const dropped = new Set(drop.map(({ position }) => position));
    const blocks = new Set(drop.map(({ position }) => blockStart(position)));
    const stored = await this.#reader.rows<PackedRow>(
      `SELECT found.* FROM unnest($2::bigint[]) AS start, LATERAL (
        SELECT position, entries FROM changes WHERE position >= start AND position < start + ${BLOCK} OFFSET 0) found`,
      [[...blocks]],
    );
    const rows = stored.flatMap((row) => {
      const before = entriesOf(row);
      const kept = before.filter(({ position }) => !dropped.has(position));
      if (kept.length === before.length) return [];
      const entries = packSegment(kept, blockStart(row.position));
      return { position: row.position, was: before.length, count: kept.length, entries };
    });
    await this.#db.query(COMPACT, [
      this.#arbiter.member,
      JSON.stringify(rows),
      JSON.stringify(horizons),
      mark && JSON.stringify(mark),
    ]);
  }

  async #find(tree: DID | undefined, after: number, limit: number): Promise<Found> {
    if (tree) return (await this.#reader.rows<Found>(OF_TREE, [after, limit, tree]))[0];
    // A statement of its own, because the rows must be read in a later snapshot.
    const end = await readChangeLogEnd(this.#db);
    return (await this.#reader.rows<Found>(OF_STORE, [after, limit, end]))[0];
  }
}
