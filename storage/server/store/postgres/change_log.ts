import type { DID } from "../../../../protocol/identity/did.ts";
import { rootOf } from "../../../../protocol/identity/space_did.ts";
import type {
  ChangeLogQuery,
  ChangeSlice,
  Compaction,
  CompactionMark,
  LoggedChange,
} from "../change_log.ts";
import { packSegment } from "../change_segment.ts";
import type { PostgresArbiter } from "./arbiter.ts";
import { BLOCK, entriesInOrder, FILED, firstRows, joinRows, parseRows } from "./change_rows.ts";
import { readChangeLogEnd } from "./change_positions.ts";
import type { Database } from "./database.ts";
import { LOCKS } from "./format.ts";
import type { Reader } from "./reader.ts";

/** About how many filed `entries` follow the position `$2`, up to `position`. It counts a sample. */
const GROWTH =
  `SELECT greatest(filed, $2) AS position, coalesce(round(entries * (last - $2) / (reached - $2)), 0) AS entries
  FROM compaction, (SELECT max(until) AS last FROM changes WHERE until > $2 AND until <= ${FILED}) whole,
  (SELECT max(until) AS reached, sum(count)::numeric AS entries FROM (
    SELECT until, count FROM changes WHERE until > $2 AND until <= ${FILED} ORDER BY until LIMIT 10000) r) sample`;

/** Those of a row's DIDs, with which its segment starts, that are being purged. */
const PURGING = `CASE WHEN EXISTS (SELECT FROM purges) THEN (
  SELECT json_agg(did)::text FROM string_to_table(split_part(entries, ']', 1), '"') AS did
  WHERE (SELECT true FROM purges WHERE purges.space = did)) END`;

/** `$2` is the position to read after and `$3` the limit. The horizon is read in the rows' snapshot. */
const slice = (source: string, horizon: string, end: string): string =>
  `SELECT is_member($1), *, coalesce((${horizon}), 0) AS horizon, greatest((${end}), ${FILED}) AS end
  FROM (${firstRows(source, "$3", PURGING)}) found`;

/**
 * `$4` is the tree, and `$5` is text that the DID of each of its spaces has. A tree's only writer is the
 * server that reads it, so none of its blocks is in flight.
 */
const OF_TREE = slice(
  `(SELECT * FROM changes WHERE tree = $4 AND until > $2 ORDER BY until) UNION ALL
  (SELECT * FROM changes WHERE until > greatest($2, ${FILED}) AND strpos(entries, $5) > 0 ORDER BY until)`,
  "SELECT position FROM change_horizons WHERE tree = $4",
  "SELECT max(until) FROM changes",
);
/** `$4` is the log's end, which filing and the horizon may have passed since. */
const OF_STORE = slice(
  `SELECT * FROM changes WHERE until > $2
  AND until <= (SELECT greatest($4, filed, horizon | ${BLOCK - 1}) FROM compaction)`,
  "SELECT horizon FROM compaction",
  "$4::bigint",
);

/** The rows that may have entries from the position `$2` to `$3`. */
const AROUND = `SELECT is_member($1), ${joinRows()} AS rows FROM changes
  WHERE until >= $2 AND until <= coalesce((SELECT min(until) FROM changes WHERE until >= $3), $3)`;

/**
 * `$2` has the rows as they are to be, `$3` the horizons and `$4` the mark. A row that is being purged, or
 * that another server has compacted or filed since it was read, is left alone.
 */
const COMPACT = `WITH fenced AS (SELECT fence($1)),
  alone AS (SELECT pg_advisory_xact_lock(${LOCKS.compaction})::text FROM fenced),
  found AS (SELECT c.id, r.* FROM json_to_recordset($2)
    AS r(until bigint, position bigint, "isMixed" boolean, was integer, count integer, entries text),
    LATERAL (SELECT ctid AS id FROM changes WHERE until = r.until AND position = r.position
      AND (tree IS NULL) = r."isMixed" AND count = r.was FOR UPDATE SKIP LOCKED) c
    WHERE (TABLE alone) IS NOT NULL),
  emptied AS (DELETE FROM changes WHERE ctid = ANY(ARRAY(SELECT id FROM found WHERE count = 0))),
  thinned AS (UPDATE changes c SET count = found.count, entries = found.entries FROM found
    WHERE c.until = found.until AND c.position = found.position AND found.count > 0),
  raised AS (SELECT tree, max(position) AS position FROM json_to_recordset($3) AS r(tree text, position bigint)
    WHERE (TABLE alone) IS NOT NULL GROUP BY tree),
  kept AS (INSERT INTO change_horizons AS h TABLE raised
    ON CONFLICT (tree) DO UPDATE SET position = greatest(h.position, excluded.position))
  UPDATE compaction SET horizon = greatest(horizon, (SELECT max(position) FROM raised)), mark = coalesce($4, mark)
  WHERE (TABLE alone) IS NOT NULL`;

/** The driver gives a `bigint` as text. */
type Found = Record<"rows" | "unread", string | null> & Record<"horizon" | "end", string>;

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
    const found = await this.#find(tree, after, limit);
    const [rows, horizon] = [parseRows(found.rows), Number(found.horizon)];
    const last = Math.max(Number(found.end), after, horizon);
    const reached = rows.reduce((reached, { until }) => Math.max(reached, until), after);
    const known = found.unread === null ? last : Math.min(reached, last);
    const own = rows.map((row) =>
      tree && row.isMixed
        ? { ...row, entries: row.entries.filter(({ space }) => rootOf(space) === tree) }
        : row
    );
    const entries = entriesInOrder(own).filter(({ position }) =>
      position > after && position <= known
    );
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
    const stored = await this.#reader.row<Pick<Found, "rows">>(AROUND, [
      drop.at(0)?.position,
      drop.at(-1)?.position,
    ]);
    const rows = parseRows(stored.rows).flatMap(({ entries: before, ...row }) => {
      const kept = before.filter(({ position }) => !dropped.has(position));
      if (kept.length === before.length) return [];
      const entries = packSegment(kept, row.position);
      return { ...row, was: before.length, count: kept.length, entries };
    });
    await this.#db.query(COMPACT, [
      this.#arbiter.member,
      JSON.stringify(rows),
      JSON.stringify(horizons),
      mark && JSON.stringify(mark),
    ]);
  }

  async #find(tree: DID | undefined, after: number, limit: number): Promise<Found> {
    if (tree) {
      return this.#reader.row(OF_TREE, [after, limit, tree, tree.slice(tree.lastIndexOf(":") + 1)]);
    }
    // A statement of its own, because the rows must be read in a later snapshot.
    const end = await readChangeLogEnd(this.#db);
    return this.#reader.row(OF_STORE, [after, limit, end]);
  }
}
