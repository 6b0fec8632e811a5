import { ABSENT } from "../../../protocol/document/commit.ts";
import { fromErrorData } from "../../../protocol/errors/error_data.ts";
import { StoreError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Space } from "../cache/space.ts";
import type { StagedChanges } from "../commit/commit_hook.ts";
import type { ItemChange } from "../indexes/indexes.ts";
import type { Context } from "../rounds/context.ts";
import { STORE_UNAVAILABLE } from "../rounds/store_failure.ts";
import type { Tasks } from "../rounds/tasks.ts";
import { CollectionIndexes } from "./collection_indexes.ts";
import type { HeldIndex } from "./held_index.ts";
import type { Recipe } from "./memory_index.ts";
import { readMore } from "./read_more.ts";
import { SearchMemory } from "./search_memory.ts";

/**
 * A batch of commits gives indexes this many characters of items, counting an item once for each index. Its
 * other items are read by the next search, in that principal's share.
 */
const MOST_AT_ONCE = 2 ** 16;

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
    const needed = recipes.map(({ name }) => indexes?.held.get(name));
    if (!needed.every((held) => held?.isReady) || nextStep(indexes!, recipes)) return undefined;
    for (const held of needed) this.#memory.used(held!, principal);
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
      for (const held of needed) held.waiters--, this.#memory.used(held, request.principal);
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
    const allowance = { left: MOST_AT_ONCE };
    for (const { space, collection, id, staged, draft } of items) {
      const indexes = this.#spaces.get(space)?.get(collection);
      if (!indexes) continue;
      if (staged.version === ABSENT) indexes.delete(id);
      else indexes.set({ id, value: draft.peek([]) }, allowance);
      changed.add(indexes);
    }
    for (const indexes of changed) this.#changed(indexes);
  }

  #hold({ space, collection, principal }: SearchRequest, recipe: Recipe): HeldIndex {
    const collections = this.#spaces.get(space) ?? new Map<string, CollectionIndexes>();
    const held = (collections.get(collection) ?? indexesIn(collections, collection)).hold(recipe);
    this.#spaces.set(space, collections);
    this.#memory.used(held, principal);
    return held;
  }

  #changed(indexes: CollectionIndexes): void {
    this.#memory.enforce(indexes);
    for (const held of indexes.held.values()) {
      if (held.index.needsSweep && !held.isSweeping) this.#sweep(held);
    }
  }

  /** Sweeps an index in short tasks, in the share of one of its users. */
  async #sweep(held: HeldIndex): Promise<void> {
    held.isSweeping = true;
    const [steps, [principal]] = [held.index.sweep!(), held.users.keys()];
    const step = () => Promise.resolve(!held.isDropped && !steps.next().done);
    try {
      while (await this.#tasks.add(step, principal));
    } catch (error) {
      // A task that needs no store gets this error only when the server is stopping.
      if (error instanceof StoreError) return;
      throw error;
    }
    held.isSweeping = false;
    this.#changed(held.home);
  }

  /** Does the next step of a build. Returns whether there was one. */
  async #step(request: SearchRequest, needed: readonly HeldIndex[]): Promise<boolean> {
    const { space } = request;
    const { cache, store } = this.#context;
    if (cache.find(space.did) !== space || space.isPurging) throw fromErrorData(STORE_UNAVAILABLE);
    const dropped = needed.filter((held) => held.isDropped);
    for (const { failure } of dropped) if (failure) throw failure;
    if (dropped.length > 0) return false;
    const [{ home }] = needed;
    const step = needed.every(({ isReady }) => isReady)
      ? nextStep(home, request.recipes)
      : () => readMore(store, { space: space.did, collection: request.collection }, needed);
    if (!step) return false;
    await step();
    this.#changed(home);
    return true;
  }
}

/** What a search still needs done in its indexes, which all exist. */
function nextStep(home: CollectionIndexes, recipes: readonly Recipe[]): (() => void) | undefined {
  return recipes.values().map((recipe) => recipe.nextStep?.(home.get(recipe))).find(Boolean);
}

/** Adds a collection's empty set of indexes. It is a function of its own so as to keep no space alive. */
function indexesIn(collections: Map<string, CollectionIndexes>, key: string): CollectionIndexes {
  const indexes = new CollectionIndexes(() => collections.delete(key));
  collections.set(key, indexes);
  return indexes;
}
