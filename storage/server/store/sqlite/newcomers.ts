// A restore brings back what a space held before it was deleted. Whoever has come in since must not see that.
import { AccessGraph } from "../../../../protocol/access/access_graph.ts";
import {
  type AccessList,
  type Entry,
  isLevel,
  isOwnerEntry,
} from "../../../../protocol/access/access_list.ts";
import { isNamed, parentOfList } from "../../../../protocol/access/grantees.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import { rootOf } from "../../../../protocol/identity/space_did.ts";
import type { Terms } from "../../access/terms.ts";
import { listAfterDeletion } from "../list_deletion.ts";

/** A space in the backup and in the old store. It has no list where it is missing or deleted. */
export interface ListVersions {
  readonly then: AccessList | undefined;
  readonly now: AccessList | undefined;
  /** In the old store. */
  readonly terms: Terms;
  /** The access log has a deletion of it since the backup. */
  readonly wasDeleted: boolean;
}

interface Narrowed {
  readonly list: AccessList;
  readonly terms: Terms;
}

/**
 * The lists of one tree that must be narrower than the old store has them. A space that may have been
 * deleted since the backup loses its invites, and admits only those who could read it then. A root that
 * this leaves with no lasting owner is deleted, with its descendants.
 */
export function withoutNewcomers(tree: ReadonlyMap<DID, ListVersions>): Map<DID, Narrowed> {
  const [before, after] = [new AccessGraph(), new AccessGraph()];
  const principals = new Set<DID>();
  for (const [space, { then = {}, now = {} }] of tree) {
    before.setList(space, then);
    after.setList(space, now);
    for (const key in { ...then, ...now }) if (isNamed(key)) principals.add(key);
  }
  // A home's deletion is not logged if it had no other member, but that of its children is.
  const mayBeNew = (space: DID, { then, wasDeleted }: ListVersions) =>
    wasDeleted || (then?.[space] === "OWNER" &&
      before.childrenOf(space).values().every((child) => tree.get(child)!.wasDeleted));

  function narrow(space: DID, { then = {}, now = {}, terms }: ListVersions): Narrowed | undefined {
    const couldRead = (key: string) =>
      isNamed(key)
        ? before.accessOf(space, key) !== "none"
        : isLevel(then[key]) || isLevel(then["*"]);
    const list: Record<string, Entry> = Object.fromEntries(
      Object.entries(now).filter(([key, entry]) => entry === "NONE" || couldRead(key)),
    );
    after.setList(space, list);
    // A group, an ancestor or "*" may still let them in.
    for (const principal of principals) {
      if (couldRead(principal) || after.accessOf(space, principal) === "none") continue;
      list[principal] = "NONE";
      after.entryChanged(space, principal);
    }
    const { invites: _, endings = {}, ...rest } = terms;
    if (!Object.keys(list).some((key) => isOwnerEntry(key, list[key]) && !endings[key])) return;
    const kept = Object.entries(endings).filter(([grantee]) => isLevel(list[grantee]));
    return { list, terms: { ...rest, endings: Object.fromEntries(kept) } };
  }

  const narrowed = new Map<DID, Narrowed>();
  const [member] = tree.keys();
  const spaces = after.subtreeOf(rootOf(member));
  for (const space of spaces) {
    const versions = tree.get(space);
    if (!versions?.then || !versions.now || !mayBeNew(space, versions)) continue;
    const kept = narrow(space, versions);
    if (!kept) return new Map([...spaces].map((did) => [did, deleted(did, tree.get(did)!)]));
    narrowed.set(space, kept);
  }
  return narrowed;
}

function deleted(space: DID, { now = {} }: ListVersions): Narrowed {
  return { list: listAfterDeletion({ space, list: {}, parent: parentOfList(now) }), terms: {} };
}
