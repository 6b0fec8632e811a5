import type { DID } from "../identity/did.ts";
import { SetMap } from "../util/set_map.ts";
import { type Access, type AccessList, isLevel } from "./access_list.ts";
import { type Grantee, type Group, groupIn, groupKey, isNamed, parentIn } from "./grantees.ts";
import { decidingEntry, type ListInTree, resolveAccess, revokedIn } from "./resolve.ts";

/** How many memberships of groups are remembered, for all principals together. */
const MOST_REMEMBERED = 100_000;

class Node implements ListInTree {
  readonly space: DID;
  list: AccessList = {};
  parent: this | undefined;
  groups: Map<DID, Group> | undefined;

  constructor(space: DID) {
    this.space = space;
  }
}

/** Each group that a principal belongs to, and the entry of its list that admits them. */
type Memberships = ReadonlyMap<DID, Grantee>;

/** Access lists, and how they depend on each other through parents and groups. */
export class AccessGraph {
  readonly #nodes = new Map<DID, Node>();
  readonly #children = new SetMap<DID, DID>();
  /** For each group, the spaces whose lists have it. */
  readonly #users = new SetMap<DID, DID>();
  /** The part of `#users` that are groups themselves, and how many those are in all. */
  readonly #outer = new SetMap<DID, DID>();
  #nestings = 0;
  /** For each principal, the spaces whose lists give them a level by name. */
  readonly #named = new SetMap<DID, DID>();
  /** For each principal, the spaces whose lists have the mark of their revoke. */
  readonly #marked = new SetMap<DID, DID>();
  readonly #memberships = new Map<DID, Memberships>();
  #remembered = 0;
  readonly #deleted = new Set<DID>();

  /** How many spaces have a parent, plus one for a root. */
  size = 1;

  /** Differs after `isSource` may have changed for some space. */
  sourcesVersion = 0;

  /** The groups, and the group entries on their lists. Finding a principal's groups costs at most that. */
  get groupSize(): number {
    return this.#users.size + this.#nestings;
  }

  /** Whether some list has a space as a group. */
  isGroup(space: DID): boolean {
    return this.#users.get(space).size > 0;
  }

  /** Whether other spaces depend on a space's list. */
  isSource(space: DID): boolean {
    return this.isGroup(space) || this.#children.get(space).size > 0;
  }

  parentOf(space: DID): DID | undefined {
    return this.#nodes.get(space)?.parent?.space;
  }

  childrenOf(space: DID): ReadonlySet<DID> {
    return this.#children.get(space);
  }

  /** How many group entries a space's list has. */
  groupCount(space: DID): number {
    return this.#nodes.get(space)?.groups?.size ?? 0;
  }

  /** The groups on a space's list. */
  groupsOn(space: DID): Iterable<DID> {
    return this.#nodes.get(space)?.groups?.keys() ?? [];
  }

  /** The groups that a principal belongs to. */
  groupsOf(principal: DID): Iterable<DID> {
    return this.#membershipsOf(principal).keys();
  }

  /** The spaces whose lists have the mark of a principal's revoke. */
  marksOf(principal: DID): ReadonlySet<DID> {
    return this.#marked.get(principal);
  }

  /** Whether an entry for `group` admits a principal, even if no list has such an entry. */
  isInGroup(group: DID, principal: DID): boolean {
    const node = this.#nodes.get(group);
    if (!node || this.isDeleted(group) || revokedIn(node, principal)) return false;
    if (isLevel(node.list[principal])) return true;
    const joined = this.#membershipsOf(principal);
    return !!node.groups?.keys().some((inner) => joined.has(inner));
  }

  /** A space's ancestors, nearest first. */
  ancestorsOf(space: DID): DID[] {
    const ancestors: DID[] = [];
    for (let at = this.#nodes.get(space)?.parent; at; at = at.parent) ancestors.push(at.space);
    return ancestors;
  }

  /** A space and its descendants, parents first. */
  subtreeOf(space: DID): Set<DID> {
    return reachable([space], [this.#children]);
  }

  /** These spaces, and all in which a level depends on their lists. It goes no further at one that `isKnown`. */
  dependentsOf(spaces: Iterable<DID>, isKnown?: (space: DID) => boolean): Set<DID> {
    return reachable(spaces, [this.#children, this.#users], isKnown);
  }

  /** From now on the lists of a space and of its descendants admit nobody, even as groups; or they do again. */
  setDeleted(space: DID, isDeleted: boolean): void {
    this.#deleted[isDeleted ? "add" : "delete"](space);
    this.#forgetMemberships();
  }

  /** Whether `setDeleted` holds for a space or for an ancestor. */
  isDeleted(space: DID): boolean {
    if (this.#deleted.size === 0) return false;
    for (let at = this.#nodes.get(space); at; at = at.parent) {
      if (this.#deleted.has(at.space)) return true;
    }
    return false;
  }

  /** Gives a space a list, which the caller may change in place if it then calls `entryChanged`. */
  setList(space: DID, list: AccessList): void {
    const node = this.#node(space);
    const before = node.list;
    node.list = list;
    for (const key in before) this.entryChanged(space, key);
    for (const key in list) this.entryChanged(space, key);
  }

  entryChanged(space: DID, key: string): void {
    const node = this.#node(space);
    const isThere = isLevel(node.list[key]);
    if (isNamed(key)) {
      this.#named[isThere ? "add" : "delete"](key, space);
      this.#marked[node.list[key] === "NONE" ? "add" : "delete"](key, space);
      return this.#forget(key);
    }
    const sources = this.#children.size + this.#users.size;
    const [group, parent] = [groupIn(key), parentIn(key)];
    if (parent) {
      this.size += Number(isThere) - Number(!!node.parent);
      node.parent = isThere ? this.#node(parent) : undefined;
      this.#children[isThere ? "add" : "delete"](parent, space);
      if (this.isSource(space)) this.#forgetMemberships();
    } else if (group) {
      if (isThere) (node.groups ??= new Map()).set(group, key as Group);
      else node.groups?.delete(group);
      this.#setUse(group, space, isThere);
    }
    if (sources !== this.#children.size + this.#users.size) this.sourcesVersion++;
  }

  /** Forgets a space whose list is empty, and which has no children. */
  remove(space: DID): void {
    this.#nodes.delete(space);
  }

  accessOf(space: DID, principal: DID): Access {
    return resolveAccess(this.#node(space), principal, this.#membershipsOf);
  }

  /** Whether a principal was revoked in an ancestor of a space. */
  isRevokedAbove(space: DID, principal: DID): boolean {
    return !!revokedIn(this.#nodes.get(space)?.parent, principal);
  }

  /** The entry that decides a principal's level, and if it is a group's, those that put them in it. */
  pathOf(space: DID, principal: DID): (readonly [space: DID, grantee: Grantee])[] {
    const [node, grantee] = decidingEntry(this.#node(space), principal, this.#membershipsOf);
    const path = [[node.space, grantee] as const];
    for (let group; (group = groupIn(path.at(-1)![1]));) {
      path.push([group, this.#membershipsOf(principal).get(group)!]);
    }
    return path;
  }

  #node(space: DID): Node {
    let node = this.#nodes.get(space);
    if (!node) this.#nodes.set(space, node = new Node(space));
    return node;
  }

  /** Notes whether the list of `user` has `group`. */
  #setUse(group: DID, user: DID, isUsed: boolean): void {
    const wasGroup = this.isGroup(group);
    this.#users[isUsed ? "add" : "delete"](group, user);
    this.#setNesting(group, user, isUsed && this.isGroup(user));
    if (wasGroup === this.isGroup(group)) return;
    for (const inner of this.#nodes.get(group)?.groups?.keys() ?? []) {
      this.#setNesting(inner, group, isUsed);
    }
    this.#forgetMemberships();
  }

  #setNesting(inner: DID, outer: DID, isNested: boolean): void {
    if (isNested === this.#outer.get(inner).has(outer)) return;
    this.#outer[isNested ? "add" : "delete"](inner, outer);
    this.#nestings += isNested ? 1 : -1;
    this.#forgetMemberships();
  }

  /** Goes outwards from the groups that name the principal, so a cycle adds nobody. */
  readonly #membershipsOf = (principal: DID): Memberships => {
    const known = this.#memberships.get(principal);
    if (known) return known;
    const found = new Map<DID, Grantee>();
    const join = (group: DID, by: Grantee) => {
      if (found.has(group) || this.isDeleted(group)) return;
      if (!revokedIn(this.#nodes.get(group), principal)) found.set(group, by);
    };
    // Whoever makes spaces is named in more of them than there are groups.
    const named = this.#named.get(principal);
    for (const space of named.size < this.#users.size ? named : this.#users.keys()) {
      if (named.has(space) && this.isGroup(space)) join(space, principal);
    }
    // A map's iterator also visits what is added meanwhile.
    for (const inner of found.keys()) {
      for (const outer of this.#outer.get(inner)) join(outer, groupKey(inner));
    }
    if (this.#remembered > MOST_REMEMBERED) this.#forgetMemberships();
    this.#remembered += 1 + found.size;
    this.#memberships.set(principal, found);
    return found;
  };

  #forget(principal: DID): void {
    const known = this.#memberships.get(principal);
    if (!known) return;
    this.#remembered -= 1 + known.size;
    this.#memberships.delete(principal);
  }

  #forgetMemberships(): void {
    if (this.#remembered > 0) this.#memberships.clear();
    this.#remembered = 0;
  }
}

function reachable(
  from: Iterable<DID>,
  edges: readonly SetMap<DID, DID>[],
  isKnown?: (space: DID) => boolean,
): Set<DID> {
  const found = new Set(from);
  for (const space of found) {
    if (isKnown?.(space)) continue;
    for (const edge of edges) for (const next of edge.get(space)) found.add(next);
  }
  return found;
}
