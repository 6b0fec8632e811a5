import type { Steps } from "../../../protocol/async/steps.ts";
import type { Subject } from "../../../protocol/query/field.ts";

/** A step of indexing costs as much as this many characters, besides its own. */
const STEP_COST = 16;

/** The putting of an item in an index. After each step it yields how many characters that dealt with. */
export type Indexing = Generator<number, void, void>;

/** How many more characters may be indexed before others get a turn. */
export interface Allowance {
  left: number;
}

/** An index in memory of one collection's items. Setting an item as it already is does no harm. */
export interface MemoryIndex {
  readonly memory: number;
  /** It can be left unfinished if the item is then set again, or deleted. */
  set(slot: number, item: Subject): Indexing;
  delete(slot: number): void;
  /** Whether it is worth freeing what changes have left behind, with `sweep`. */
  readonly needsSweep?: boolean;
  sweep?(): Steps<void>;
}

/** What a search needs of an index. Two with the same name make the same one. */
export interface Recipe<Index extends MemoryIndex = MemoryIndex> {
  readonly name: string;
  make(): Index;
  /** A short piece of work that this search needs done in the index before it can be quick, if any. */
  nextStep?(index: Index): (() => void) | undefined;
}

/** Goes on with an indexing, and returns whether the allowance was enough. */
export function finish(indexing: Indexing, allowance: Allowance): boolean {
  while (allowance.left > 0) {
    const step = indexing.next();
    allowance.left -= STEP_COST + (step.value ?? 0);
    if (step.done) return true;
  }
  return false;
}
