// How a batch of commits changes the windows of one collection's queries.
import { ABSENT } from "../../../protocol/document/commit.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { ItemChange } from "../indexes/indexes.ts";
import { Candidate, Item } from "./item.ts";
import { familyOf, type LiveCollection } from "./live_collection.ts";
import type { QueryView } from "./query_view.ts";

/**
 * How often a batch may look at an item for one principal's queries: this many times, and so many more
 * for each item. Their queries that would take more are emptied, and filled again in their share.
 */
const FREE_VISITS = 8_192;
const VISITS_PER_ITEM = 16;
/**
 * A search goes through the text of an item, so these many bytes count as a further visit. The first of
 * a principal's searches to do so may also have to fold it and split it into words.
 */
const SEARCHED_PER_VISIT = { first: 32, later: 256 };

export const allowedVisits = (items: number): number => FREE_VISITS + VISITS_PER_ITEM * items;

/** A changed item as windows may hold it, and as it is now. The new value may not be frozen yet. */
export function statesOf(
  { pool }: LiveCollection,
  { id, staged, draft }: ItemChange,
): [old?: Candidate, now?: Candidate] {
  const old = pool.get(id);
  const now = staged.version === ABSENT ? undefined : new Item(id, staged, draft.peek([])!);
  return [old && new Candidate(old), now && new Candidate(now)];
}

/** Brings the windows up to date, and returns their views. Some may be left short. */
export function applyChanges(
  collection: LiveCollection,
  changes: readonly ItemChange[],
): Set<QueryView> {
  const touched = new Set<QueryView>();
  const allowed = allowedVisits(changes.length);
  const empty = (view: QueryView) => {
    view.window.clear();
    collection.noteWindow(view);
    touched.add(view);
  };
  collection.itemsChanged();
  if (collection.familyCount * changes.length > allowed) {
    beyondFamilies(collection, allowed / changes.length).forEach(empty);
  }
  const visits = new Map<DID, number>();
  for (const change of changes) {
    const views = new Set<QueryView>();
    const [old, now] = statesOf(collection, change);
    if (old) collection.collect(old, views);
    if (now) collection.collect(now, views);
    // A window keeps the value, so it must be frozen. Doing that makes the next patch copy it.
    if (views.size > 0) void change.draft.value;
    const searchers = new Set<DID>();
    for (const view of views) {
      const perVisit = SEARCHED_PER_VISIT[searchers.has(view.principal) ? "later" : "first"];
      if (view.search) searchers.add(view.principal);
      const count = (visits.get(view.principal) ?? 0) + 1 +
        (view.search ? (now?.item.size ?? 0) / perVisit : 0);
      visits.set(view.principal, count);
      if (count > allowed) empty(view);
      else {
        view.window.remove(old);
        view.window.add(now);
        touched.add(view);
      }
    }
  }
  for (const { window } of touched) window.trim();
  return touched;
}

/** The queries that are not of the first `count` families of their principal. */
function beyondFamilies({ views }: LiveCollection, count: number): QueryView[] {
  return [...Map.groupBy(views, ({ principal }) => principal).values()]
    .flatMap((own) => [...Map.groupBy(own, familyOf).values()].slice(count).flat());
}
