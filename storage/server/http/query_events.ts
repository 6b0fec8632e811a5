// Turns the states of a query's window into the events of its stream.
import { equal } from "../../../protocol/json/diff.ts";
import type { Draft } from "../../../protocol/json/draft.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import { pageOf } from "../../../protocol/query/page.ts";
import type { Plan } from "../../../protocol/query/plan.ts";
import type { Page } from "../../../protocol/query/types.ts";
import { WindowRows } from "../../../protocol/query/window_rows.ts";

/** Sends the page once, and then what changes in it. With `whole`, it sends the page each time. */
export class QueryEvents {
  readonly #plan: Plan;
  readonly #whole: boolean;
  #rows: WindowRows | undefined;
  /** The page that the client has. */
  #held: Page<Json> | undefined;

  constructor(plan: Plan, { whole }: { whole: boolean }) {
    this.#plan = plan;
    this.#whole = whole;
  }

  /** The event for a window that `patch` has changed, or that is new. There is none while its page is short. */
  eventFor(window: Draft, patch: Patch | undefined): { type: string; data: string } | undefined {
    const [page, isShort] = pageOf(this.#rowsAfter(window, patch));
    if (isShort) return undefined;
    const held = this.#held;
    this.#held = page;
    if (!held || this.#whole) return { type: "page", data: JSON.stringify(page) };
    const change = changeBetween(held, page);
    const isNews = change.items.length + change.removed.length > 0 || held.next !== page.next;
    return isNews ? { type: "change", data: JSON.stringify(change) } : undefined;
  }

  #rowsAfter(window: Draft, patch: Patch | undefined): WindowRows {
    const onItems = patch?.map(([, path]) => path).filter(([key = "items"]) => key === "items");
    if (!this.#rows || !onItems || onItems.some((path) => path.length < 2)) {
      return this.#rows = new WindowRows(this.#plan, window);
    }
    for (const [, id] of onItems) this.#rows.touch(id as string);
    return this.#rows;
  }
}

/** An item's place follows from its value and id, so those that are the same keep their order. */
function changeBetween(before: Page<Json>, after: Page<Json>) {
  const left = new Map(before.items.map(({ id, value }) => [id, value]));
  const items: { index: number; id: string; value: Json }[] = [];
  after.items.forEach(({ id, value }, index) => {
    if (!equal(left.get(id), value)) items.push({ index, id, value });
    left.delete(id);
  });
  return { removed: [...left.keys()], items, next: after.next };
}
