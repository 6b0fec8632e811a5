import type { AccessRecord, HistoryPage, HistoryRange } from "../../../protocol/access/history.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { LoggedAccess, Store } from "../store/store.ts";

/** An entry of the access log, as owners are shown it. */
export function recordOf({ grantee, level, cause, by, at, until }: LoggedAccess): AccessRecord {
  return {
    principal: grantee,
    level,
    cause,
    ...by != null && { by },
    ...at != null && { at },
    ...until != null && { until },
  };
}

export async function readHistoryPage(
  store: Store,
  space: DID,
  { limit, before = Number.MAX_SAFE_INTEGER }: HistoryRange,
): Promise<HistoryPage> {
  const entries = await store.readHistory({ space, before, limit: limit + 1 });
  return {
    items: entries.slice(0, limit).map(recordOf),
    next: entries.length > limit ? `${entries[limit - 1].position}` : undefined,
  };
}
