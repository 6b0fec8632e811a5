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
  /** The part of `#users` that are groups themselves. It is made when needed. */
  #nested: { readonly outer: SetMap<DID, DID>; readonly size: number } | undefined;
  readonly #memberships = new Map<DID, Memberships>();
  #remembered = 0;

  /** How many spaces have a parent, plus one for a root. */
  size = 1;

  /** The groups, and the group entries on their lists. Finding a principal's groups costs that much. */
  get groupSize(): number {
    return this.#users.size + this.#nesting().size;
  }

  /** The spaces on whose lists other spaces depend. */
  *sources(): Iterable<DID> {
    yield* this.#children.keys();
    yield* this.#users.keys();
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

  /** These spaces, and all in which a level depends on their lists. */
  dependentsOf(spaces: Iterable<DID>): Set<DID> {
    return reachable(spaces, [this.#children, this.#users]);
  }

  /** Gives a space a list, which the caller may change in place if it then calls `entryChanged`. */
  setList(space: DID, list: AccessList): void {
    const node = this.#node(space);
    const before = node.list;
    node.list = list;
    for (const key in before) if (!isNamed(key)) this.entryChanged(space, key);
    for (const key in list) if (!isNamed(key)) this.entryChanged(space, key);
    if (this.#isSource(space)) this.#forgetMemberships();
  }

  entryChanged(space: DID, key: string): void {
    if (isNamed(key)) return this.#forget(key);
    const node = this.#node(space);
    const isThere = isLevel(node.list[key]);
    const [group, parent] = [groupIn(key), parentIn(key)];
    if (parent) {
      this.size += Number(isThere) - Number(!!node.parent);
      node.parent = isThere ? this.#node(parent) : undefined;
      this.#children[isThere ? "add" : "delete"](parent, space);
      if (this.#isSource(space)) this.#forgetMemberships();
    } else if (group) {
      const groups = this.#users.size;
      if (isThere) (node.groups ??= new Map()).set(group, key as Group);
      else node.groups?.delete(group);
      this.#users[isThere ? "add" : "delete"](group, space);
      if (groups === this.#users.size && this.#users.get(space).size === 0) return;
      this.#nested = undefined;
      this.#forgetMemberships();
    }
  }

  accessOf(space: DID, principal: DID): Access {
    return resolveAccess(this.#node(space), principal, this.#membershipsOf(principal));
  }

  /** Whether a principal was revoked in an ancestor of a space. */
  isRevokedAbove(space: DID, principal: DID): boolean {
    return !!revokedIn(this.#nodes.get(space)?.parent, principal);
  }

  /** The entry that decides a principal's level, and if it is a group's, those that put them in it. */
  pathOf(space: DID, principal: DID): (readonly [space: DID, grantee: Grantee])[] {
    const memberships = this.#membershipsOf(principal);
    const [node, grantee] = decidingEntry(this.#node(space), principal, memberships);
    const path = [[node.space, grantee] as const];
    for (let group; (group = groupIn(path.at(-1)![1]));) {
      path.push([group, memberships.get(group)!]);
    }
    return path;
  }

  #node(space: DID): Node {
    let node = this.#nodes.get(space);
    if (!node) this.#nodes.set(space, node = new Node(space));
    return node;
  }

  #isSource(space: DID): boolean {
    return this.#users.get(space).size + this.#children.get(space).size > 0;
  }

  #nesting(): { readonly outer: SetMap<DID, DID>; readonly size: number } {
    if (this.#nested) return this.#nested;
    const nested = { outer: new SetMap<DID, DID>(), size: 0 };
    for (const outer of this.#users.keys()) {
      for (const inner of this.#nodes.get(outer)?.groups?.keys() ?? []) {
        nested.outer.add(inner, outer);
        nested.size++;
      }
    }
    return this.#nested = nested;
  }

  /** Goes outwards from the groups that name the principal, so a cycle adds nobody. */
  #membershipsOf(principal: DID): Memberships {
    const known = this.#memberships.get(principal);
    if (known) return known;
    const found = new Map<DID, Grantee>();
    const join = (group: DID, by: Grantee) => {
      if (!found.has(group) && !revokedIn(this.#nodes.get(group), principal)) found.set(group, by);
    };
    for (const group of this.#users.keys()) {
      if (isLevel(this.#nodes.get(group)?.list[principal])) join(group, principal);
    }
    // A map's iterator also visits what is added meanwhile.
    for (const inner of found.keys()) {
      for (const outer of this.#nesting().outer.get(inner)) join(outer, groupKey(inner));
    }
    if (this.#remembered > MOST_REMEMBERED) this.#forgetMemberships();
    this.#remembered += 1 + found.size;
    this.#memberships.set(principal, found);
    return found;
  }

  #forget(principal: DID): void {
    this.#remembered -= 1 + (this.#memberships.get(principal)?.size ?? -1);
    this.#memberships.delete(principal);
  }

  #forgetMemberships(): void {
    this.#memberships.clear();
    this.#remembered = 0;
  }
}

function reachable(from: Iterable<DID>, edges: readonly SetMap<DID, DID>[]): Set<DID> {
  const found = new Set(from);
  for (const space of found) {
    for (const edge of edges) for (const next of edge.get(space)) found.add(next);
  }
  return found;
}
