// State that belongs to a principal rather than to a space: their list of spaces, and whether they
// are disabled.
import type { Level } from "./access_list.ts";
import { type DID, parseDID } from "../identity/did.ts";
import { quote, ValidationError } from "../errors/errors.ts";
import type { Json } from "../json/json.ts";
import { slotOf, SLOTS } from "../identity/slots.ts";
import { isChildDID, spaceDID } from "../identity/space_did.ts";

/** A space, and someone's level in it. */
export interface SpaceEntry {
  /** The space's DID. */
  readonly space: DID;
  /** What they may do there. */
  readonly level: Level;
  /** The space's parent, if it has one. */
  readonly parent?: DID;
}

/** A directory's view of the watcher's own spaces. */
export const SPACES_VIEW = 'view:["spaces"]';

const directoryFor = (slot: number): DID => `did:postern:directory:${slot}`;
let directories: ReadonlySet<DID> | undefined;

/**
 * The DID that stands in for a space in calls about a principal. This directory holds no documents,
 * and anyone may read it.
 */
export function directoryOf(principal: DID): DID {
  return directoryFor(slotOf(principal));
}

const OF_TREE = "directory";

/**
 * The directory for views about a tree, which a guest of one of its spaces can open too. It is named like a
 * child, so it is on the tree's server, but no key makes that name.
 */
export function directoryOfTree(space: DID): DID {
  return spaceDID(`did:key:${OF_TREE}`, space);
}

/** Anyone may read a directory, so the whole DID must be one: a DID that only starts alike is not. */
export function isDirectory(space: DID): boolean {
  if (isChildDID(space)) return space.endsWith(`:${OF_TREE}`);
  directories ??= new Set(Array.from({ length: SLOTS }, (_, slot) => directoryFor(slot)));
  return directories.has(space);
}

/** A directory's view, which has each space's level and parent by its DID, as a list. */
export function spaceEntries(view: Json): SpaceEntry[] {
  const bySpace = view as Record<string, Omit<SpaceEntry, "space">>;
  return Object.keys(bySpace).sort().map((space) => ({ space: space as DID, ...bySpace[space] }));
}

/** Checks the arguments of a call that disables or enables a principal. */
export function disabling(
  principal: unknown,
  disabled: unknown,
): { principal: DID; disabled: boolean } {
  if (typeof disabled === "boolean") {
    return { principal: parseDID(principal, "principal"), disabled };
  }
  throw new ValidationError(`Say whether to disable with true or false: got ${quote(disabled)}`, {
    code: "option",
  });
}
