// Several servers append to the change log at once, so its blocks can commit out of order. A reader of the
// whole store must not pass a block that is in flight, and neither side should wait for the other. So
// before a write takes its blocks, it takes a shared advisory lock, whose key says which block was the
// last to be taken. The reader finds those keys in `pg_locks`.
import { BLOCK } from "./change_rows.ts";
import type { Database } from "./database.ts";

/** The top 16 bits of those keys. The rest is the number of a block. */
const TAG = 0x5074;

/** SQL that selects the rows of `source`, each with the `start` of a new block. It takes the lock first. */
export const withBlocks = (source: string): string =>
  `SELECT nextval('change_blocks') AS start, * FROM ${source} WHERE (
    SELECT pg_advisory_xact_lock_shared(${TAG}::bigint << 48 | last_value / ${BLOCK})::text FROM change_blocks
  ) IS NOT NULL`;

/** Part of the format. The sequence always has the start of the last block that was taken. */
export const POSITIONS = `
  CREATE SEQUENCE change_blocks INCREMENT ${BLOCK} MINVALUE 0 MAXVALUE ${2 ** 53 - BLOCK};
  SELECT setval('change_blocks', 0);

  -- It starts from a committed row, because a crash can set the sequence back to just past those.
  CREATE FUNCTION change_log_end() RETURNS bigint LANGUAGE plpgsql AS $$
  DECLARE committed bigint := (SELECT coalesce(max(until), 0) FROM changes);
  BEGIN
    RETURN least(committed, (
      SELECT min((classid::bigint & 65535) << 32 | objid::bigint) * ${BLOCK} + ${
  BLOCK - 1
} FROM pg_locks
      WHERE locktype = 'advisory' AND mode = 'ShareLock' AND objsubid = 1 AND classid::bigint >> 16 = ${TAG}
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    ));
  END $$;`;

/** A position up to which a later statement sees every entry that will ever be committed. */
export async function readChangeLogEnd(db: Database): Promise<number> {
  const [{ end }] = await db.query<{ end: string }>("SELECT change_log_end() AS end", []);
  return Number(end);
}

/** Makes later writes take positions past `position`, and past all that the log has. */
export async function skipPositions(db: Database, position = 0): Promise<void> {
  await db.query(
    `SELECT setval('change_blocks', greatest(last_value, $1::bigint, (SELECT max(until) FROM changes),
    (SELECT greatest(horizon, filed) FROM compaction)) / ${BLOCK} * ${BLOCK}) FROM change_blocks`,
    [position],
  );
}
