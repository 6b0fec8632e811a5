import type { Version } from "../../../protocol/document/commit.ts";
import { isDocumentName } from "../../../protocol/document/document_name.ts";
import { instanceKey } from "../../../protocol/document/instance_key.ts";
import { quote, ValidationError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { itemOf } from "../../../protocol/query/items.ts";
import { Plan } from "../../../protocol/query/plan.ts";
import type { Space } from "../cache/space.ts";
import type { StagedChanges } from "../commit/commit_hook.ts";
import type { Context } from "../rounds/context.ts";
import type { Tasks } from "../rounds/tasks.ts";
import { SearchIndexes } from "../search/search_indexes.ts";
import type { Session } from "../sessions/session.ts";
import { newestChanges } from "../versions/census.ts";
import type { View } from "../views/view.ts";
import type { Causes, TellWatchers, ViewSource } from "../views/views.ts";
import { applyChanges, statesOf } from "./apply_changes.ts";
import { Filler } from "./filler.ts";
import type { IndexKeeper } from "../indexes/index_keeper.ts";
import { type ItemChange, itemsAmong } from "../indexes/indexes.ts";
import { ItemPool } from "./item.ts";
import { LiveCollection } from "./live_collection.ts";
import { MigratingView } from "./migrating_view.ts";
import type { ItemPatches } from "./page_changes.ts";
import type { ViewMemory } from "../views/view_memory.ts";
import { QueryView } from "./query_view.ts";
import { searchIndexes, storedIndexes } from "./slice_sources.ts";
import { SliceReader } from "./slices.ts";

/**
 * How many rows the pages have that one principal is sent with a batch's verdicts. Each page counts as
 * some rows more. Their other pages are marked as pending, and follow in their share.
 */
const MOST_ROWS_AT_ONCE = 2 ** 18;
const ROWS_PER_PAGE = 256;

/** The session says whose instance of the collection is meant, so no view can name another's. */
export function collectionKeyOf({ actor }: Session, name: Json): string {
  const key = isDocumentName(name) ? instanceKey(name, actor) : "";
  if (itemOf(key)?.id === "") return key;
  throw new ValidationError(`${quote(name)} does not name a collection`, { code: "view" });
}

/** Opens queries, and keeps them current as batches of commits land. */
export class Queries implements ViewSource {
  readonly memory: ViewMemory;
  readonly searches: SearchIndexes;
  readonly #maxBytes: number;
  readonly #indexes: IndexKeeper;
  readonly #filler: Filler;
  readonly #live = new WeakMap<Space, Map<string, LiveCollection>>();

  constructor(context: Context, tasks: Tasks, indexes: IndexKeeper) {
    const { queryBytes } = context.settings.limits;
    this.memory = context.views.memory;
    this.#maxBytes = queryBytes;
    this.#indexes = indexes;
    this.searches = new SearchIndexes(context, tasks);
    const slices = new SliceReader(context);
    const [stored, searched] = [
      storedIndexes(indexes, slices),
      searchIndexes(this.searches, indexes, slices),
    ];
    const sourceOf = ({ search }: QueryView) => search ? searched : stored;
    this.#filler = new Filler(context, { tasks, memory: this.memory, sourceOf });
  }

  audienceOf(session: Session, [name]: readonly Json[]): string {
    return collectionKeyOf(session, name);
  }

  open(session: Session, parameters: readonly Json[]): View {
    const [space, key] = [session.openIn!, this.audienceOf(session, parameters)];
    const plan = Plan.from(parameters[1]);
    const collections = this.#live.get(space) ?? new Map<string, LiveCollection>();
    const collection = collections.get(key) ??
      new LiveCollection(space, key, new ItemPool(this.memory.total));
    const Kind = plan.reading.migrating ? MigratingView : QueryView;
    const view = new Kind(collection, plan, session.actor.principal, {
      maxBytes: this.#maxBytes,
      watcherLeft: (view) => this.memory.update(view),
      closed: (view) => this.#closed(view),
    });
    this.#live.set(space, collections.set(key, collection));
    for (const part of view.parts) {
      collection.views.add(part);
      for (const { name } of part.storedIndexes) this.#indexes.users.add(name, part);
      this.memory.update(part);
      this.#filler.fill(part);
    }
    return view;
  }

  holds(view: View, version: Version | null, staged: () => StagedChanges): boolean {
    const { collection, parts } = view as QueryView;
    const touches = (change: ItemChange) =>
      this.#liveOf(change) === collection &&
      statesOf(collection, change).some((state) =>
        parts.some(({ window }) => window.placeOf(state) !== undefined)
      );
    if (view.isIncomplete || view.version !== version) return false;
    const changes = staged();
    return !itemsAmong(changes).some(touches) && !this.#newestIn(changes).has(collection);
  }

  committed(changes: StagedChanges): Promise<TellWatchers> | undefined {
    const touched: QueryView[] = [];
    const changed = itemsAmong(changes);
    this.searches.committed(changes, changed);
    for (const [live, items] of Map.groupBy(changed, (item) => this.#liveOf(item))) {
      for (const view of live ? applyChanges(live, items) : []) touched.push(view);
    }
    for (const [live, newest] of this.#newestIn(changes)) {
      live.newest = newest;
      for (const view of live.views) touched.push(view);
    }
    return touched.length > 0 ? this.#refill([...new Set(touched)]) : undefined;
  }

  #newestIn(changes: StagedChanges): Map<LiveCollection, number> {
    return newestChanges(changes, (at) => this.#liveOf(at));
  }

  async #refill(touched: readonly QueryView[]): Promise<TellWatchers> {
    for (const view of touched) {
      view.collection.noteWindow(view);
      this.memory.update(view);
    }
    await this.#filler.fillSome(touched);
    return (causes) => this.#publish(touched, causes);
  }

  #publish(touched: readonly QueryView[], causes: Causes): void {
    const patches: ItemPatches = new Map();
    const published = new Map<DID, number>();
    this.memory.enforce();
    for (const view of new Set(touched.map(({ root }) => root))) {
      if (!view.isOpen) continue;
      const { principal, parts } = view;
      const rows = parts.reduce(
        (sum, { window }) => sum + window.rows.length,
        (published.get(principal) ?? 0) + ROWS_PER_PAGE,
      );
      published.set(principal, rows);
      const isPostponed = rows > MOST_ROWS_AT_ONCE;
      for (const part of parts) {
        if (!part.loading && (isPostponed || part.window.isShort)) {
          this.#filler.fill(part, causes());
        }
      }
      if (isPostponed) view.markBehind();
      else view.publish(patches);
    }
  }

  #closed(view: QueryView): void {
    const { collection } = view;
    for (const { name } of view.storedIndexes) this.#indexes.users.delete(name, view);
    this.memory.update(view);
    collection.noteWindow(view);
    collection.views.delete(view);
    if (collection.views.size === 0) this.#live.get(collection.space)!.delete(collection.key);
  }

  #liveOf(
    { space, collection }: Pick<ItemChange, "space" | "collection">,
  ): LiveCollection | undefined {
    return this.#live.get(space)?.get(collection);
  }
}
