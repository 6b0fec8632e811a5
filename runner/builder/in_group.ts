import { groupViewName } from "../../protocol/access/access_views.ts";
import { ValidationError } from "../../protocol/errors/errors.ts";
import { parseDID } from "../../protocol/identity/did.ts";
import { rootOf } from "../../protocol/identity/space_did.ts";
import { runningFrame } from "../cells/frame.ts";
import { spaceOfTarget } from "../cells/target.ts";
import { misuse } from "../transaction/pattern_errors.ts";
import { principalFor, readView } from "./space_access.ts";
import type { Target } from "./types.ts";

/**
 * Whether the current principal is in a group of the piece's tree, which is given by its DID or by a
 * target that lives there. A handler commits only if the answer still holds. In a computation it is
 * `undefined` while that is not known.
 */
export function inGroup(group: string | Target): boolean | undefined {
  const { origin: { runtime, space }, run } = runningFrame("inGroup()");
  if (!space) throw misuse("inGroup() belongs in a computation or a handler of a piece");
  const principal = principalFor("inGroup");
  const did = typeof group === "string"
    ? parseDID(group, "group")
    : spaceOfTarget(runtime, [group], "inGroup");
  if (!did || !principal) return undefined;
  // A field that is unset, or holds a DID as text, lives in the piece's own space. Taking that for the
  // group would give the role to all its members.
  if (did === space && typeof group !== "string") {
    const message = `inGroup() got a target that lives in the piece's own space ${space}: ` +
      `pass the group's DID, or a link to the group`;
    throw new ValidationError(message, { code: "group", space });
  }
  if (rootOf(did) !== rootOf(space)) {
    const message = `inGroup() needs a group in the tree of space ${space}: got ${did}`;
    throw new ValidationError(message, { code: "group", space });
  }
  const isIn = readView(runtime, space, groupViewName(did, principal)) as boolean | undefined;
  if (isIn !== undefined) run?.noteLevel([did, principal, isIn]);
  return isIn;
}
