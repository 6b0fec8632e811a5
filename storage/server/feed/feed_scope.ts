import { rootOf } from "../../../protocol/identity/space_did.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Settings } from "../../endpoint/settings.ts";
import { allows } from "../access/policy.ts";
import type { Space } from "../cache/space.ts";
import type { ChangeEntry } from "../store/change_log.ts";

/** The spaces that a feed shows to its reader. It holds for one step, as levels do. */
export interface FeedScope {
  /** The followed space and the root of its tree. The whole store has neither. */
  readonly space?: DID;
  readonly tree?: DID;
  /** The descendants in which the reader is revoked. Nothing at or below one is shown. */
  readonly hidden: readonly DID[];
  shows(entry: ChangeEntry): boolean;
}

export const WHOLE_STORE: FeedScope = { hidden: [], shows: () => true };

/** A space, which `principal` must own, and those of its descendants that they own too. */
export function subtreeScope(settings: Settings, top: Space, principal: DID): FeedScope {
  const { did: space, tree } = top;
  const isBelow = (did: DID) => !!tree?.graph.ancestorsOf(did).includes(space);
  const owns = (did: DID) =>
    allows(settings, { space: tree!.spaces.get(did)!, principal, needs: "OWNER" });
  const hidden = new Set<DID>();
  for (const did of tree?.graph.marksOf(principal) ?? []) {
    if (isBelow(did) && !owns(did)) hidden.add(did);
  }
  const verdicts = new Map([[space, true]]);
  return {
    space,
    tree: rootOf(space),
    hidden: [...hidden],
    shows({ space: did, ancestors }) {
      if (ancestors && did !== space) {
        return ancestors.includes(space) && !ancestors.some((above) => hidden.has(above));
      }
      let isShown = verdicts.get(did);
      if (isShown === undefined) verdicts.set(did, isShown = isBelow(did) && owns(did));
      return isShown;
    },
  };
}
