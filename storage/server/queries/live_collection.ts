import type { Plan } from "../../../protocol/query/plan.ts";
import { joinKeys } from "../../../protocol/query/field.ts";
import type { Space } from "../cache/space.ts";
import { keysOfItem } from "../indexes/item_keys.ts";
import type { Candidate, ItemPool } from "./item.ts";
import type { QueryView } from "./query_view.ts";
import { RangeSet } from "./range_set.ts";

/** The open queries that test the same fields for equality and have the same order, by the values that they ask for. */
interface Family {
  readonly plan: Plan;
  readonly byPrefix: Map<string, RangeSet<QueryView>>;
}

/** One index serves several families, since its first fields can be a part of the order instead. */
export function familyOf({ index, window }: QueryView): string {
  return `${window.plan.equal.length} ${index.name}`;
}

let revisions = 0;

/** One collection's open queries, arranged so that a change finds those that it touches. */
export class LiveCollection {
  readonly space: Space;
  /** What the keys of its items start with. */
  readonly key: string;
  readonly pool: ItemPool;
  readonly views = new Set<QueryView>();
  /** Names the state of its items. No other collection or state has the same. */
  revision = ++revisions;
  /** The highest schema version among its items. It is read when its first query is filled. */
  newest: number | undefined;
  readonly #families = new Map<string, Family>();

  constructor(space: Space, key: string, pool: ItemPool) {
    this.space = space;
    this.key = key;
    this.pool = pool;
  }

  /** How many searches `collect` makes. */
  get familyCount(): number {
    return this.#families.size;
  }

  itemsChanged(): void {
    this.revision = ++revisions;
  }

  /** Call it after a view's window has changed. One that covers nothing is in no family. */
  noteWindow(view: QueryView): void {
    const [name, { plan, covered }] = [familyOf(view), view.window];
    const family: Family = this.#families.get(name) ?? { plan, byPrefix: new Map() };
    for (const prefix of plan.prefixes) {
      const views = family.byPrefix.get(prefix) ?? new RangeSet();
      if (covered[0] < covered[1]) views.set(view, covered);
      else views.delete(view);
      if (views.size > 0) family.byPrefix.set(prefix, views);
      else family.byPrefix.delete(prefix);
    }
    if (family.byPrefix.size > 0) this.#families.set(name, family);
    else this.#families.delete(name);
  }

  /** Of the open queries that differ from `view` only by a lower limit, the one with the most rows. */
  longestWithin({ list, window: { plan } }: QueryView): QueryView | undefined {
    let longest: QueryView | undefined;
    for (const other of this.views) {
      if (other.window.plan.limit >= plan.limit || other.list !== list) continue;
      if (other.window.rows.length > (longest?.window.rows.length ?? 0)) longest = other;
    }
    return longest;
  }

  /** Adds to `found` the views whose windows cover the place of an item. */
  collect(item: Candidate, found: Set<QueryView>): void {
    for (const { plan, byPrefix } of this.#families.values()) {
      let key: string | undefined;
      for (const prefix of keysOfItem(plan.equal, item)) {
        byPrefix.get(prefix)?.collect(key ??= joinKeys(plan.order, item), found);
      }
    }
  }
}
