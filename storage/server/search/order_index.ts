import { heapSize, SLOT } from "../../../protocol/json/heap_size.ts";
import { joinKeys, type SortField, type Subject } from "../../../protocol/query/field.ts";
import type { KeyRange } from "../../../protocol/query/key_range.ts";
import type { Indexing, MemoryIndex } from "./memory_index.ts";
import type { Matches } from "./term_index.ts";
import { detached } from "./slots.ts";
import { SortedList } from "./sorted_list.ts";

/** So few matches are sorted, which is quicker than to walk the order until they turn up. */
const FEW_MATCHES = 256;

/** A collection's items in one order, in memory. */
export class OrderIndex implements MemoryIndex {
  readonly #fields: readonly SortField[];
  /** By slot. It is empty for a slot that has no item. */
  readonly #keys: string[] = [];
  readonly #slots = new SortedList<number>((slot) => this.#keys[slot]);
  #keyMemory = 0;

  constructor(fields: readonly SortField[]) {
    this.#fields = fields;
  }

  get memory(): number {
    return this.#keyMemory + 3 * SLOT * this.#keys.length;
  }

  keyOf(slot: number): string {
    return this.#keys[slot];
  }

  *set(slot: number, item: Subject): Indexing {
    const key = joinKeys(this.#fields, item);
    if (key === this.#keys[slot]) return;
    this.delete(slot);
    while (this.#keys.length < slot) this.#keys.push("");
    this.#keyMemory += heapSize(this.#keys[slot] = detached(key));
    this.#slots.add(slot);
    yield key.length;
  }

  delete(slot: number): void {
    if (!this.#keys[slot]) return;
    this.#slots.delete(slot);
    this.#keyMemory -= heapSize(this.#keys[slot]);
    this.#keys[slot] = "";
  }

  /** The first `count` slots in a range that are among the matches. */
  first({ passed, tests, size }: Matches, [from, to]: KeyRange, count: number): number[] {
    const found: number[] = [];
    if (size <= FEW_MATCHES) {
      const keys = this.#keys;
      for (let slot = -1, left = size; left > 0; left--) {
        slot = passed.indexOf(tests, slot + 1);
        if (keys[slot] >= from && keys[slot] < to) found.push(slot);
      }
      return found.sort((a, b) => keys[a] < keys[b] ? -1 : 1).slice(0, count);
    }
    for (const slots of this.#slots.within(from, to)) {
      for (let i = 0; i < slots.length; i++) {
        if (passed[slots[i]] === tests && found.push(slots[i]) === count) return found;
      }
    }
    return found;
  }
}
