import { ABSENT } from "../../../protocol/document/commit.ts";
import { fromErrorData } from "../../../protocol/errors/error_data.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Space } from "../cache/space.ts";
import type { StagedChanges } from "../commit/commit_hook.ts";
import { BY_ID, indexName, type ItemChange } from "../indexes/indexes.ts";
import type { Context } from "../rounds/context.ts";
import { STORE_UNAVAILABLE } from "../rounds/store_failure.ts";
import type { Tasks } from "../rounds/tasks.ts";
import { CollectionIndexes, type HeldIndex, type Recipe } from "./collection_indexes.ts";
import { SearchMemory } from "./search_memory.ts";

/** The most that one step of a build reads, though always one item. */
const STEP_ITEMS = 256;
const STEP_BYTES = 2 ** 16;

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

  /** What `read` makes of the collection's indexes, if those that are needed are ready. */
  read<T>(
    { space, collection, principal, recipes }: SearchRequest,
    read: (indexes: CollectionIndexes) => T,
  ): T | undefined {
    const indexes = this.#spaces.get(space)?.get(collection);
    const needed = recipes.map(({ name }) => indexes?.held.get(name));
    if (needed.some((held) => held?.progress !== "ready")) return undefined;
    const used = this.#context.clock.now();
    for (const held of needed) Object.assign(held!, { principal, used });
    const result = read(indexes!);
    // Reading may have merged some lists.
    this.#memory.enforce(indexes!);
    return result;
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
    for (const { space, collection, id, staged, draft } of items) {
      const indexes = this.#spaces.get(space)?.get(collection);
      if (!indexes) continue;
      if (staged.version === ABSENT) indexes.delete(id);
      else indexes.set({ id, value: draft.peek([]) });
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
      { name, index: make(), home, progress: {}, waiters: 0, principal, used };
    home.held.set(name, held);
    return held;
  }

  /** Reads the next items into the indexes that lack them. Returns whether there was such a step. */
  async #step(request: SearchRequest, needed: readonly HeldIndex[]): Promise<boolean> {
    const { space, collection } = request;
    const { cache, store } = this.#context;
    if (cache.find(space.did) !== space || space.isPurging) throw fromErrorData(STORE_UNAVAILABLE);
    const dropped = needed.find((held) => held.home.held.get(held.name) !== held);
    if (dropped?.failure) throw dropped.failure;
    const places = needed.flatMap(({ progress }) => progress === "ready" ? [] : [progress.after]);
    if (dropped || places.length === 0) return false;
    const [after] = places;
    const { items, next } = await store.scanItems({
      space: space.did,
      collection,
      index: indexName(space.did, collection, BY_ID),
      after,
      limit: STEP_ITEMS,
      bytes: STEP_BYTES,
    });
    const { home } = needed[0];
    const lacking = needed.filter(({ progress }) =>
      progress !== "ready" && progress.after === after
    );
    for (const [id, value] of items) home.set({ id, value }, lacking);
    for (const held of lacking) held.progress = next === undefined ? "ready" : { after: next };
    this.#memory.enforce(home);
    return true;
  }
}

/** Adds a collection's empty set of indexes. It is a function of its own so as to keep no space alive. */
function indexesIn(collections: Map<string, CollectionIndexes>, key: string): CollectionIndexes {
  const indexes = new CollectionIndexes(() => collections.delete(key));
  collections.set(key, indexes);
  return indexes;
}
