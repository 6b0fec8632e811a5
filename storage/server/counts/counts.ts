import { CountPlan } from "../../../protocol/count/count_plan.ts";
import type { Version } from "../../../protocol/document/commit.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Space } from "../cache/space.ts";
import type { StagedChanges } from "../commit/commit_hook.ts";
import { type ItemChange, itemsAmong } from "../indexes/indexes.ts";
import { ItemPool } from "../queries/item.ts";
import { collectionKeyOf } from "../queries/queries.ts";
import type { Context } from "../rounds/context.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { Session } from "../sessions/session.ts";
import { newestChanges } from "../versions/census.ts";
import type { View } from "../views/view.ts";
import type { ViewMemory } from "../views/view_memory.ts";
import type { Causes, TellWatchers, ViewSource } from "../views/views.ts";
import { CountView } from "./count_view.ts";
import { CountedCollection } from "./counted_collection.ts";
import { Counter } from "./counter.ts";
import { FormerItems } from "./former_items.ts";
import { IdleCounts } from "./idle_counts.ts";
import type { Sources } from "./scan.ts";

/**
 * Opens counts, and keeps them current by the former and new values of the items that commits change.
 * They belong to the cache's copy of their space, which hears of every commit for as long as it is in use.
 */
export class Counts implements ViewSource {
  readonly hook: FormerItems = new FormerItems((space) => this.#live.get(space));
  readonly #memory: ViewMemory;
  readonly #maxBytes: number;
  readonly #sources: Sources;
  readonly #counter: Counter;
  readonly #idle: IdleCounts;
  readonly #live = new WeakMap<Space, Map<string, CountedCollection>>();

  constructor(context: Context, tasks: Tasks, sources: Sources) {
    this.#memory = context.views.memory;
    this.#maxBytes = context.settings.limits.queryBytes;
    this.#sources = sources;
    this.#counter = new Counter(context, tasks);
    this.#idle = new IdleCounts(context.clock);
  }

  audienceOf(session: Session, [name]: readonly Json[]): string {
    return collectionKeyOf(session, name);
  }

  open(session: Session, parameters: readonly Json[]): View {
    const [space, key] = [session.openIn!, this.audienceOf(session, parameters)];
    const { principal } = session.actor;
    const plan = CountPlan.from(parameters[1]);
    const collections = this.#live.get(space) ?? new Map<string, CountedCollection>();
    const collection = collections.get(key) ??
      new CountedCollection(space, key, new ItemPool(this.#memory.total));
    const view = collection.idle.get(JSON.stringify(plan.query)) ??
      new CountView(collection, plan, {
        sources: this.#sources,
        maxBytes: this.#maxBytes,
        mayIdle: IdleCounts.wants,
        changed: (view) => this.#stateChanged(collection, view),
      });
    this.#live.set(space, collections.set(key, collection));
    view.openFor(principal);
    if (view.loading) this.#counter.count(view, collection);
    return view;
  }

  holds(view: View, version: Version | null, staged: () => StagedChanges): boolean {
    if (view.loading || view.version !== version) return false;
    const { collection, tallies } = view as CountView;
    const changes = staged();
    const movesIt = (change: ItemChange) =>
      this.#liveOf(change) === collection &&
      tallies.some((tally) => tally.isMovedBy(...this.hook.moveOf(change)));
    return !itemsAmong(changes).some(movesIt) &&
      !this.#newestIn(changes).has(collection as CountedCollection);
  }

  committed(changes: StagedChanges): TellWatchers | undefined {
    this.#idle.trim();
    // Erasing a space changes no item, and a home space can be used again.
    for (const { space } of changes.erased) {
      for (const { idle } of this.#live.get(space)?.values() ?? []) {
        idle.forEach((it) => it.close());
      }
    }
    if (!changes.documents.some(({ space }) => this.#live.has(space))) return undefined;
    const touched = new Map<CountView, CountedCollection>();
    for (const [live, items] of Map.groupBy(itemsAmong(changes), (item) => this.#liveOf(item))) {
      const views = live?.applyMoves(items.map((change) => this.hook.moveOf(change)));
      for (const view of views ?? []) touched.set(view, live!);
    }
    for (const [live, newest] of this.#newestIn(changes)) {
      live.newest = newest;
      for (const view of live.counts) touched.set(view, live);
    }
    return touched.size > 0 ? (causes) => this.#publish(touched, causes) : undefined;
  }

  #publish(touched: ReadonlyMap<CountView, CountedCollection>, causes: Causes): void {
    for (const view of touched.keys()) this.#memory.update(view);
    this.#memory.enforce();
    for (const [view, collection] of touched) {
      if (view.state === "idle" && !IdleCounts.wants(view)) view.close();
      if (view.state === "closed") continue;
      if (!view.loading && view.tallies.some(({ isShort }) => isShort)) {
        this.#counter.count(view, collection, causes());
      }
      view.publish();
    }
  }

  #stateChanged(collection: CountedCollection, view: CountView): void {
    const { users } = this.#sources.indexes;
    for (const index of view.tallies.flatMap(({ scan }) => scan.storedIndex ?? [])) {
      users[view.isOpen ? "add" : "delete"](index, view);
    }
    this.#memory.update(view);
    collection.noteState(view);
    this.#idle.delete(view);
    if (view.state === "idle") this.#idle.add(view);
    if (collection.counts.size > 0) return;
    const collections = this.#live.get(collection.space)!;
    collections.delete(collection.key);
    if (collections.size === 0) this.#live.delete(collection.space);
  }

  #newestIn(changes: StagedChanges): Map<CountedCollection, number> {
    return newestChanges(changes, (at) => this.#liveOf(at));
  }

  #liveOf(at: Pick<ItemChange, "space" | "collection">): CountedCollection | undefined {
    return this.#live.get(at.space)?.get(at.collection);
  }
}
