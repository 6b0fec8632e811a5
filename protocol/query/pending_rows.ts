import type { Json } from "../json/json.ts";
import type { Plan } from "./plan.ts";
import { SortedRows } from "./sorted_rows.ts";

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
export interface PendingItem {
  readonly hasBase: boolean;
  readonly value: Json | undefined;
  readonly borrowed: boolean;
  readonly confirmed: Json | undefined;
}

/**
 * A collection's pending items, filtered and sorted for one query. A write recomputes only its own
 * item.
 */
export class PendingRows {
  readonly plan: Plan;
  readonly #items: ReadonlyMap<string, PendingItem>;
  /** The row of each pending item, or `null` if its pending writes keep it out of the result. */
  readonly #rows: SortedRows<Row>;

  /** The caller goes on changing `items`, and must call `touch` after each change to an item. */
  constructor(plan: Plan, items: ReadonlyMap<string, PendingItem>) {
    this.plan = plan;
    this.#items = items;
    this.#rows = new SortedRows(items.keys(), (id) => this.#rowOf(id));
  }

  touch(id: string): void {
    this.#rows.touch(id, this.#items.has(id));
  }

  /** The pending items that are in the result, in its order. */
  get sorted(): readonly Row[] {
    return this.#rows.sorted;
  }

  /** Whether pending writes determine this item, overriding its entry in the server's window. */
  decides(id: string): boolean {
    return this.#rows.knows(id);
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
    const { versioning } = this.plan.reading;
    try {
      return this.plan.keyOf(
        id,
        versioning && stored !== undefined ? versioning.upgrade(stored) : stored,
      );
    } catch {
      return undefined;
    }
  }
}
