const NONE: ReadonlySet<never> = new Set();

/** A set for each key. A key whose set is empty takes no memory. */
export class SetMap<Key, Value> {
  readonly #sets = new Map<Key, Set<Value>>();

  /** How many keys have a value. */
  get size(): number {
    return this.#sets.size;
  }

  get(key: Key): ReadonlySet<Value> {
    return this.#sets.get(key) ?? NONE;
  }

  keys(): Iterable<Key> {
    return this.#sets.keys();
  }

  add(key: Key, value: Value): void {
    if (!this.#sets.get(key)?.add(value)) this.#sets.set(key, new Set<Value>().add(value));
  }

  delete(key: Key, value: Value): void {
    const set = this.#sets.get(key);
    if (set?.delete(value) && set.size === 0) this.#sets.delete(key);
  }
}
