import type { DID } from "../../../protocol/identity/did.ts";
import type { Subject } from "../../../protocol/query/field.ts";
import { Slots } from "./slots.ts";

/** What an index takes while it is empty, besides its name. */
const INDEX_MEMORY = 2_000;
/** About what an id takes while an index is behind on its item. */
const BEHIND_MEMORY = 200;

/** An index in memory of one collection's items. Setting an item as it already is does no harm. */
export interface MemoryIndex {
  readonly memory: number;
  set(slot: number, item: Subject): void;
  delete(slot: number): void;
}

/** How to make an empty index. Two with the same name make the same. */
export interface Recipe<Index extends MemoryIndex = MemoryIndex> {
  readonly name: string;
  make(): Index;
}

/** An index, with how far its build has come and who uses it. */
export interface HeldIndex {
  readonly name: string;
  readonly index: MemoryIndex;
  readonly home: CollectionIndexes;
  /** During its build, the place in the store's scan up to which it has read the items. */
  progress: { readonly after?: string } | "scanned";
  /** The ids of the items that commits have written, and have left for a search to read. */
  readonly behind: Set<string>;
  /** Who used it last, and when. Its memory counts as theirs. */
  principal: DID;
  used: number;
  /** How many queries are waiting for it, or for another that they need with it. */
  waiters: number;
  /** Set if it had to make way for another. */
  failure?: Error;
}

export function isReady({ progress, behind }: HeldIndex): boolean {
  return progress === "scanned" && behind.size === 0;
}

export function memoryOf({ index, name, behind }: HeldIndex): number {
  return INDEX_MEMORY + 4 * name.length + index.memory + BEHIND_MEMORY * behind.size;
}

/** The indexes that searches have asked of one collection. One that is being built is kept current too. */
export class CollectionIndexes {
  readonly slots: Slots = new Slots();
  readonly held: Map<string, HeldIndex> = new Map();
  /** Call it when the last index has gone. */
  readonly forget: () => void;

  constructor(forget: () => void) {
    this.forget = forget;
  }

  get memory(): number {
    return this.held.values().reduce((sum, one) => sum + memoryOf(one), this.slots.memory);
  }

  get<Index extends MemoryIndex>({ name }: Recipe<Index>): Index {
    return this.held.get(name)!.index as Index;
  }

  /** Puts an item in `some` of the indexes, by default all. */
  set(item: Subject, some: Iterable<HeldIndex> = this.held.values()): void {
    const slot = this.slots.take(item.id);
    for (const { index, behind } of some) {
      index.set(slot, item);
      behind.delete(item.id);
    }
  }

  /** Notes that an item has been written. No index is ready until it has been given the item. */
  postpone(id: string): void {
    for (const { behind } of this.held.values()) behind.add(id);
  }

  delete(id: string): void {
    const slot = this.slots.release(id);
    for (const { index, behind } of this.held.values()) {
      if (slot !== undefined) index.delete(slot);
      behind.delete(id);
    }
  }
}
