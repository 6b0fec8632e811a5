import { heapSize, SLOT } from "../../../protocol/json/heap_size.ts";
import { joinKeys, type SortField, type Subject } from "../../../protocol/query/field.ts";
import type { KeyRange } from "../../../protocol/query/key_range.ts";
import type { Matches } from "./term_index.ts";
import { detached } from "./slots.ts";
import { SortedList } from "./sorted_list.ts";

/** A collection's items in one order, in memory. */
export class OrderIndex {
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

  set(slot: number, item: Subject): void {
    const key = joinKeys(this.#fields, item);
    if (key === this.#keys[slot]) return;
    this.delete(slot);
    while (this.#keys.length < slot) this.#keys.push("");
    this.#keyMemory += heapSize(this.#keys[slot] = detached(key));
    this.#slots.add(slot);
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
    const enough = Math.min(count, size);
    for (const slots of enough > 0 ? this.#slots.within(from, to) : []) {
      for (let i = 0; i < slots.length; i++) {
        if (passed[slots[i]] === tests && found.push(slots[i]) === enough) return found;
      }
    }
    return found;
  }
}
