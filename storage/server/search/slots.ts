import { heapSize } from "../../../protocol/json/heap_size.ts";

/** The heap of an item's places in the map and in the list. */
const SLOT_MEMORY = 64;

/** A copy of a string that keeps no longer text alive, as a slice or a concatenation would. */
export function detached(text: string): string {
  return text.length < 13 ? text : [text[0], text.slice(1)].join("");
}

/** Gives each item of a collection a small number, its slot, by which all search indexes know it. */
export class Slots {
  memory = 0;
  readonly #byId = new Map<string, number>();
  readonly #ids: string[] = [];
  readonly #free: number[] = [];

  /** Every slot is below this. */
  get end(): number {
    return this.#ids.length;
  }

  idOf(slot: number): string {
    return this.#ids[slot];
  }

  /** An item's slot, which it gets now if it has none. */
  take(id: string): number {
    let slot = this.#byId.get(id);
    if (slot !== undefined) return slot;
    if (this.#free.length === 0) this.memory += SLOT_MEMORY;
    this.memory += heapSize(id);
    slot = this.#free.pop() ?? this.end;
    this.#byId.set(this.#ids[slot] = detached(id), slot);
    return slot;
  }

  /** Frees an item's slot for another item, and returns it. */
  release(id: string): number | undefined {
    const slot = this.#byId.get(id);
    if (slot === undefined) return undefined;
    this.memory -= heapSize(id);
    this.#byId.delete(id);
    this.#ids[slot] = "";
    this.#free.push(slot);
    return slot;
  }
}
