// Fills the change log of a store that no server is using.
import { isLoggedKey, type LoggedChange } from "../change_log.ts";
import type { Address, Head } from "../store.ts";
import { skipPositions } from "./change_positions.ts";
import { changeRows } from "./change_rows.ts";
import type { Database } from "./database.ts";

const PAGE = 8_192;

/** The entries must be in order, and keep their positions. */
export async function importChanges(db: Database, entries: readonly LoggedChange[]): Promise<void> {
  await db.query("INSERT INTO changes SELECT * FROM json_populate_recordset(NULL::changes, $1)", [
    JSON.stringify(changeRows(entries)),
  ]);
}

/** Gives each document of a store that had no log its entry. */
export async function logExistingDocuments(db: Database): Promise<void> {
  await db.query(
    "DECLARE existing CURSOR FOR SELECT space, key, version FROM documents ORDER BY space",
  );
  let position = 0;
  while (true) {
    const rows = await db.query<Address & Pick<Head, "version">>(`FETCH ${PAGE} FROM existing`);
    if (rows.length === 0) break;
    const logged = rows.map((row) => ({ ...row, key: JSON.parse(row.key) as string }))
      .filter(({ key }) => isLoggedKey(key));
    await importChanges(db, logged.map((document) => ({ ...document, position: ++position })));
  }
  await db.query("CLOSE existing");
  await skipPositions(db);
}
