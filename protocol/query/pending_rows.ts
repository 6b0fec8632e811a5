import type { Json } from "../json/json.ts";
import { firstIndex } from "../util/first_index.ts";
import type { Plan } from "./plan.ts";

/** An item, with its sort key in a query's order. */
export interface Row {
  readonly id: string;
  readonly key: string;
  readonly value: Json;
  readonly isPending?: true;
  /** If its pending writes lie on a copy that was borrowed from a query, the key of that copy. */
  readonly borrowedKey?: string;
}

/**
 * An item that has pending writes. `hasBase` is false if they change a part of an item that is
 * absent or unknown.
 */
interface PendingItem {
  readonly hasBase: boolean;
  readonly value: Json | undefined;
  readonly borrowed: boolean;
  readonly confirmed: Json | undefined;
}

export const byKey = (a: Row, b: Row): number => a.key < b.key ? -1 : 1;

/** Past this many changed items, sorting all rows again is cheaper than moving each changed row. */
const FEW = 32;

/**
 * A collection's pending items, filtered and sorted for one query. A write recomputes only its own
 * item.
 */
export class PendingRows {
  readonly #plan: Plan;
  readonly #items: ReadonlyMap<string, PendingItem>;
  /** The row of each pending item, or `null` if its pending writes keep it out of the result. */
  readonly #rows = new Map<string, Row | null>();
  #sorted: Row[] = [];
  readonly #touched: Set<string>;

  /** The caller goes on changing `items`, and must call `touch` after each change to an item. */
  constructor(plan: Plan, items: ReadonlyMap<string, PendingItem>) {
    this.#plan = plan;
    this.#items = items;
    this.#touched = new Set(items.keys());
  }

  touch(id: string): void {
    if (this.#items.has(id) || this.#rows.has(id)) this.#touched.add(id);
    else this.#touched.delete(id);
  }

  /** The pending items that are in the result, in its order. */
  get sorted(): readonly Row[] {
    this.#update();
    return this.#sorted;
  }

  /** Whether pending writes determine this item, overriding its entry in the server's window. */
  decides(id: string): boolean {
    this.#update();
    return this.#rows.has(id);
  }

  #update(): void {
    if (this.#touched.size === 0) return;
    const isFew = this.#touched.size <= FEW;
    for (const id of this.#touched) {
      const [old, row] = [this.#rows.get(id), this.#rowOf(id)];
      if (row === undefined) this.#rows.delete(id);
      else this.#rows.set(id, row);
      if (isFew && old) this.#sorted.splice(this.#indexOf(old), 1);
      if (isFew && row) this.#sorted.splice(this.#indexOf(row), 0, row);
    }
    if (!isFew) this.#sorted = [...this.#rows.values()].filter((row) => row !== null).sort(byKey);
    this.#touched.clear();
  }

  #rowOf(id: string): Row | null | undefined {
    const item = this.#items.get(id);
    if (!item?.hasBase) return undefined;
    const { value } = item;
    const key = this.#keyOf(id, value);
    if (key === undefined) return null;
    const borrowedKey = item.borrowed ? this.#keyOf(id, item.confirmed) : undefined;
    return { id, key, value: value!, isPending: true, borrowedKey };
  }

  /** An item that can't be migrated has no place. */
  #keyOf(id: string, stored: Json | undefined): string | undefined {
    const { versioning } = this.#plan.reading;
    try {
      return this.#plan.keyOf(
        id,
        versioning && stored !== undefined ? versioning.upgrade(stored) : stored,
      );
    } catch {
      return undefined;
    }
  }

  #indexOf({ key }: Row): number {
    return firstIndex(this.#sorted.length, (i) => this.#sorted[i].key >= key);
  }
}
