// The statements that remove what is no longer needed, a slice at a time. `$1` is the server's membership.
import { SLICE } from "../slice.ts";

const { rows: ROWS, bytes: BYTES } = SLICE;

/** Those rows of a step, which have a `size`, that make up its first slice. */
const firstSlice = (step: string): string =>
  `SELECT * FROM (SELECT *, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS before FROM ${step}) sized
  WHERE before < ${BYTES}`;

const count = (step: string): string => `(SELECT count(*) FROM ${step})`;

/** `$2` is the space, `$3` the key of its list and `$4` the prefix of its indexes. */
export const PURGE = `WITH fenced AS (SELECT fence($1)),
  purge AS (SELECT * FROM purges WHERE space = $2),
  found AS (SELECT digest, size FROM documents
    WHERE space = $2 AND digest > (SELECT digest FROM purge) AND key <> $3 ORDER BY digest LIMIT ${ROWS}),
  gone AS (DELETE FROM documents
    WHERE space = $2 AND digest = ANY(ARRAY(SELECT digest FROM (${
  firstSlice("found")
}) slice)) RETURNING digest),
  unindexed AS (DELETE FROM entries WHERE ctid = ANY(ARRAY(SELECT ctid FROM entries
    WHERE (name, item) >= ((SELECT greatest(name, $4) FROM purge), (SELECT item FROM purge))
    AND name < $4 || chr(127) ORDER BY name, item LIMIT ${ROWS})) RETURNING name, item),
  files AS (SELECT hash, upload FROM blobs
    WHERE space = $2 AND hash >= (SELECT hash FROM purge) ORDER BY hash LIMIT ${ROWS}),
  parts AS (SELECT upload, position, octet_length(bytes) AS size FROM files JOIN chunks USING (upload) LIMIT ${ROWS}),
  cut AS (DELETE FROM chunks WHERE (upload, position) IN (SELECT upload, position FROM (${
  firstSlice("parts")
}) slice)
    RETURNING upload, position),
  emptied AS (DELETE FROM blobs b WHERE space = $2 AND hash = ANY(ARRAY(SELECT hash FROM files))
    AND NOT EXISTS (SELECT FROM chunks c WHERE c.upload = b.upload AND (upload, position) NOT IN (TABLE cut))
    RETURNING hash),
  outcome AS (SELECT ${count("gone")} < ${count("found")} OR ${count("emptied")} < ${count("files")}
    OR ${ROWS} IN (${["found", "unindexed", "files"].map(count)}) AS more),
  ended AS (DELETE FROM purges WHERE space = $2 AND NOT (TABLE outcome)),
  moved AS (UPDATE purges p SET
    digest = coalesce((SELECT digest FROM gone ORDER BY digest DESC LIMIT 1), p.digest),
    name = coalesce((SELECT max(name) FROM unindexed), p.name),
    item = coalesce((SELECT item FROM unindexed ORDER BY name DESC, item DESC LIMIT 1), p.item),
    hash = coalesce((SELECT min(hash) FROM files), p.hash)
    WHERE space = $2 AND (TABLE outcome))
  SELECT more FROM fenced, outcome`;

/** `$2` is the horizon. */
export const IDLE_SESSIONS = `SELECT space, key FROM marks
  WHERE era <= $2 AND slot = ANY(ARRAY(SELECT slot FROM slots WHERE owner = $1)) LIMIT ${ROWS}`;

/** `$2` and `$3` are the open and the idle sessions, and `$4` and `$5` the era. */
export const EXPIRE =
  `WITH open AS (SELECT * FROM json_to_recordset($2) AS r(space text, key text)),
  idle AS (SELECT * FROM json_to_recordset($3) AS r(space text, key text)
    WHERE (SELECT slot FROM marks m WHERE m.space = r.space AND m.key = r.key)
      = ANY(ARRAY(SELECT slot FROM slots WHERE owner = $1))),
  began AS (UPDATE server SET era = $4, era_started = $5 WHERE era < $4 RETURNING era),
  touched AS (UPDATE marks SET era = greatest(era, $4) WHERE (space, key) IN (TABLE open)),
  found AS (SELECT d.* FROM idle, LATERAL (
    SELECT space, digest, size FROM documents WHERE space = idle.space AND session = idle.key LIMIT ${ROWS}
  ) d LIMIT ${ROWS}),
  gone AS (DELETE FROM documents WHERE (space, digest) IN (SELECT space, digest FROM (${
    firstSlice("found")
  }) slice)
    RETURNING space, digest, key, version, size, bytes),
  aged AS (DELETE FROM marks m WHERE (space, key) IN (TABLE idle) AND NOT EXISTS (
    SELECT FROM documents d WHERE d.space = m.space AND d.session = m.key
    AND (space, digest) NOT IN (SELECT space, digest FROM gone))),
  refunded AS (UPDATE spaces s SET bytes = s.bytes - freed
    FROM (SELECT space, sum(bytes) AS freed FROM gone GROUP BY space) g
    WHERE g.space = s.space AND NOT EXISTS (SELECT FROM purges p WHERE p.space = s.space))
  SELECT fence($1), EXISTS (TABLE began) AS began,
    (SELECT json_agg(removed) FROM (SELECT space, key, version, size FROM gone) removed) AS rows`;

/** `$1` is the time. The log loses a run of its oldest entries, so that it has no holes. */
export const PRUNE_LOG =
  `WITH oldest AS (SELECT position, at FROM access_log ORDER BY position LIMIT ${ROWS + 1})
  DELETE FROM access_log WHERE position = ANY(ARRAY(SELECT position FROM oldest
    WHERE position < (SELECT coalesce(min(position) FILTER (WHERE at >= $1), max(position)) FROM oldest)))
  RETURNING position`;

/** `$1` is the upload. */
export const DROP_CHUNKS = `DELETE FROM chunks WHERE upload = $1
  AND position IN (SELECT position FROM chunks WHERE upload = $1 LIMIT ${SLICE.chunks}) RETURNING position`;

/** Drops uploads that were given up a day ago. It is not sliced, so it needs a connection of its own. */
export const DROP_ABANDONED = `DELETE FROM chunks WHERE upload IN (
  SELECT upload FROM chunks c WHERE NOT EXISTS (SELECT FROM blobs b WHERE b.upload = c.upload)
  GROUP BY upload HAVING max(written) < now() - interval '1 day')`;
