import type { IndexEntry } from "../store/store.ts";

/** The heap of a string in an array, besides its characters. */
const STRING = 32;

/** Joins a key and its item. It sorts before every character of a key. */
const SEPARATOR = " ";

/**
 * Entries that wait in memory, so that they can be written in the order of their keys: each page of the
 * index is then written once. It sorts each batch as it comes and merges them as it is emptied, so no
 * call takes long.
 */
export class SortedRun {
  /** About how much heap it takes. It starts from nothing each time that it has been emptied. */
  memory = 0;
  /** Each batch has its lowest entry last, and the batch with the lowest of those is last. */
  readonly #batches: string[][] = [];
  readonly #outdated = new Set<string>();

  get isEmpty(): boolean {
    return this.#batches.length === 0;
  }

  add(entries: readonly Omit<IndexEntry, "index">[]): void {
    // Unlike `+`, `join` makes a flat string, which keeps neither part alive.
    const batch = entries.map(({ key, item }) => [key, item].join(SEPARATOR));
    for (const { length } of batch) this.memory += STRING + length;
    this.#insert(batch.sort().reverse());
  }

  /** A commit has removed an entry. If one puts it back, that commit writes it. */
  outdate(key: string): void {
    if (this.isEmpty || this.#outdated.has(key)) return;
    this.#outdated.add(key);
    this.memory += 2 * STRING + key.length;
  }

  /** Removes so many of the lowest entries, or about so many characters, and returns those that still hold. */
  take(index: string, { count, length }: { count: number; length: number }): IndexEntry[] {
    const entries: IndexEntry[] = [];
    for (; count > 0 && length > 0 && !this.isEmpty; count--) {
      const batch = this.#batches.pop()!;
      const joined = batch.pop()!;
      this.#insert(batch);
      length -= joined.length;
      const end = joined.indexOf(SEPARATOR);
      const key = joined.slice(0, end);
      if (this.#outdated.size > 0 && this.#outdated.has(key)) continue;
      entries.push({ index, key, item: joined.slice(end + 1) });
    }
    if (this.isEmpty) this.#outdated.clear(), this.memory = 0;
    return entries;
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
