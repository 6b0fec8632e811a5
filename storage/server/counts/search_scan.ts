import type { CountPlan } from "../../../protocol/count/count_plan.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { joinKeys, type Subject } from "../../../protocol/query/field.ts";
import { SLICE_ITEMS } from "../indexes/indexes.ts";
import type { LiveCollection } from "../queries/live_collection.ts";
import type { SearchRequest } from "../search/search_indexes.ts";
import { SearchPlan } from "../search/search_plan.ts";
import { loadSome, type Sample, type Scan, type Sources } from "./scan.ts";

/** The most matches that a slice counts without loading them. */
const SLICE_MATCHES = 64 * SLICE_ITEMS;

/** Counts the items that a search's indexes find. It loads them only if the indexes leave a doubt. */
export class SearchScan implements Scan {
  readonly #sources: Sources;
  readonly #collection: LiveCollection;
  readonly #plan: CountPlan;
  readonly #search: SearchPlan;
  /** The place in the order below which it has found every item. */
  #reached: string;

  constructor(sources: Sources, collection: LiveCollection, plan: CountPlan) {
    this.#sources = sources;
    this.#collection = collection;
    this.#plan = plan;
    this.#search = new SearchPlan(plan.filter);
    this.#reached = plan.filter.range[0];
  }

  get isDone(): boolean {
    return this.#reached >= this.#plan.filter.range[1];
  }

  hasPassed(item: Subject): boolean {
    return joinKeys(this.#plan.filter.order, item) < this.#reached;
  }

  async next(principal: DID): Promise<readonly Sample[] | undefined> {
    const { searches, store } = this.#sources;
    const indexes = searches.use(this.#request(principal));
    if (!indexes) return undefined;
    const [, end] = this.#plan.filter.range;
    const countAlike = this.#search.isExact && this.#plan.by === undefined;
    const limit = countAlike ? SLICE_MATCHES : SLICE_ITEMS;
    // The entry after the last that is counted says how far the slice reaches.
    const found = this.#search.find(indexes, [this.#reached, end], limit + 1);
    const items = await loadSome(store, this.#collection, found.slice(0, countAlike ? 1 : limit));
    const times = countAlike ? Math.min(found.length, limit) : 1;
    this.#reached = found[items.length * times]?.key ?? end;
    return items.map((item) => [item, times]);
  }

  build(principal: DID, isWanted: () => boolean): Promise<void> {
    return this.#sources.searches.build(this.#request(principal), isWanted);
  }

  #request(principal: DID): SearchRequest {
    const { space, key: collection } = this.#collection;
    return { space, collection, principal, recipes: this.#search.recipes };
  }
}
