// The access lists that a restore takes from the old store.
import type { DatabaseSync } from "node:sqlite";
import { type AccessList, isLevel } from "../../../../protocol/access/access_list.ts";
import type { EntryKey } from "../../../../protocol/access/grantees.ts";
import { systemClock } from "../../../../protocol/async/clock.ts";
import { accessListName } from "../../../../protocol/document/document_name.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import { rootOf } from "../../../../protocol/identity/space_did.ts";
import { TERMS } from "../../access/terms.ts";
import { jsonSize, storedBytes } from "../../cache/json_size.ts";
import { entriesOf, listStateOf } from "../../cache/list_state.ts";
import type { ChangeEntry } from "../change_log.ts";
import type { AccessEntry } from "../store.ts";
import { SqliteAccess } from "./access.ts";
import { type ListVersions, withoutNewcomers } from "./newcomers.ts";
import { SqliteTables } from "./tables.ts";

/**
 * Gives each space of `db` its list in `old`, without the newcomers of those that were deleted since
 * `position` in the access log. A space that is newer than the backup is empty.
 */
export function carryLists(old: DatabaseSync, db: DatabaseSync, position: number): void {
  const [theirs, ours] = [new SqliteTables(old), new SqliteTables(db)];
  const access = new SqliteAccess(db);
  const drop = db.prepare("DELETE FROM documents WHERE space = ? AND key = ? RETURNING size");
  const grow = db.prepare(`INSERT INTO spaces (space, bytes) VALUES (?, ?)
    ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes`);
  const spacesOf = (side: DatabaseSync, from = "spaces") =>
    side.prepare(`SELECT space FROM ${from}`).all().map(({ space }) => space as DID);
  const deleted = new Set(
    spacesOf(old, `access_log WHERE cause = 'deletion' AND position > ${position}`),
  );

  function carry(space: DID, key: string, replacement: object | undefined): void {
    const row = theirs.document({ space, key });
    const before = drop.get(space, JSON.stringify(key))?.size as number ?? 0;
    const text = row && (replacement ? JSON.stringify(replacement) : row.text);
    const size = text ? jsonSize(JSON.parse(text)) : 0;
    if (row) ours.putDocument({ space, key, version: row.version, size }, text!);
    grow.run(space, storedBytes(key, size) - storedBytes(key, before));
  }

  const changeLog: ChangeEntry[] = [];
  const trees = Map.groupBy(new Set([...spacesOf(old), ...spacesOf(db)]), rootOf);
  for (const spaces of trees.values()) {
    const tree = new Map(spaces.map((space): [DID, ListVersions] => [space, {
      then: listIn(ours, space),
      now: listIn(theirs, space),
      terms: JSON.parse(theirs.document({ space, key: TERMS })?.text ?? "{}"),
      wasDeleted: deleted.has(space),
    }]));
    const narrowed = withoutNewcomers(tree);
    for (const [space, { then, now }] of tree) {
      const list = { space, key: accessListName(space) };
      const [was, version] = [ours, theirs].map((side) => side.document(list)?.version);
      if (version && version !== was && (then || now)) changeLog.push({ ...list, version });
      const kept = narrowed.get(space);
      carry(space, accessListName(space), kept?.list);
      carry(space, TERMS, kept?.terms);
      const log = kept ? changesOf(space, now!, entriesOf(listStateOf(kept.list))) : [];
      access.write({ documents: [], watermarks: [], spaces: [], access: log });
    }
  }
  ours.segments.appendNew(changeLog);
}

function listIn(tables: SqliteTables, space: DID): AccessList | undefined {
  const text = tables.document({ space, key: accessListName(space) })?.text;
  const list = listStateOf(JSON.parse(text ?? "null"));
  return typeof list === "object" ? list : undefined;
}

/** `after` only lacks entries of `before`, or has marks. */
function changesOf(space: DID, before: AccessList, after: AccessList): AccessEntry[] {
  const at = Math.floor(systemClock.now());
  return (Object.keys({ ...before, ...after }) as EntryKey[])
    .filter((key) => before[key] !== after[key] && !isLevel(after[key]))
    .map((grantee) => {
      const [entry, was] = [after[grantee], before[grantee]];
      return { space, grantee, level: null, entry, was, cause: "change", at };
    });
}
