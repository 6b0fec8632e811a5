// What the deletion of a space makes of its list, and what the logs say of that.
import type { AccessList } from "../../../protocol/access/access_list.ts";
import { type EntryKey, parentKey } from "../../../protocol/access/grantees.ts";
import { ABSENT, type Version } from "../../../protocol/document/commit.ts";
import { accessListName } from "../../../protocol/document/document_name.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { ChangeEntry } from "./change_log.ts";
import type { AccessEntry, Deleter } from "./store.ts";

/** A space with its list, which is empty if it has none to go by. */
export interface ListedSpace {
  readonly space: DID;
  readonly list: AccessList;
  readonly parent: DID | undefined;
}

/** Reads a row of either store's table `deletions`. */
export function deleterOf({ by, via }: { by?: unknown; via?: unknown }): Deleter {
  return { by: by as DID, ...!!via && { via: via as DID } };
}

/** A child keeps the name of its parent, and a home space is left for its owner to open again. */
export function listAfterDeletion({ space, list, parent }: ListedSpace): AccessList {
  if (parent) return { [parentKey(parent)]: "NONE" };
  return list[space] === "OWNER" ? { [space]: "OWNER" } : {};
}

/** The log's entries for the removal of `keys`, which by default are all that a deletion removes. */
export function deletionLog(
  listed: ListedSpace,
  { by, via, at, keys = Object.keys(listed.list) }: {
    by: DID;
    via?: DID;
    at: number;
    keys?: readonly string[];
  },
): AccessEntry[] {
  const [{ space, list }, after] = [listed, listAfterDeletion(listed)];
  return (keys as EntryKey[]).filter((key) => after[key] !== "OWNER").map((grantee) => (
    { space, grantee, level: null, was: list[grantee], cause: "deletion", by, via, at }
  ));
}

/** The change log's entries for a deleted space. `kept` is the version of its list, if it stays a home's. */
export function entriesOfDeletion(
  space: DID,
  deletion: Pick<ChangeEntry, "by" | "via"> & { period: number; ancestors: readonly DID[] },
  kept: Version | undefined,
): ChangeEntry[] {
  const [key, { by, via }] = [accessListName(space), deletion];
  const tombstone = { space, key, version: ABSENT, ...deletion };
  return kept ? [tombstone, { space, key, version: kept, by, via }] : [tombstone];
}
