/** A count for each key. A key whose count is zero takes no memory. */
export class Counts<Key> {
  readonly #counts = new Map<Key, number>();

  /** How many keys have a count. */
  get size(): number {
    return this.#counts.size;
  }

  get(key: Key): number {
    return this.#counts.get(key) ?? 0;
  }

  /** Adds `amount`, which may be negative, and returns the new count. */
  add(key: Key, amount = 1): number {
    const count = this.get(key) + amount;
    if (count > 0) this.#counts.set(key, count);
    else this.#counts.delete(key);
    return count;
  }

  clear(): void {
    this.#counts.clear();
  }
}
