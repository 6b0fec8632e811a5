// The one rule for a principal's level.
import type { DID } from "../identity/did.ts";
import { type Access, type AccessList, levelOfEntry, permits } from "./access_list.ts";
import type { Grantee, Group } from "./grantees.ts";

/** A space's list, with what else a level there depends on. */
export interface ListInTree {
  readonly list: AccessList;
  readonly parent?: this;
  /** The keys of its group entries, by their spaces. */
  readonly groups?: ReadonlyMap<DID, Group>;
}

/** Finds the groups that a principal belongs to, as keys. It is called only for a list that does not name them. */
export type Belonging = (principal: DID) => ReadonlyMap<DID, unknown>;

const NO_GROUPS: Belonging = () => new Map();

/** The nearest of a space and its ancestors in which a principal was revoked, if there is one. */
export function revokedIn<Node extends ListInTree>(
  space: Node | undefined,
  principal: DID,
): Node | undefined {
  while (space && space.list[principal] !== "NONE") space = space.parent;
  return space;
}

/**
 * The entry that decides a principal's level, and the space that has it. In order: a revoke here or
 * above, ownership of an ancestor, their own entry even if it is lower, their highest group, and `"*"`.
 */
export function decidingEntry<Node extends ListInTree>(
  space: Node,
  principal: DID,
  belonging: Belonging = NO_GROUPS,
): readonly [space: Node, grantee: Grantee] {
  const revoked = revokedIn(space, principal);
  if (revoked) return [revoked, principal];
  for (let above = space.parent; above; above = above.parent) {
    const grantee = granteeIn(above, principal, belonging);
    if (levelOfEntry(above.list, grantee) === "OWNER") return [above, grantee];
  }
  return [space, granteeIn(space, principal, belonging)];
}

export function resolveAccess(space: ListInTree, principal: DID, belonging?: Belonging): Access {
  const [{ list }, grantee] = decidingEntry(space, principal, belonging);
  return levelOfEntry(list, grantee);
}

function granteeIn({ list, groups }: ListInTree, principal: DID, belonging: Belonging): Grantee {
  if (list[principal] !== undefined) return principal;
  if (!groups?.size) return "*";
  const joined = belonging(principal);
  let best: Group | undefined;
  // Either can have a thousand members, and then the other seldom has.
  for (const space of (groups.size < joined.size ? groups : joined).keys()) {
    const group = joined.has(space) ? groups.get(space) : undefined;
    if (group && !(best && permits(levelOfEntry(list, best), levelOfEntry(list, group)))) {
      best = group;
    }
  }
  return best ?? "*";
}
