import { ABSENT } from "../../../protocol/document/commit.ts";
import { fromErrorData } from "../../../protocol/errors/error_data.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Space } from "../cache/space.ts";
import type { StagedChanges } from "../commit/commit_hook.ts";
import type { ItemChange } from "../indexes/indexes.ts";
import type { Context } from "../rounds/context.ts";
import { STORE_UNAVAILABLE } from "../rounds/store_failure.ts";
import type { Tasks } from "../rounds/tasks.ts";
import { CollectionIndexes, type HeldIndex, isReady, type Recipe } from "./collection_indexes.ts";
import { readMore } from "./read_more.ts";
import { SearchMemory } from "./search_memory.ts";

/**
 * A batch of commits gives indexes this many bytes of items, counting an item once for each index. Its
 * other items are read by the next search, in that principal's share.
 */
const MOST_AT_ONCE = 2 ** 18;

/** Who needs which indexes of a collection. */
export interface SearchRequest {
  readonly space: Space;
  readonly collection: string;
  readonly principal: DID;
  readonly recipes: readonly Recipe[];
}

/**
 * Builds the indexes that searches ask for, and keeps them current. They are in memory only, and belong
 * to the cache's copy of their space, which hears of every commit for as long as it is in use.
 */
export class SearchIndexes {
  readonly #context: Context;
  readonly #tasks: Tasks;
  readonly #memory: SearchMemory;
  readonly #spaces = new WeakMap<Space, Map<string, CollectionIndexes>>();

  constructor(context: Context, tasks: Tasks) {
    const { clock, settings: { limits, heapShare } } = this.#context = context;
    this.#tasks = tasks;
    this.#memory = new SearchMemory(clock, Math.min(limits.searchMemory, heapShare));
  }

  /** The collection's indexes, if those that are needed are ready. That counts as a use. */
  use({ space, collection, principal, recipes }: SearchRequest): CollectionIndexes | undefined {
    const indexes = this.#spaces.get(space)?.get(collection);
    // An earlier search may have merged some lists.
    if (indexes) this.#memory.enforce(indexes);
    const needed = recipes.map(({ name }) => indexes?.held.get(name));
    if (!needed.every((held) => held && isReady(held))) return undefined;
    const used = this.#context.clock.now();
    for (const held of needed) Object.assign(held!, { principal, used });
    return indexes;
  }

  /**
   * Reads the collection in short tasks, until the indexes are ready, unwanted or erased. A build that is
   * left unfinished goes on from there for the next query, as when a person types another letter.
   */
  async build(request: SearchRequest, isWanted: () => boolean): Promise<void> {
    if (!isWanted()) return;
    const needed = [...new Set(request.recipes.map((recipe) => this.#hold(request, recipe)))];
    const step = async () => isWanted() && await this.#step(request, needed);
    for (const held of needed) held.waiters++;
    try {
      this.#memory.enforce(needed[0].home);
      while (await this.#tasks.add(step, request.principal));
    } finally {
      for (const held of needed) held.waiters--, held.used = this.#context.clock.now();
    }
  }

  /** Takes in a durable batch of commits, whose changes to items are `items`. */
  committed({ erased }: StagedChanges, items: readonly ItemChange[]): void {
    for (const { space } of erased) {
      for (const { held } of this.#spaces.get(space)?.values() ?? []) {
        for (const one of held.values()) this.#memory.drop(one);
      }
    }
    const changed = new Set<CollectionIndexes>();
    let allowed = MOST_AT_ONCE;
    for (const { space, collection, id, staged, draft } of items) {
      const indexes = this.#spaces.get(space)?.get(collection);
      if (!indexes) continue;
      const cost = staged.size * indexes.held.size;
      if (staged.version === ABSENT) indexes.delete(id);
      else if (cost > allowed) indexes.postpone(id);
      else {
        allowed -= cost;
        indexes.set({ id, value: draft.peek([]) });
      }
      changed.add(indexes);
    }
    for (const indexes of changed) this.#memory.enforce(indexes);
  }

  #hold({ space, collection, principal }: SearchRequest, { name, make }: Recipe): HeldIndex {
    const collections = this.#spaces.get(space) ?? new Map<string, CollectionIndexes>();
    const home = collections.get(collection) ?? indexesIn(collections, collection);
    this.#spaces.set(space, collections);
    const used = this.#context.clock.now();
    const held = home.held.get(name) ??
      {
        name,
        index: make(),
        home,
        progress: {},
        behind: new Set<string>(),
        waiters: 0,
        principal,
        used,
      };
    home.held.set(name, held);
    return held;
  }

  /** Does the next step of a build. Returns whether there was one. */
  async #step(request: SearchRequest, needed: readonly HeldIndex[]): Promise<boolean> {
    const { space } = request;
    const { cache, store } = this.#context;
    if (cache.find(space.did) !== space || space.isPurging) throw fromErrorData(STORE_UNAVAILABLE);
    const dropped = needed.filter((held) => held.home.held.get(held.name) !== held);
    for (const { failure } of dropped) if (failure) throw failure;
    if (dropped.length > 0 || needed.every(isReady)) return false;
    await readMore(store, { space: space.did, collection: request.collection }, needed);
    this.#memory.enforce(needed[0].home);
    return true;
  }
}

/** Adds a collection's empty set of indexes. It is a function of its own so as to keep no space alive. */
function indexesIn(collections: Map<string, CollectionIndexes>, key: string): CollectionIndexes {
  const indexes = new CollectionIndexes(() => collections.delete(key));
  collections.set(key, indexes);
  return indexes;
}
