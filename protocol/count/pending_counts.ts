import type { Json } from "../json/json.ts";
import type { CountPlan } from "./count_plan.ts";

/** An item that has pending writes. */
interface PendingItem {
  readonly version: string | undefined;
  readonly isNew: boolean;
  readonly hasBase: boolean;
  readonly value: Json | undefined;
  readonly confirmed: Json | undefined;
}

/** The groups that an item's pending writes take it out of and put it in. Both are empty if that is not known. */
type Move = readonly [from: readonly string[], to: readonly string[]];

/** Adds `amount` to each of `groups`. A group that comes to zero is removed. */
export function addTo(
  counts: Map<string, number>,
  groups: readonly string[],
  amount: number,
): void {
  for (const group of groups) {
    const count = (counts.get(group) ?? 0) + amount;
    if (count === 0) counts.delete(group);
    else counts.set(group, count);
  }
}

/**
 * What a collection's pending writes add to one count. The server's count and an item's confirmed value
 * change in the same frame as a write's verdict, so no write is in both. A write recomputes only its item.
 */
export class PendingCounts {
  readonly plan: CountPlan;
  readonly #items: ReadonlyMap<string, PendingItem>;
  readonly #touched: Set<string>;
  /** Only the items whose writes change the count, or may. */
  readonly #moves = new Map<string, Move>();
  readonly #sums = new Map<string, number>();

  /** The caller goes on changing `items`, and must call `touch` after each change to an item. */
  constructor(plan: CountPlan, items: ReadonlyMap<string, PendingItem>) {
    this.plan = plan;
    this.#items = items;
    this.#touched = new Set(items.keys());
  }

  touch(id: string): void {
    if (this.#items.has(id) || this.#moves.has(id)) this.#touched.add(id);
    else this.#touched.delete(id);
  }

  /** What to add to each group, and whether any pending write changes the count or may. */
  read(): [sums: ReadonlyMap<string, number>, isPending: boolean] {
    for (const id of this.#touched) {
      const move = this.#moveOf(id);
      this.#add(this.#moves.get(id), -1);
      this.#add(move, 1);
      if (move) this.#moves.set(id, move);
      else this.#moves.delete(id);
    }
    this.#touched.clear();
    return [this.#sums, this.#moves.size > 0];
  }

  #add([from, to]: Move = [[], []], sign: number): void {
    addTo(this.#sums, from, -sign);
    addTo(this.#sums, to, sign);
  }

  #moveOf(id: string): Move | undefined {
    const item = this.#items.get(id);
    if (!item) return undefined;
    if (item.version === undefined && !item.isNew) return [[], []];
    const from = this.plan.groupsOf(id, item.confirmed);
    const to = item.hasBase ? this.plan.groupsOf(id, item.value) : [];
    return from.length === to.length && from.every((it, i) => it === to[i])
      ? undefined
      : [from, to];
  }
}
