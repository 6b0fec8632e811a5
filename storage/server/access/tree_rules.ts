// What a change to a list must keep to in a tree. Each check throws the error that its author is sent.
import { isOwnerEntry, notInTree } from "../../../protocol/access/access_list.ts";
import { groupIn, isNamed, notAPrincipal } from "../../../protocol/access/grantees.ts";
import {
  AuthorizationError,
  LimitError,
  overLimit,
  ValidationError,
} from "../../../protocol/errors/errors.ts";
import type { Limits } from "../../../protocol/errors/limits.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { entriesOf } from "../cache/list_state.ts";
import type { Space } from "../cache/space.ts";
import { budgetForOneTree } from "../cache/tree_memory.ts";
import { accessIn } from "./levels.ts";

/** For a grantee that is about to be given a level. */
export function checkGrantee({ tree }: Space, grantee: string): void {
  const group = groupIn(grantee);
  if (group && !tree?.has(group)) throw notInTree(group);
  // A root's DID looks like a principal's, and is one only if the root is their home.
  if (grantee === tree?.root.did && !Object.hasOwn(entriesOf(tree.root.list), grantee)) {
    throw notAPrincipal(grantee);
  }
}

/** For a principal who is about to be revoked, or given an end. */
export function checkRevoke(space: Space, parties: { by: DID; revoked: DID }): void {
  checkOutranks(space, parties);
  checkRootOwnerRemains(space, parties.revoked);
}

/** A revoke in a child shuts out even an owner of the root, so another must be left to undo it. */
function checkRootOwnerRemains({ did, parent, tree }: Space, revoked: DID): void {
  const list = parent && tree && entriesOf(tree.root.list);
  if (!list || list[revoked] !== "OWNER") return;
  const remains = (key: string) =>
    key !== revoked && isOwnerEntry(key, list[key]) &&
    tree.graph.accessOf(did, key as DID) === "OWNER";
  if (Object.keys(list).some(remains)) return;
  const message = "That would shut the root's last owner out of this space: " +
    "to remove only their entry, use clearSpaceAccess";
  throw new ValidationError(message, { code: "lastOwner", space: did });
}

/** Whoever may make a space in a tree could otherwise shut the tree's owners out of it. */
function checkOutranks(space: Space, { by, revoked }: { by: DID; revoked: DID }): void {
  for (const did of space.tree?.graph.ancestorsOf(space.did) ?? []) {
    const owns = (principal: DID) => space.tree!.graph.accessOf(did, principal) === "OWNER";
    if (!owns(revoked) || owns(by)) continue;
    throw new AuthorizationError(
      `${revoked} owns a space above this one, so only an OWNER of that space can end their access here`,
      { code: "level", space: space.did },
    );
  }
}

/** Whether a principal who lost their own entry could still come in, here or below, other than by `"*"`. */
export function hasOtherWaysIn(space: Space, principal: DID): boolean {
  const { tree, parent, did } = space;
  if (space.hasChildren) return true;
  if (!parent) return false;
  // A grant can end before anyone has used its tree, and then its ancestors' owners are not known.
  if (!tree?.isLoaded) return true;
  return tree.graph.groupCount(did) > 0 ||
    accessIn(tree.spaces.get(parent)!, principal) === "OWNER";
}

/** Call it once a list has been given `keys`. */
export function checkTreeLimits(
  { did, tree }: Space,
  keys: readonly string[],
  limits: Limits,
): void {
  if (!tree || keys.length === 0) return;
  const check = (what: string, count: number, limit: keyof Limits) => {
    if (count > limits[limit]) throw overLimit(what, limit, limits[limit]);
  };
  check("The entries in this tree's access lists", tree.entries, "entriesPerTree");
  if (tree.footprint > budgetForOneTree(limits)) throw treeTooLarge(limits);
  if (keys.every(isNamed)) return;
  check("The list's groups", tree.graph.groupCount(did), "groupsPerList");
  check("This tree's groups, with the groups in them,", tree.graph.groupSize, "groupsPerTree");
}

/** How far past its limit on memory the marks of anyone's revokes may take a tree. */
const ROOM_FOR_MARKS = 5 / 4;

/**
 * Call it once a commit that only takes access away has added entries. Whoever owns one space could
 * otherwise mark every member of the tree in it, space after space, until the tree fits on no server.
 */
export function checkRoomForMarks(
  { tree }: Space,
  added: readonly { grantee: string; by?: DID | null }[],
  limits: Limits,
): void {
  if (!tree || tree.footprint <= ROOM_FOR_MARKS * budgetForOneTree(limits)) return;
  for (const { grantee, by } of added) {
    if (tree.sessions.get(grantee as DID).size > 0) continue;
    if (by && accessIn(tree.root, by) !== "OWNER") throw treeTooLarge(limits);
  }
}

function treeTooLarge(limits: Limits): LimitError {
  const max = budgetForOneTree(limits);
  return new LimitError(
    `This tree's access lists would take more than ${max} bytes of the server's memory: remove some entries or spaces, or give the server a larger heap`,
    { code: "treeMemory", max },
  );
}
