import type { DID } from "./did.ts";
import { rootOf } from "./space_did.ts";

/** Servers that share a store divide the spaces among themselves by slot. Stored data depends on this. */
export const SLOTS = 256;

/** The slot of a space: the FNV-1a hash of its root's DID, with the high bits folded in. */
export function slotOf(space: DID): number {
  const root = rootOf(space);
  let hash = 0x811c9dc5;
  for (let i = 0; i < root.length; i++) hash = Math.imul(hash ^ root.charCodeAt(i), 0x01000193);
  return ((hash >>> 16 ^ hash) >>> 0) % SLOTS;
}

/** A slot, and how many times it has been claimed. Of two claims, the higher term is the current one. */
export type Claim = readonly [slot: number, term: number];
