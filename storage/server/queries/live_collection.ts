import type { Json } from "../../../protocol/json/json.ts";
import type { Plan } from "../../../protocol/query/plan.ts";
import { keyOfItem } from "../../../protocol/query/sort_key.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import type { QueryView } from "./query_view.ts";
import { RangeSet } from "./range_set.ts";
import type { ResultWindow, Row } from "./window.ts";

/** The open queries that test the same fields for equality and have the same order, by the values that they ask for. */
interface Family {
  readonly plan: Plan;
  readonly byPrefix: Map<string, RangeSet<QueryView>>;
}

/** One index serves several families, since its first fields can be a part of the order instead. */
const familyOf = ({ index, plan }: ResultWindow): string => `${plan.equal.length} ${index.name}`;

/** One collection's open queries, arranged so that a change finds those that it touches. */
export class LiveCollection {
  readonly #families = new Map<string, Family>();
  readonly #holders = new SetMap<string, QueryView>();
  readonly #held = new Map<QueryView, readonly Row[]>();

  get isEmpty(): boolean {
    return this.#held.size === 0;
  }

  add(view: QueryView): void {
    const [name, { plan }] = [familyOf(view.window), view.window];
    const family = this.#families.get(name) ?? { plan, byPrefix: new Map() };
    this.#families.set(name, family);
    for (const prefix of plan.prefixes) {
      if (!family.byPrefix.has(prefix)) family.byPrefix.set(prefix, new RangeSet());
    }
    this.#held.set(view, []);
    this.noteWindow(view);
  }

  delete(view: QueryView): void {
    const [name, { plan }] = [familyOf(view.window), view.window];
    const family = this.#families.get(name);
    for (const prefix of plan.prefixes) {
      const views = family!.byPrefix.get(prefix)!;
      views.delete(view);
      if (views.size === 0) family!.byPrefix.delete(prefix);
    }
    if (family?.byPrefix.size === 0) this.#families.delete(name);
    this.#hold(view, []);
    this.#held.delete(view);
  }

  /** Call it after a view's window has changed. */
  noteWindow(view: QueryView): void {
    if (!this.#held.has(view)) return;
    const [name, { plan, rows, covered }] = [familyOf(view.window), view.window];
    for (const prefix of plan.prefixes) {
      this.#families.get(name)!.byPrefix.get(prefix)!.set(view, covered);
    }
    this.#hold(view, rows);
  }

  /** The views that have an item, or whose windows its new value may fall in. */
  touchedBy(id: string, value: Json | undefined): Set<QueryView> {
    const views = new Set(this.#holders.get(id));
    for (const { plan, byPrefix } of value === undefined ? [] : this.#families.values()) {
      byPrefix.get(keyOfItem(plan.equal, id, value))?.collect(
        keyOfItem(plan.order, id, value),
        views,
      );
    }
    return views;
  }

  #hold(view: QueryView, rows: readonly Row[]): void {
    const ids = new Set(rows.map(({ id }) => id));
    for (const { id } of this.#held.get(view)!) if (!ids.delete(id)) this.#holders.delete(id, view);
    for (const id of ids) this.#holders.add(id, view);
    this.#held.set(view, rows);
  }
}
