// A child space's DID names the root of its tree, so that anyone can tell where it belongs without a
// lookup: `did:postern:space:`, the root's DID without `did:`, a colon, and the space's own key.
import type { DID } from "./did.ts";

const CHILD = "did:postern:space:";
const KEY = "did:key:";

/** It sorts behind the DID of every child, and ahead of every other DID that follows them. */
export const PAST_CHILDREN = "did:postern:space;";

export function isChildDID(space: string): boolean {
  return space.startsWith(CHILD);
}

/** The root of a space's tree, which for a space without a parent is itself. */
export function rootOf(space: DID): DID {
  return isChildDID(space) ? `did:${space.slice(CHILD.length, space.lastIndexOf(":"))}` : space;
}

/** The DID of the space that a key makes, under `parent` if there is one. */
export function spaceDID(key: DID, parent: DID | undefined): DID {
  if (!parent) return key;
  return `${CHILD}${rootOf(parent).slice("did:".length)}:${key.slice(KEY.length)}`;
}

/** The `did:key` whose signature stands for a space's. */
export function keyOfSpace(space: DID): DID {
  return isChildDID(space) ? `${KEY}${space.slice(space.lastIndexOf(":") + 1)}` : space;
}
