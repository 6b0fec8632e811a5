import type { Space } from "../cache/space.ts";
import type { SearchIndexes } from "../search/search_indexes.ts";
import { SearchPlan } from "../search/search_plan.ts";
import type { Asking, Entries, KeySource } from "./key_source.ts";
import type { Run } from "./merged_keys.ts";

/** The most collections that one step searches. */
const STEP_SEARCHES = 16;

/** Finds keys in each space's indexes for searches. Those can find an item that does not match, so none is decided. */
export function searchedKeys(
  searches: SearchIndexes,
  { view, collection, plan }: Asking,
): KeySource {
  const search = new SearchPlan(plan);
  const requestOf = (space: Space) => {
    return { space, collection, principal: view.principal, recipes: search.recipes };
  };
  const entriesOf = ({ space, horizon, plan }: Run, wanted: number): Entries | undefined => {
    const indexes = searches.use(requestOf(space));
    if (!indexes) return undefined;
    const found = search.find(indexes, [horizon, plan.range[1]], wanted + 1);
    const known = found.splice(wanted)[0]?.key ?? plan.range[1];
    return { found, known, isDecided: false };
  };
  return {
    width: STEP_SEARCHES,
    next: (runs, wanted) => Promise.resolve(runs.map((run) => entriesOf(run, wanted))),
    build: (space) => searches.build(requestOf(space), () => view.isOpen),
  };
}
