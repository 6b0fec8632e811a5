// Levels in the cache's spaces, and whose a change can alter.
import type { Access } from "../../../protocol/access/access_list.ts";
import { type Grantee, isNamed } from "../../../protocol/access/grantees.ts";
import { decidingEntry, resolveAccess } from "../../../protocol/access/resolve.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { entriesOf } from "../cache/list_state.ts";
import type { Space } from "../cache/space.ts";
import type { Tree } from "../cache/tree.ts";
import type { Session } from "../sessions/session.ts";

/** A principal's level by the access lists. Until a space's tree is loaded, nobody has one. */
export function accessIn(space: Space, principal: DID): Access {
  if (!space.isReady || space.isBeingDeleted) return "none";
  return space.tree?.graph.accessOf(space.did, principal) ??
    resolveAccess({ list: entriesOf(space.list) }, principal);
}

/** The entry that decides a principal's level and the space that has it, then those that put them in its group. */
export function pathOf(
  space: Space,
  principal: DID,
): (readonly [holder: Space, grantee: Grantee])[] {
  const { tree, did, list } = space;
  if (!tree) return [[space, decidingEntry({ list: entriesOf(list) }, principal)[1]]];
  return tree.graph.pathOf(did, principal).map(([holder, key]) => [tree.spaces.get(holder)!, key]);
}

/** Whether a principal is admitted, and other than by `"*"`. */
export function isMember(space: Space, principal: DID): boolean {
  return accessIn(space, principal) !== "none" && pathOf(space, principal)[0][1] !== "*";
}

/** Whether a principal is in a group of the tree of `space`. */
export function isInGroup(space: Space, group: DID, principal: DID): boolean {
  if (!space.tree) return group === space.did && isMember(space, principal);
  return space.isReady && space.tree.graph.isInGroup(group, principal);
}

/** The levels that changes to lists may have altered: anyone's in some spaces, and some principals' in a tree. */
export class Affected {
  readonly spaces = new Set<Space>();
  readonly principals: (readonly [Tree, DID])[] = [];

  /** Without `keys`, all of the list changes. */
  add(space: Space, keys?: readonly string[]): this {
    const { tree } = space;
    if (tree && keys?.every(isNamed)) {
      for (const key of keys) this.principals.push([tree, key]);
    } else {
      const isKnown = (did: DID) => this.spaces.has(tree!.spaces.get(did)!);
      const dependents =
        tree?.graph.dependentsOf([space.did], this.spaces.size > 0 ? isKnown : undefined) ??
          [space.did];
      for (const did of dependents) this.spaces.add(tree?.spaces.get(did) ?? space);
    }
    return this;
  }

  /** The open and the refused sessions that have such a level. */
  sessions(): Set<Session> {
    const sessions = new Set<Session>();
    for (const space of this.spaces) {
      for (const session of space.allSessions()) sessions.add(session);
    }
    for (const [tree, principal] of this.principals) {
      for (const session of tree.sessions.get(principal)) sessions.add(session);
    }
    return sessions;
  }
}
