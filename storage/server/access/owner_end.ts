// When a principal stops being an OWNER. No grant of OWNER can have an end, but a place in a group that
// is OWNER can, and a store may still hold a named OWNER with one.
import { AccessGraph } from "../../../protocol/access/access_graph.ts";
import { type Entry, isLevel } from "../../../protocol/access/access_list.ts";
import { groupKey, isNamed, parentKey } from "../../../protocol/access/grantees.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Settings } from "../../endpoint/settings.ts";
import { entriesOf } from "../cache/list_state.ts";
import type { Space } from "../cache/space.ts";
import { scheduleOf } from "./grant_schedule.ts";
import { accessIn } from "./levels.ts";
import { type Ending, TERMS, termsIn } from "./terms.ts";

/** An entry that a principal's level depends on, and the space whose list has it. */
interface Dependency {
  readonly holder: DID;
  readonly key: string;
  readonly entry: Entry;
  readonly ending: Ending | undefined;
}

/** The spaces whose terms must be loaded for `endOfOwner`. */
export function spacesForEndOfOwner(space: Space, principal: DID): Space[] {
  const naming = spacesThatNameAsOwner(space, principal);
  const spaces = naming.length > 0 ? naming : withAncestors([space, ...groupsOf(space, principal)]);
  return spaces.filter(({ due }) => due < Infinity);
}

/**
 * When a principal stops being an OWNER of a space, if they are one and the ends of grants will take
 * that from them. Someone who is named OWNER for good, there or above, has no such end.
 */
export function endOfOwner(
  { serviceDids }: Settings,
  space: Space,
  principal: DID,
): number | undefined {
  if (serviceDids.has(principal) || accessIn(space, principal) !== "OWNER") return undefined;
  const naming = spacesThatNameAsOwner(space, principal);
  if (naming.some((holder) => !endingOf(holder, principal))) return undefined;

  const dependencies = dependenciesOf(space, principal);
  const ends = dependencies.flatMap(({ entry, ending }) =>
    scheduleOf(entry, ending).flatMap(({ until }) => until ?? [])
  ).sort((a, b) => a - b);
  const ownsAfter = (i: number) =>
    graphAt(dependencies, ends[i]).accessOf(space.did, principal) === "OWNER";
  if (ends.length === 0 || ownsAfter(ends.length - 1)) return undefined;
  let [low, high] = [0, ends.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (ownsAfter(middle)) low = middle + 1;
    else high = middle;
  }
  return ends[low];
}

function spacesThatNameAsOwner(space: Space, principal: DID): Space[] {
  return withAncestors([space]).filter(({ list }) => entriesOf(list)[principal] === "OWNER");
}

function groupsOf({ tree }: Space, principal: DID): Space[] {
  return tree ? [...tree.graph.groupsOf(principal)].map((group) => tree.spaces.get(group)!) : [];
}

function withAncestors(spaces: readonly Space[]): Space[] {
  const found = new Set(spaces);
  for (const { tree, parent } of found) {
    const above = parent && tree?.spaces.get(parent);
    if (above) found.add(above);
  }
  return [...found];
}

function dependenciesOf(space: Space, principal: DID): Dependency[] {
  const groups = groupsOf(space, principal);
  const own = new Set(groups.map(({ did }) => did));
  return withAncestors([space, ...groups]).flatMap((holder) => {
    const { did, parent, tree } = holder;
    const list = entriesOf(holder.list);
    const listed = [...tree?.graph.groupsOn(did) ?? []].filter((group) => own.has(group));
    return [principal, ...listed.map(groupKey), ...parent ? [parentKey(parent)] : []]
      .filter((key) => list[key])
      .map((key) => ({ holder: did, key, entry: list[key], ending: endingOf(holder, key) }));
  });
}

function endingOf({ documents, due, parent }: Space, key: string): Ending | undefined {
  const terms = documents.get(TERMS);
  // Terms that a commit of this batch has changed are parsed, and `due` does not show that yet.
  if (terms?.isParsed || (terms?.loaded && due < Infinity)) return termsIn(terms).endings?.[key];
  // Terms are missing if this batch has put the principal in more groups. Any grant there may be
  // the next to end.
  return due === Infinity || (parent && key === parentKey(parent)) ? undefined : { at: due };
}

/** The lists as the expiries up to `time` will leave them. */
function graphAt(dependencies: readonly Dependency[], time: number): AccessGraph {
  const lists = new Map<DID, Record<string, Entry>>();
  for (const { holder, key, entry, ending } of dependencies) {
    if (!lists.has(holder)) lists.set(holder, {});
    const grant = scheduleOf(entry, ending).find(({ until = Infinity }) => until > time);
    const isMarked = !isLevel(entry) || (isNamed(key) && !ending?.rejoins);
    if (grant || isMarked) lists.get(holder)![key] = grant?.level ?? "NONE";
  }
  const graph = new AccessGraph();
  for (const [holder, list] of lists) graph.setList(holder, list);
  return graph;
}
