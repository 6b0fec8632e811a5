import type { DID } from "../../../protocol/identity/did.ts";
import type { Address } from "./store.ts";

/** The latest of something, by space and key. */
export class Latest<T extends Address> {
  readonly #bySpace = new Map<DID, Map<string, T>>();
  size = 0;

  get({ space, key }: Address): T | undefined {
    return this.#bySpace.get(space)?.get(key);
  }

  /** Returns whether there was none before. */
  put(item: T): boolean {
    let items = this.#bySpace.get(item.space);
    if (!items) this.#bySpace.set(item.space, items = new Map());
    const isNew = items.size < items.set(item.key, item).size;
    if (isNew) this.size++;
    return isNew;
  }

  /** As `put`, but returns the one that it replaces. */
  swap(item: T): T | undefined {
    let items = this.#bySpace.get(item.space);
    if (!items) this.#bySpace.set(item.space, items = new Map());
    const earlier = items.get(item.key);
    items.set(item.key, item);
    if (!earlier) this.size++;
    return earlier;
  }

  in(space: DID): T[] {
    return [...this.#bySpace.get(space)?.values() ?? []];
  }

  /** Returns whether there was one. */
  delete({ space, key }: Address): boolean {
    const items = this.#bySpace.get(space);
    if (!items?.delete(key)) return false;
    this.size--;
    if (items.size === 0) this.#bySpace.delete(space);
    return true;
  }

  all(): T[] {
    return [...this.#bySpace.values()].flatMap((items) => [...items.values()]);
  }
}
