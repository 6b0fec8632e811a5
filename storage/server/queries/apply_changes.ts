// How a batch of commits changes the windows of one collection's queries.
import { ABSENT } from "../../../protocol/document/commit.ts";
import type { ItemChange } from "../indexes/indexes.ts";
import { Candidate, Item } from "./item.ts";
import { familyOf, type LiveCollection } from "./live_collection.ts";
import type { QueryView } from "./query_view.ts";
import { Visits } from "./visits.ts";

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
  const visits = new Visits(changes.length);
  const empty = (view: QueryView) => {
    view.window.clear();
    collection.noteWindow(view);
    touched.add(view);
  };
  collection.itemsChanged();
  if (collection.familyCount * changes.length > visits.allowed) {
    beyondFamilies(collection, visits.allowed / changes.length).forEach(empty);
  }
  for (const change of changes) {
    const views = new Set<QueryView>();
    const [old, now] = statesOf(collection, change);
    if (old) collection.collect(old, views);
    if (now) collection.collect(now, views);
    // A window keeps the value, so it must be frozen. Doing that makes the next patch copy it.
    if (views.size > 0) void change.draft.value;
    for (const view of views) {
      if (!visits.take(view.principal, view.window.plan.search, now)) empty(view);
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
