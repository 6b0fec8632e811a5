// Fills the change log of a store that no server is using.
import type { DatabaseSync } from "node:sqlite";
import { jsonSize } from "../../cache/json_size.ts";
import { isLoggedKey, type LoggedChange } from "../change_log.ts";
import { entriesOfRow, type SegmentRow, windowEnd } from "../sqlite/segment_rows.ts";
import { rowsOf } from "../sqlite/statements.ts";
import type { Address, Head } from "../store.ts";
import { skipPositions } from "./change_positions.ts";
import { filedRows } from "./change_rows.ts";
import type { Database } from "./database.ts";

const PAGE = 8_192;

/** The entries keep their positions, which must be past all that the log has. */
async function importChanges(db: Database, entries: readonly LoggedChange[]): Promise<void> {
  const rows = filedRows(entries.toSorted((a, b) => a.position - b.position));
  await db.query(
    `WITH added AS (INSERT INTO changes SELECT * FROM json_populate_recordset(NULL::changes, $1) RETURNING until)
    UPDATE compaction SET filed = greatest(filed, (SELECT max(until) FROM added))`,
    [JSON.stringify(rows)],
  );
}

/** Gives an entry to each document of a store that had no change log. The access lists come first. */
export async function logExistingDocuments(db: Database): Promise<void> {
  const isList = `key = '":of:' || space || '"'`;
  let position = 0;
  // A deleted space has an empty list.
  for (const among of [`${isList} AND size > ${jsonSize({})}`, `NOT ${isList}`]) {
    await db.query(
      `DECLARE existing CURSOR FOR SELECT space, key, version FROM documents WHERE ${among} ORDER BY space`,
    );
    while (true) {
      const rows = await db.query<Address & Pick<Head, "version">>(`FETCH ${PAGE} FROM existing`);
      if (rows.length === 0) break;
      const logged = rows.map((row) => ({ ...row, key: JSON.parse(row.key) as string }))
        .filter(({ key }) => isLoggedKey(key));
      await importChanges(db, logged.map((document) => ({ ...document, position: ++position })));
    }
    await db.query("CLOSE existing");
  }
  await db.query("UPDATE compaction SET mark = $1", [JSON.stringify({ position, kept: position })]);
  await skipPositions(db);
}

/** Copies the log of a settled SQLite store. `onRows` is told how many more of its rows are done. */
export async function copyChangeLog(
  source: DatabaseSync,
  db: Database,
  onRows: (count: number) => void,
): Promise<void> {
  let [entries, rows]: [LoggedChange[], number] = [[], 0];
  const flush = async () => {
    await importChanges(db, entries);
    onRows(rows);
    [entries, rows] = [[], 0];
  };
  let end = 0;
  for (
    const row of rowsOf(source, "change_log", "position") as Iterable<unknown> as Iterable<
      SegmentRow
    >
  ) {
    // The rows of one of SQLite's windows overlap, so they go together.
    if (row.position > end && entries.length >= PAGE) await flush();
    end = windowEnd(row.position);
    entries.push(...entriesOfRow(row));
    rows++;
  }
  await flush();
  const { last, horizon, position, kept, oldest } = source.prepare("SELECT * FROM change_log_state")
    .get()!;
  const mark = JSON.stringify({ position, kept, oldest: oldest ?? undefined });
  await db.query("UPDATE compaction SET horizon = $1, mark = $2", [horizon, mark]);
  await skipPositions(db, last as number);
}
