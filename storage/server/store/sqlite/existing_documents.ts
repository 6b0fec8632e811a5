import type { DatabaseSync } from "node:sqlite";
import { ABSENT } from "../../../../protocol/document/commit.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import { jsonSize } from "../../cache/json_size.ts";
import { isLoggedKey, isPurgeable } from "../change_log.ts";
import type { Address, Head } from "../store.ts";
import { rowsOf } from "./statements.ts";
import { Journal } from "./journal.ts";
import { decodeRecord } from "./journal_record.ts";
import { Segments } from "./segments.ts";

const ENTRIES_AT_A_TIME = 4_096;

/** Gives an entry to each document of a store that had no change log. The access lists come first. */
export function logExistingDocuments(db: DatabaseSync): void {
  const journal = new Journal();
  for (const { record } of rowsOf(db, "journal", "position")) {
    journal.add(decodeRecord(record as string));
  }
  function* documents(): Iterable<Address & Head> {
    const table = "(SELECT space, key, version, size FROM documents)";
    for (const row of rowsOf(db, table, "space, key")) {
      const stored = { ...row, space: row.space as DID, key: JSON.parse(row.key as string) };
      if (!journal.documents.get(stored)) yield stored as Address & Head;
    }
    yield* journal.documents.all().filter(({ version }) => version !== ABSENT);
  }
  // A deleted space has an empty list.
  const isList = (it: Address & Head) => !isPurgeable(it) && it.size > jsonSize({});
  const isShared = (it: Address) => isPurgeable(it) && isLoggedKey(it.key);
  const segments = new Segments(db);
  const batch: (Address & Head)[] = [];
  for (const isWanted of [isList, isShared]) {
    for (const document of documents()) {
      if (isWanted(document) && batch.push(document) === ENTRIES_AT_A_TIME) {
        segments.appendNew(batch.splice(0));
      }
    }
  }
  segments.appendNew(batch);
  db.exec("UPDATE change_log_state SET position = last, kept = grown, grown = 0");
}
