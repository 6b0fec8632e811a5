/** Keeps the most recently added items, and evicts the oldest of them past a number. */
export class IdleSet<T> {
  readonly #items = new Set<T>();
  #max: number;
  readonly #evict: (item: T) => void;
  /** A set's iterator is live. Keeping one avoids walking over deleted slots at every eviction. */
  #oldest: Iterator<T> | undefined;
  /** The item that was added last. It is kept out of `#items`, since most items are put to use right after they are added. */
  #newest: T | undefined;

  constructor(max: number, evict: (item: T) => void) {
    this.#max = max;
    this.#evict = evict;
  }

  add(item: T): void {
    if (item === this.#newest) return;
    this.delete(item);
    if (this.#newest !== undefined) this.#items.add(this.#newest);
    this.#newest = item;
    this.#trim();
  }

  /** `max` is at least 1, so an item always outlasts its own `add`. */
  resize(max: number): void {
    this.#max = max;
    this.#trim();
  }

  delete(item: T): void {
    if (item === this.#newest) this.#newest = undefined;
    // An iterator that is not advanced would keep each of the set's old tables alive.
    else if (this.#items.size > 0 && this.#items.delete(item)) this.#oldest = undefined;
  }

  evictAll(): void {
    const items = [...this.#items, this.#newest];
    for (const item of items) {
      if (item === undefined) continue;
      this.delete(item);
      this.#evict(item);
    }
  }

  #trim(): void {
    while (this.#items.size + (this.#newest === undefined ? 0 : 1) > this.#max) {
      const oldest: T = (this.#oldest ??= this.#items.values()).next().value;
      this.#items.delete(oldest);
      this.#evict(oldest);
    }
  }
}
