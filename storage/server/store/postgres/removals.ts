// The statements that remove what is no longer needed, a slice at a time. `$1` is the server's membership.
import { SLICE } from "../slice.ts";

const { rows: ROWS, bytes: BYTES } = SLICE;

/**
 * Matches the rows in the first slice of a step that selects `id` and `size`. A row is named by its
 * `ctid`, which leaves the planner no choice: a table that has just been filled has no statistics.
 */
const idsIn = (step: string): string =>
  `ANY(ARRAY(SELECT id FROM (SELECT id, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS before FROM ${step}) sized
  WHERE before < ${BYTES}))`;

const count = (step: string): string => `(SELECT count(*) FROM ${step})`;

/** The next of a purge's rows of the change log. Filed rows are in the same order by their key as by position. */
const loggedRows = (among: string): string =>
  `(SELECT ctid AS id, position, space FROM changes WHERE ${among} AND until > (SELECT position FROM purge)
    AND position > (SELECT position FROM purge) ORDER BY until, position LIMIT ${ROWS})`;

/** `$2` is the space, `$3` the key of its list and `$4` the prefix of its indexes. */
export const PURGE = `WITH fenced AS (SELECT fence($1)),
  purge AS (SELECT * FROM purges WHERE space = $2),
  found AS (SELECT ctid AS id, size FROM documents
    WHERE space = $2 AND digest > (SELECT digest FROM purge) AND key <> $3 ORDER BY digest LIMIT ${ROWS}),
  gone AS (DELETE FROM documents WHERE ctid = ${idsIn("found")} RETURNING digest),
  unindexed AS (DELETE FROM entries WHERE ctid = ANY(ARRAY(SELECT ctid FROM entries
    WHERE (name, key) >= ((SELECT greatest(name, $4) FROM purge), (SELECT key FROM purge))
    AND name < $4 || chr(127) ORDER BY name, key LIMIT ${ROWS})) RETURNING name, key),
  files AS (SELECT ctid AS id, hash, upload FROM blobs
    WHERE space = $2 AND hash >= (SELECT hash FROM purge) ORDER BY hash LIMIT ${ROWS}),
  parts AS (SELECT c.* FROM files, LATERAL (
    SELECT ctid AS id, octet_length(bytes) AS size FROM chunks WHERE upload = files.upload LIMIT ${ROWS}
  ) c LIMIT ${ROWS}),
  cut AS (DELETE FROM chunks WHERE ctid = ${idsIn("parts")} RETURNING ctid AS id),
  emptied AS (DELETE FROM blobs WHERE ctid = ANY(ARRAY(SELECT id FROM files
    WHERE (SELECT 1 FROM chunks WHERE upload = files.upload AND ctid NOT IN (TABLE cut) LIMIT 1) IS NULL))
    RETURNING hash),
  -- A root's rows of the change log are found among its tree's, which spares most writes an index.
  logged AS (${loggedRows("space = $2 AND space <> tree")} UNION ALL ${loggedRows("tree = $2")}),
  unlogged AS (DELETE FROM changes WHERE ctid = ANY(ARRAY(SELECT id FROM logged WHERE space = $2))),
  outcome AS (SELECT ${count("gone")} < ${count("found")} OR ${count("emptied")} < ${count("files")}
    OR ${ROWS} IN (${["found", "unindexed", "files", "logged"].map(count)}) AS more),
  ended AS (DELETE FROM purges WHERE space = $2 AND NOT (TABLE outcome)),
  moved AS (UPDATE purges p SET
    digest = coalesce((SELECT digest FROM gone ORDER BY digest DESC LIMIT 1), p.digest),
    name = coalesce((SELECT max(name) FROM unindexed), p.name),
    key = coalesce((SELECT key FROM unindexed ORDER BY name DESC, key DESC LIMIT 1), p.key),
    hash = coalesce((SELECT min(hash) FROM files), p.hash),
    position = coalesce((SELECT max(position) FROM logged), p.position)
    WHERE space = $2 AND (TABLE outcome))
  SELECT more FROM fenced, outcome`;

/** `$2` is the horizon. */
export const IDLE_SESSIONS = `SELECT space, key FROM marks
  WHERE era <= $2 AND slot = ANY(ARRAY(SELECT slot FROM slots WHERE owner = $1)) LIMIT ${ROWS}`;

const marksIn = (sessions: string): string =>
  `SELECT m.* FROM json_to_recordset(${sessions}) AS r(space text, key text), LATERAL (
    SELECT ctid AS id, space, key, slot FROM marks WHERE space = r.space AND key = r.key LIMIT 1) m`;

/** `$2` and `$3` are the open and the idle sessions, and `$4` and `$5` the retention period. */
export const EXPIRE = `WITH open AS (${marksIn("$2")}),
  idle AS (${marksIn("$3")} WHERE slot = ANY(ARRAY(SELECT slot FROM slots WHERE owner = $1))),
  began AS (UPDATE server SET era = $4, era_started = $5 WHERE era < $4 RETURNING era),
  touched AS (UPDATE marks SET era = greatest(era, $4) WHERE ctid = ANY(ARRAY(SELECT id FROM open))),
  found AS (SELECT d.* FROM idle, LATERAL (
    SELECT ctid AS id, size FROM documents WHERE space = idle.space AND session = idle.key LIMIT ${ROWS}
  ) d LIMIT ${ROWS}),
  gone AS (DELETE FROM documents WHERE ctid = ${
  idsIn("found")
} RETURNING ctid AS id, space, key, version, size, bytes),
  aged AS (DELETE FROM marks WHERE ctid = ANY(ARRAY(SELECT id FROM idle WHERE (
    SELECT 1 FROM documents WHERE space = idle.space AND session = idle.key AND ctid NOT IN (SELECT id FROM gone) LIMIT 1
  ) IS NULL))),
  refunded AS (UPDATE spaces s SET bytes = s.bytes - freed
    FROM (SELECT space, sum(bytes) AS freed FROM gone GROUP BY space) g
    WHERE g.space = s.space AND NOT EXISTS (SELECT FROM purges p WHERE p.space = s.space))
  SELECT fence($1), EXISTS (TABLE began) AS began,
    (SELECT json_agg(removed) FROM (SELECT space, key, version, size FROM gone) removed) AS rows`;

/** `$1` and `$2` are the cutoff. The log loses a run of its oldest entries, so that it has no holes. */
export const PRUNE_LOG =
  `WITH oldest AS (SELECT position, at, era FROM access_log ORDER BY position LIMIT ${ROWS + 1})
  DELETE FROM access_log WHERE position = ANY(ARRAY(SELECT position FROM oldest
    WHERE position < (SELECT coalesce(min(position) FILTER (WHERE at >= $1 OR era >= $2), max(position)) FROM oldest)))
  RETURNING position`;

/** `$1` is the upload. */
export const DROP_CHUNKS = `DELETE FROM chunks WHERE upload = $1
  AND position IN (SELECT position FROM chunks WHERE upload = $1 LIMIT ${SLICE.chunks}) RETURNING position`;

/** Drops uploads that were given up a day ago. It is not sliced, so it needs a connection of its own. */
export const DROP_ABANDONED = `DELETE FROM chunks WHERE upload IN (
  SELECT upload FROM chunks c WHERE NOT EXISTS (SELECT FROM blobs b WHERE b.upload = c.upload)
  GROUP BY upload HAVING max(written) < now() - interval '1 day')`;
