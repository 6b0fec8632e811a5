import type { SearchCondition } from "../../../protocol/query/search.ts";
import { Counts } from "../../../protocol/util/counts.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import type { Candidate } from "./item.ts";

/** How often a batch may look at an item for one share: this many times, and so many more for each item. */
const FREE_VISITS = 8_192;
const VISITS_PER_ITEM = 16;
/**
 * A search goes through the text of an item, so these many bytes count as a further visit. The first of
 * a share's searches to do so may also have to fold it and split it into words.
 */
const SEARCHED_PER_VISIT = { first: 32, later: 256 };

/**
 * The work that a batch of commits does to keep views current, by share, which is mostly a principal.
 * A view that would take more than is allowed must read its items again after the batch, in its share.
 */
export class Visits {
  readonly allowed: number;
  readonly #used = new Counts<string>();
  readonly #searchers = new SetMap<Candidate, string>();

  /** `items` is how many the batch has changed. */
  constructor(items: number) {
    this.allowed = FREE_VISITS + VISITS_PER_ITEM * items;
  }

  /** Charges for a view's look at the states of one item. Returns whether it may go ahead. */
  take(
    share: string,
    search: SearchCondition | undefined,
    ...states: (Candidate | undefined)[]
  ): boolean {
    this.add(share, 1);
    for (const state of states) {
      if (!search || !state) continue;
      const turn = this.#searchers.get(state).has(share) ? "later" : "first";
      this.#searchers.add(state, share);
      this.add(share, search.cuts + state.item.size / SEARCHED_PER_VISIT[turn]);
    }
    return this.#used.get(share) <= this.allowed;
  }

  /** Charges for other work. */
  add(share: string, visits: number): void {
    this.#used.add(share, visits);
  }
}
