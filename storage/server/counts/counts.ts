import { CountPlan } from "../../../protocol/count/count_plan.ts";
import { ABSENT, type Commit, type Version } from "../../../protocol/document/commit.ts";
import { instanceKey } from "../../../protocol/document/instance_key.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { itemOf } from "../../../protocol/query/items.ts";
import type { Space } from "../cache/space.ts";
import type { CommitHook, StagedChanges } from "../commit/commit_hook.ts";
import type { StagedDocument } from "../commit/staged_document.ts";
import { type ItemChange, itemsAmong } from "../indexes/indexes.ts";
import { Candidate, Item, ItemPool } from "../queries/item.ts";
import { collectionKeyOf } from "../queries/queries.ts";
import type { Context } from "../rounds/context.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { Session } from "../sessions/session.ts";
import { newestChanges } from "../versions/census.ts";
import type { View } from "../views/view.ts";
import type { ViewMemory } from "../views/view_memory.ts";
import type { Causes, TellWatchers, ViewSource } from "../views/views.ts";
import { CountView } from "./count_view.ts";
import { CountedCollection, type Move } from "./counted_collection.ts";
import { Counter } from "./counter.ts";
import type { Sources } from "./scan.ts";

const storedIndexesOf = ({ tallies }: CountView): string[] =>
  tallies.flatMap(({ scan }) => scan.storedIndex ?? []);

/** Opens counts, and keeps them current by the former and new values of the items that commits change. */
export class Counts implements ViewSource {
  readonly #memory: ViewMemory;
  readonly #maxBytes: number;
  readonly #sources: Sources;
  readonly #counter: Counter;
  readonly #live = new WeakMap<Space, Map<string, CountedCollection>>();
  /** Each counted item as it was before its batch. No count opens while a batch is under way. */
  readonly #former = new WeakMap<StagedDocument, Item | undefined>();

  constructor(context: Context, tasks: Tasks, sources: Sources) {
    this.#memory = context.views.memory;
    this.#maxBytes = context.settings.limits.queryBytes;
    this.#sources = sources;
    this.#counter = new Counter(context, tasks);
  }

  /** Notes the former values. */
  readonly hook: CommitHook = {
    needs: (commit, session, load) => {
      for (const key of this.#countedKeys(commit, session)) load.content(key);
    },
    check: (commit, session, attempt) => {
      for (const key of this.#countedKeys(commit, session)) {
        const staged = attempt.document(key);
        if (this.#former.has(staged)) continue;
        // Freezing the value makes the patch copy what it changes.
        const value = staged.version === ABSENT ? undefined : staged.draft.value;
        this.#former.set(
          staged,
          value === undefined ? value : new Item(itemOf(key)!.id, staged, value),
        );
      }
    },
  };

  audienceOf(session: Session, [name]: readonly Json[]): string {
    return collectionKeyOf(session, name);
  }

  open(session: Session, parameters: readonly Json[]): View {
    const [space, key] = [session.openIn!, this.audienceOf(session, parameters)];
    const collections = this.#live.get(space) ?? new Map<string, CountedCollection>();
    const collection = collections.get(key) ??
      new CountedCollection(space, key, new ItemPool(this.#memory.total));
    const view = new CountView(collection, CountPlan.from(parameters[1]), session.actor.principal, {
      sources: this.#sources,
      maxBytes: this.#maxBytes,
      watcherLeft: (view) => this.#memory.update(view),
      closed: (view) => this.#closed(collection, view),
    });
    this.#live.set(space, collections.set(key, collection));
    collection.counts.add(view);
    for (const name of storedIndexesOf(view)) this.#sources.indexes.users.add(name, view);
    this.#memory.update(view);
    this.#counter.count(view);
    return view;
  }

  holds(view: View, version: Version | null, staged: () => StagedChanges): boolean {
    if (view.loading || view.version !== version) return false;
    const { collection, tallies } = view as CountView;
    const changes = staged();
    return !newestChanges(changes, (at) => this.#liveOf(at)).has(collection as CountedCollection) &&
      itemsAmong(changes).every((change) =>
        this.#liveOf(change) !== collection ||
        !tallies.some((tally) => tally.isMovedBy(...this.#moveOf(change, false)))
      );
  }

  committed(changes: StagedChanges): TellWatchers | undefined {
    if (!changes.documents.some(({ space }) => this.#live.has(space))) return undefined;
    const touched = new Set<CountView>();
    for (const [live, items] of Map.groupBy(itemsAmong(changes), (item) => this.#liveOf(item))) {
      const views = live?.applyMoves(items.map((change) => this.#moveOf(change, true)));
      for (const view of views ?? []) touched.add(view);
    }
    for (const [live, newest] of newestChanges(changes, (at) => this.#liveOf(at))) {
      live.newest = newest;
      for (const view of live.counts) touched.add(view);
    }
    return touched.size > 0 ? (causes) => this.#publish(touched, causes) : undefined;
  }

  #publish(touched: ReadonlySet<CountView>, causes: Causes): void {
    for (const view of touched) this.#memory.update(view);
    this.#memory.enforce();
    for (const view of touched) {
      if (!view.isOpen) continue;
      if (!view.loading && view.tallies.some(({ isShort }) => isShort)) {
        this.#counter.count(view, causes());
      }
      view.publish();
    }
  }

  /** A tally may keep the new value of a `durable` change, so that is frozen. */
  #moveOf({ id, staged, draft }: ItemChange, durable: boolean): Move {
    const former = this.#former.get(staged);
    const value = staged.version === ABSENT ? undefined : durable ? draft.value : draft.peek([]);
    const now = value === undefined ? value : new Item(id, staged, value);
    return [former && new Candidate(former), now && new Candidate(now)];
  }

  /** The store's keys of a commit's items whose collections have counts. */
  #countedKeys({ writes }: Commit, { actor, openIn }: Session): string[] {
    const collections = this.#live.get(openIn!);
    if (!collections) return [];
    return writes.map(([name]) => instanceKey(name, actor))
      .filter((key) => collections.has(itemOf(key)?.collection ?? ""));
  }

  #closed(collection: CountedCollection, view: CountView): void {
    for (const name of storedIndexesOf(view)) this.#sources.indexes.users.delete(name, view);
    this.#memory.update(view);
    collection.noteTallies(view);
    collection.counts.delete(view);
    if (collection.counts.size > 0) return;
    const collections = this.#live.get(collection.space)!;
    collections.delete(collection.key);
    if (collections.size === 0) this.#live.delete(collection.space);
  }

  #liveOf(at: Pick<ItemChange, "space" | "collection">): CountedCollection | undefined {
    return this.#live.get(at.space)?.get(at.collection);
  }
}
