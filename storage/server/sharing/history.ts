import type { AccessRecord, HistoryPage, HistoryRange } from "../../../protocol/access/history.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { rootOf } from "../../../protocol/identity/space_did.ts";
import { allows } from "../access/policy.ts";
import type { RunStepInSpace } from "../rounds/steps.ts";
import type { LoggedAccess } from "../store/store.ts";

/** An entry of the access log, as owners are shown it. */
export function recordOf(
  { grantee, level, cause, by, via, at, until }: LoggedAccess,
): AccessRecord {
  return {
    principal: grantee,
    level,
    cause,
    ...by != null && { by },
    ...via != null && { via },
    ...at != null && { at },
    ...until != null && { until },
  };
}

/** How many records one task reads. */
export const RECORDS_IN_A_STEP = 250;

/** An entry as the history of one grantee shows it, which covers several spaces. */
export function recordWithSpace(entry: LoggedAccess): AccessRecord {
  return { space: entry.space, ...recordOf(entry) };
}

export async function readHistoryPage(
  runStep: RunStepInSpace,
  asker: DID,
  range: HistoryRange,
): Promise<HistoryPage> {
  const { limit, grantee } = range;
  const found = await findEntries(runStep, asker, range);
  return {
    items: found.slice(0, limit).map(grantee ? recordWithSpace : recordOf),
    next: found.length > limit ? `${found[limit - 1].position}` : undefined,
  };
}

/**
 * A space's entries, or one grantee's in the space and in the descendants that `asker` owns, newest
 * first. A root also has those of its deleted descendants. It finds more than `limit` if there are more.
 */
export async function findEntries(
  runStep: RunStepInSpace,
  asker: DID,
  { limit, before = Number.MAX_SAFE_INTEGER, grantee }: HistoryRange,
): Promise<LoggedAccess[]> {
  const found: LoggedAccess[] = [];
  for (let isDone = false; !isDone && found.length <= limit;) {
    await runStep(async (space, { store, settings }) => {
      const count = grantee
        ? RECORDS_IN_A_STEP
        : Math.min(RECORDS_IN_A_STEP, limit + 1 - found.length);
      const subject = grantee ? { grantee } : { space: space.did };
      const entries = await store.readHistory({ ...subject, before, limit: count });
      const isShown = (did: DID) => {
        const { tree } = space;
        if (did === space.did) return true;
        // A deleted space has no place in the tree any more, and its DID still names its root.
        if (!tree?.has(did)) return rootOf(did) === space.did;
        return tree.graph.ancestorsOf(did).includes(space.did) &&
          allows(settings, { space: tree.spaces.get(did)!, principal: asker, needs: "OWNER" });
      };
      found.push(...entries.filter((entry) => isShown(entry.space)));
      before = entries.at(-1)?.position ?? 0;
      isDone = entries.length < count;
    });
  }
  return found;
}
