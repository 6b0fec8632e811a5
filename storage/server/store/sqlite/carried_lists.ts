// The access lists that a restore takes from the old store.
import type { DatabaseSync } from "node:sqlite";
import {
  type AccessList,
  isLevel,
  isOwnerEntry,
  isUsableList,
} from "../../../../protocol/access/access_list.ts";
import { resolveAccess } from "../../../../protocol/access/resolve.ts";
import { systemClock } from "../../../../protocol/async/clock.ts";
import { accessListName } from "../../../../protocol/document/document_name.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import { TERMS, type Terms } from "../../access/terms.ts";
import { jsonSize, storedBytes } from "../../cache/json_size.ts";
import { SqliteAccess } from "./access.ts";
import { SqliteTables } from "./tables.ts";

/**
 * Gives each space of `db` its list in `old`. A space that is newer than the backup is empty. Whoever
 * joined a space after its deletion must not see what it held before, so where there may have been one
 * since `position` in the access log, only the backup's members stay. A home's deletion is not always logged.
 */
export function carryLists(old: DatabaseSync, db: DatabaseSync, position: number): void {
  const [theirs, ours, access] = [
    new SqliteTables(old),
    new SqliteTables(db),
    new SqliteAccess(db),
  ];
  const drop = db.prepare("DELETE FROM documents WHERE space = ? AND key = ? RETURNING size");
  const grow = db.prepare(`INSERT INTO spaces (space, bytes) VALUES (?, ?)
    ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes`);
  const spacesOf = (side: DatabaseSync, from = "spaces") =>
    side.prepare(`SELECT space FROM ${from}`).all().map(({ space }) => space as DID);
  const deleted = new Set(
    spacesOf(old, `access_log WHERE cause = 'deletion' AND position > ${position}`),
  );
  for (const space of new Set([...spacesOf(old), ...spacesOf(db)])) {
    const keys = [accessListName(space), TERMS];
    const rows = keys.map((key) => theirs.document({ space, key }));
    let texts = rows.map((row) => row?.text);
    const [then, now] = [ours.document({ space, key: keys[0] })?.text, texts[0]].map(listIn);
    if (then && now && (deleted.has(space) || then[space] === "OWNER")) {
      const kept = withoutNewcomers(then, now, JSON.parse(texts[1] ?? "{}"));
      texts = [JSON.stringify(kept.list), JSON.stringify(kept.terms)];
      const at = Math.floor(systemClock.now());
      const gone = Object.keys(now).filter((did) => isLevel(now[did]) && !isLevel(kept.list[did]));
      access.write({
        documents: [],
        watermarks: [],
        spaces: [],
        access: (gone as DID[]).map((grantee) => ({
          space,
          grantee,
          level: null,
          entry: kept.list[grantee],
          was: now[grantee],
          cause: "change",
          at,
        })),
      });
    }
    rows.forEach((row, i) => {
      const key = keys[i];
      const before = drop.get(space, JSON.stringify(key))?.size as number ?? 0;
      const size = row ? jsonSize(JSON.parse(texts[i]!)) : 0;
      if (row) ours.putDocument({ space, key, version: row.version, size }, texts[i]!);
      grow.run(space, storedBytes(key, size) - storedBytes(key, before));
    });
  }
}

function listIn(text: string | undefined): AccessList | undefined {
  const list = JSON.parse(text ?? "null");
  return isUsableList(list) ? list : undefined;
}

/** Leaves no invites, and a deleted space's list if no lasting owner is left. */
function withoutNewcomers(
  then: AccessList,
  now: AccessList,
  { invites: _, endings = {}, ...rest }: Terms,
): { list: AccessList; terms: Terms } {
  const couldRead = (grantee: string) => resolveAccess({ list: then }, grantee as DID) !== "none";
  const list: Record<string, AccessList[string]> = {};
  for (const grantee of Object.keys({ ...then, ...now })) {
    if (couldRead(grantee)) {
      if (now[grantee]) list[grantee] = now[grantee];
    } else if (now[grantee] === "NONE" || (couldRead("*") && isLevel(now["*"]))) {
      list[grantee] = "NONE";
    }
  }
  const lasts = (did: string) => isOwnerEntry(did, list[did]) && !endings[did];
  if (!Object.keys(list).some(lasts)) return { list: {}, terms: {} };
  const kept = Object.entries(endings).filter(([grantee]) => isLevel(list[grantee]));
  return { list, terms: { ...rest, endings: Object.fromEntries(kept) } };
}
