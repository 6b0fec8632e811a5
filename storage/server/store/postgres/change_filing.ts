import type { DID } from "../../../../protocol/identity/did.ts";
import { isPurgeable, type LoggedChange } from "../change_log.ts";
import { Latest } from "../latest.ts";
import { readChangeLogEnd } from "./change_positions.ts";
import { entriesInOrder, FILED, filedRows, firstRows, joinRows, parseRows } from "./change_rows.ts";
import type { Database } from "./database.ts";
import { LOCKS } from "./format.ts";
import type { Reader } from "./reader.ts";

/** A server files once it has appended so many entries. The reader of a tree searches all that are not filed. */
const FILE_EVERY = 4_000;
/** A row counts as so many entries more, which bounds the rows too. */
const ROW = 4;

/** `$2` is the log's end. */
const OLDEST = `SELECT is_member($1), ${FILED} AS filed, * FROM (${
  firstRows(`SELECT * FROM changes WHERE until > ${FILED} AND until <= $2`, `${2 * FILE_EVERY}`)
}) oldest`;

/**
 * Replaces the mixed rows from behind `$2` up to `$3` with the rows `$4`, unless another server has done so.
 * It may bring back an entry that compaction has just dropped, which does no harm.
 */
const FILE = `WITH fenced AS (SELECT fence($1)),
  alone AS (SELECT pg_advisory_xact_lock(${LOCKS.compaction})::text FROM fenced),
  moved AS (UPDATE compaction SET filed = $3 WHERE (TABLE alone) IS NOT NULL AND filed = $2 RETURNING filed),
  taken AS (DELETE FROM changes WHERE until > $2 AND until <= (TABLE moved) RETURNING until)
  INSERT INTO changes SELECT * FROM json_populate_recordset(NULL::changes, $4)
  -- Counting ends the deletion first, since a new row may have the key of an old one.
  WHERE (SELECT count(*) FROM taken) > 0`;

/** `$2` is a space. */
const NAMING = `SELECT is_member($1), ${joinRows()} AS rows FROM changes
  WHERE until > ${FILED} AND strpos(entries, $2) > 0`;

/** Files the change log's mixed rows, whichever server wrote them. Readers get the same changes before and after. */
export class ChangeFiling {
  readonly #db: Database;
  readonly #reader: Reader;
  /** The first write files, so that servers which write little before they stop leave no pile. */
  #appended = FILE_EVERY;

  constructor(db: Database, reader: Reader) {
    this.#db = db;
    this.#reader = reader;
  }

  /** Call it before a write that appends so many entries. */
  async beforeAppending(member: string, entries: number): Promise<void> {
    if (entries === 0) return;
    if (this.#appended >= FILE_EVERY && !await this.fileSome(member)) this.#appended = 0;
    this.#appended += entries + ROW;
  }

  /** Whether a mixed row has an entry that the purge of `space` must remove. */
  async hasUnfiled(space: DID): Promise<boolean> {
    const { rows } = await this.#reader.row<{ rows: string | null }>(NAMING, [space]);
    return parseRows(rows).some(({ entries }) =>
      entries.some((entry) => entry.space === space && isPurgeable(entry))
    );
  }

  /** Files the oldest mixed rows, short of any write in flight. Returns whether more could be filed. */
  async fileSome(member: string): Promise<boolean> {
    const oldest = await this.#reader.row<{ filed: string } & Record<string, string | null>>(
      OLDEST,
      [await readChangeLogEnd(this.#db)],
    );
    const rows = parseRows(oldest.rows);
    if (rows.length === 0) return false;
    const until = rows.reduce((last, row) => Math.max(last, row.until), 0);
    const filed = filedRows(withoutReplaced(entriesInOrder(rows)));
    await this.#db.query(FILE, [member, oldest.filed, until, JSON.stringify(filed)]);
    return oldest.unread !== null;
  }
}

/** Nothing replaces the deletion of a space. */
function withoutReplaced(entries: readonly LoggedChange[]): LoggedChange[] {
  const latest = new Latest<LoggedChange>();
  return entries.toReversed().filter((entry) => !latest.swap(entry) || entry.ancestors).reverse();
}
