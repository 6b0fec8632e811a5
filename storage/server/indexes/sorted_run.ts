import { heapSize, SLOT } from "../../../protocol/json/heap_size.ts";
import type { IndexEntry } from "../store/store.ts";

/** Joins a key and its item. It sorts before every character of a key. */
const SEPARATOR = " ";
/** The heap of a place in a set. */
const SET_SLOT = 4 * SLOT;

const keyIn = (joined: string): string => joined.slice(0, joined.indexOf(SEPARATOR));

/**
 * Entries that wait in memory, so that they can be written in the order of their keys: each page of the
 * index is then written once. It sorts each batch as it comes and merges them as it is emptied, so it
 * never sorts all of them at once.
 */
export class SortedRun {
  /** Each batch has its lowest entry last, and the batch with the lowest of those is last. */
  readonly #batches: string[][] = [];
  /** The keys that commits have removed since they were read, or may have. */
  readonly #outdated = new Set<string>();
  readonly #heap = { added: 0, outdated: 0 };

  /** About how much heap it has taken since it was last empty: at most twice that of its entries. */
  get memory(): number {
    return this.#heap.added + this.#heap.outdated;
  }

  get isEmpty(): boolean {
    return this.#batches.length === 0;
  }

  add(entries: readonly Omit<IndexEntry, "index">[]): void {
    // Unlike `+`, `join` makes a flat string, which keeps neither part alive.
    const batch = entries.map(({ key, item }) => [key, item].join(SEPARATOR));
    for (const joined of batch) this.#heap.added += SLOT + heapSize(joined);
    this.#insert(batch.sort().reverse());
  }

  /** A commit has removed an entry. If one puts it back, that commit writes it. */
  outdate(key: string): void {
    if (this.isEmpty || this.#outdated.has(key)) return;
    this.#outdated.add(key);
    this.#heap.outdated += SET_SLOT + heapSize(key);
    if (this.#heap.outdated > this.#heap.added) this.#dropOutdated();
  }

  /** Removes so many of the lowest entries, or about so many characters, and returns those that still hold. */
  take(index: string, { count, length }: { count: number; length: number }): IndexEntry[] {
    const entries: IndexEntry[] = [];
    for (; count > 0 && length > 0 && !this.isEmpty; count--) {
      const batch = this.#batches.pop()!;
      const joined = batch.pop()!;
      this.#insert(batch);
      length -= joined.length;
      const key = keyIn(joined);
      if (this.#outdated.size > 0 && this.#outdated.has(key)) continue;
      entries.push({ index, key, item: joined.slice(key.length + SEPARATOR.length) });
    }
    if (this.isEmpty) this.#dropOutdated();
    return entries;
  }

  /** Lets go of the outdated keys, which writers could otherwise pile up for as long as a build lasts. */
  #dropOutdated(): void {
    for (const batch of this.#batches.splice(0)) {
      this.#insert(batch.filter((joined) => !this.#outdated.has(keyIn(joined))));
    }
    this.#outdated.clear();
    this.#heap.outdated = 0;
    if (this.isEmpty) this.#heap.added = 0;
  }

  #insert(batch: string[]): void {
    if (batch.length === 0) return;
    const batches = this.#batches;
    const lowest = batch.at(-1)!;
    let low = 0;
    for (let high = batches.length; low < high;) {
      const middle = (low + high) >> 1;
      if (batches[middle].at(-1)! > lowest) low = middle + 1;
      else high = middle;
    }
    batches.splice(low, 0, batch);
  }
}
