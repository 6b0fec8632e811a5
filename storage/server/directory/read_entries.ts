import type { Entry } from "../../../protocol/access/access_list.ts";
import { type EntryKey, parentIn } from "../../../protocol/access/grantees.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { RunStep } from "../rounds/steps.ts";
import type { LoggedAccess, Membership } from "../store/store.ts";
import { ROWS_IN_A_STEP } from "./log_follower.ts";

interface Taker {
  /** What a list had under a key. A later call for the same space and key overrules an earlier one. */
  entry(space: DID, key: EntryKey, entry: Entry | null): void;
  /** An entry of the log from after the position. */
  later(entry: LoggedAccess): void;
}

/**
 * Reads the entries of all lists that have one of `grantees` as their key, as they were at a position of the
 * log. It reads them as they are now, and then takes back each change that has been logged since.
 */
export async function readEntriesAt(
  runStep: RunStep,
  { grantees: all, position }: { grantees: readonly EntryKey[]; position: number },
  take: Taker,
): Promise<void> {
  const limit = ROWS_IN_A_STEP;
  for (let start = 0; start < all.length; start += limit) {
    const grantees = all.slice(start, start + limit);
    for (let [left, after] = [grantees, ""]; left.length > 0;) {
      const query = { grantees: left, after, limit };
      const rows: Membership[] = await runStep(({ store }) => store.readMemberships(query));
      for (const { space, grantee, level } of rows) take.entry(space, grantee, level);
      const last = rows[limit - 1];
      [left, after] = last ? [left.slice(left.indexOf(last.grantee)), last.space] : [[], ""];
    }
    const takenBack = new Set<string>();
    for (let after: number | undefined = position; after !== undefined;) {
      const query = { grantees, after, limit };
      const entries: LoggedAccess[] = await runStep(({ store }) => store.readAccessLog(query));
      for (const entry of entries) {
        const pair = `${entry.space} ${entry.grantee}`;
        if (!takenBack.has(pair)) take.entry(entry.space, entry.grantee, entry.was ?? null);
        takenBack.add(pair);
        take.later(entry);
      }
      after = entries[limit - 1]?.position;
    }
  }
}

/** The key by which each child names its parent. For one that has been deleted, its history has that. */
export async function readParents(
  runStep: RunStep,
  spaces: readonly DID[],
): Promise<(EntryKey | undefined)[]> {
  const limit = ROWS_IN_A_STEP;
  const keys: (EntryKey | undefined)[] = await runStep(({ store }) => store.readParents(spaces));
  for (const [i, space] of spaces.entries()) {
    for (let before: number | undefined = Number.MAX_SAFE_INTEGER; before && !keys[i];) {
      const query = { space, before, limit };
      const entries: LoggedAccess[] = await runStep(({ store }) => store.readHistory(query));
      keys[i] = entries.find(({ grantee }) => parentIn(grantee))?.grantee;
      before = entries[limit - 1]?.position;
    }
  }
  return keys;
}
