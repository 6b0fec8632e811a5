// Where the keys of many spaces come from: indexes in the store, or the indexes in memory that searches use.
import type { DID } from "../../../protocol/identity/did.ts";
import { isUndecided } from "../../../protocol/query/index_field.ts";
import type { KeyRange } from "../../../protocol/query/key_range.ts";
import type { Plan } from "../../../protocol/query/plan.ts";
import type { Space } from "../cache/space.ts";
import type { IndexKeeper } from "../indexes/index_keeper.ts";
import { catalogKey, indexName, type IndexRequest } from "../indexes/indexes.ts";
import type { Context } from "../rounds/context.ts";
import type { SearchIndexes } from "../search/search_indexes.ts";
import { SearchPlan } from "../search/search_plan.ts";
import type { View } from "../views/view.ts";
import type { Run } from "./merged_keys.ts";

/** The entries that follow a run's horizon. */
export interface Entries {
  /** In order. */
  readonly found: readonly { readonly item: string; readonly key: string }[];
  /** The key below which none is missing. */
  readonly known: string;
  /** Whether each is sure to be in the query's result. */
  readonly isDecided: boolean;
}

export interface KeySource {
  /** The most runs to ask about at once. */
  readonly width: number;
  /** About `wanted` entries of each run, or nothing for one whose index is not ready. */
  next(runs: readonly Run[], wanted: number): Promise<(Entries | undefined)[]>;
  /** Resolves when it is worth calling `next` for that space again. */
  build(space: Space): Promise<void>;
}

/** One query, and who asks it. */
export interface Asking {
  readonly view: View & { readonly principal: DID; readonly isOpen: boolean };
  readonly collection: string;
  readonly plan: Plan;
}

/** The most ranges of stored indexes that one step scans, and the most collections that it searches. */
const STEP_RANGES = 128;
const STEP_SEARCHES = 16;

export function storedKeys(
  { cache, store }: Context,
  indexes: IndexKeeper,
  { view, collection, plan: { equal, order, prefixes, unindexed } }: Asking,
): KeySource {
  const fields = [...equal, ...order];
  const requestOf = (space: Space): IndexRequest => {
    return { space, collection, fields, name: indexName(space.did, collection, fields) };
  };
  const merged = (scans: readonly Entries["found"][], limit: number, end: string): Entries => {
    const keyed = scans.map((scan, i) =>
      scan.map(({ item, key }) => ({ item, key: key.slice(prefixes[i].length) }))
    );
    // A scan that met its limit says nothing of what follows its last entry.
    const known = keyed.filter(({ length }) => length === limit)
      .map((scan) => `${scan.at(-1)!.key}!`).sort()[0] ?? end;
    return {
      found: keyed.flat().filter(({ key }) => key < known).sort((a, b) => a.key < b.key ? -1 : 1),
      known,
      isDecided: unindexed.length === 0 &&
        !prefixes.some((prefix, i) => isUndecided(prefix) && scans[i].length > 0),
    };
  };
  return {
    width: Math.ceil(STEP_RANGES / Math.max(1, prefixes.length)),
    async next(runs, wanted) {
      const catalogs = runs.map(({ space }) => cache.document(space, catalogKey(collection)));
      await cache.loadHeads(catalogs, true);
      await cache.loadBodies(catalogs);
      const ready = new Map<Run, string>();
      for (const run of runs) {
        const request = requestOf(run.space);
        if (await indexes.use(request)) ready.set(run, request.name);
      }
      const limit = Math.ceil(wanted / Math.max(1, prefixes.length / 4));
      const scans = ready.size === 0 ? [] : await store.scanIndex({
        index: [...ready.values()].flatMap((name) => prefixes.map(() => name)),
        ranges: [...ready.keys()].flatMap(({ horizon, plan }) =>
          prefixes.map((prefix): KeyRange => [prefix + horizon, prefix + plan.range[1]])
        ),
        limit,
      });
      return runs.map((run) =>
        ready.has(run)
          ? merged(scans.splice(0, prefixes.length), limit, run.plan.range[1])
          : undefined
      );
    },
    async build(space) {
      const request = requestOf(space);
      indexes.users.add(request.name, view);
      await indexes.build(request, view.principal)
        .finally(() => indexes.users.delete(request.name, view));
    },
  };
}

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
