// The idempotency keys that a restore takes from the old store.
import type { DatabaseSync } from "node:sqlite";
import type { DID } from "../../../../protocol/identity/did.ts";
import { storedBytes } from "../../cache/json_size.ts";
import { type KeyRecord, recordKeyOfSession } from "../../idempotency/key_record.ts";
import type { Watermark } from "../../sessions/watermark.ts";
import { SqlitePersonalBytes } from "./personal_bytes.ts";
import { rowsOf } from "./statements.ts";
import { SqliteTables } from "./tables.ts";

/**
 * Copies from `old` the records of the requests that changed access, whose effects `carryLists` has
 * kept. Without its record, a repeated grant would undo a later revoke.
 */
export function carryKeys(old: DatabaseSync, db: DatabaseSync): void {
  const [theirs, ours] = [new SqliteTables(old), new SqliteTables(db)];
  // Its triggers charge each record to its principal.
  new SqlitePersonalBytes(db);
  const grow = db.prepare("UPDATE spaces SET bytes = bytes + ? WHERE space = ?");
  const periodsBack = theirs.facts().period.number - ours.facts().period.number;
  for (const row of rowsOf(old, "marks")) {
    const [space, session] = [row.space as DID, row.key as string];
    const key = recordKeyOfSession(session);
    const record = key && theirs.document({ space, key });
    if (!record || !(JSON.parse(record.text) as KeyRecord).changesAccess) continue;
    const before = ours.document({ space, key })?.size ?? 0;
    ours.putDocument({ space, key, ...record }, record.text);
    grow.run(storedBytes(key, record.size) - storedBytes(key, before), space);
    // The record keeps its age, though the backup's count of retention periods is behind.
    const mark: Watermark = JSON.parse(row.mark as string);
    const era = Math.max(0, mark.era - periodsBack);
    ours.putWatermark({ space, key: session, mark: { ...mark, era } });
  }
}
