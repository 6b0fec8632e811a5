import type { Subject } from "../../../protocol/query/field.ts";
import { isUndecided } from "../../../protocol/query/index_field.ts";
import type { KeyRange } from "../../../protocol/query/key_range.ts";
import type { Space } from "../cache/space.ts";
import type { IndexKeeper } from "../indexes/index_keeper.ts";
import { catalogKey, indexName, type IndexRequest } from "../indexes/indexes.ts";
import { PartialIndex } from "../indexes/partial_index.ts";
import { mergeScans } from "../queries/slices.ts";
import type { Context } from "../rounds/context.ts";
import type { Asking, Entries, KeySource } from "./key_source.ts";
import type { Run } from "./merged_keys.ts";

/** The most ranges of indexes that one step scans. */
const STEP_RANGES = 128;

/** Finds keys in each space's stored index, with one scan of the store for many spaces. */
export class StoredKeys implements KeySource {
  readonly width: number;
  readonly #context: Context;
  readonly #indexes: IndexKeeper;
  readonly #asking: Asking;
  /** The first space's. It counts the excluded items of all, so that all get partial indexes or none does. */
  #partial: PartialIndex | undefined;

  constructor(context: Context, indexes: IndexKeeper, asking: Asking) {
    this.width = Math.ceil(STEP_RANGES / Math.max(1, asking.plan.prefixes.length));
    this.#context = context;
    this.#indexes = indexes;
    this.#asking = asking;
  }

  async next(runs: readonly Run[], wanted: number): Promise<(Entries | undefined)[]> {
    const { cache, store } = this.#context;
    const { collection, plan: { prefixes, unindexed } } = this.#asking;
    const catalogs = runs.map(({ space }) => cache.document(space, catalogKey(collection)));
    await cache.loadHeads(catalogs, true);
    await cache.loadBodies(catalogs);
    const ready = new Map<Run, { name: string; isPartial: boolean }>();
    for (const run of runs) {
      const [whole, partial] = this.#requestsOf(run.space);
      const isPartial = !!partial && await this.#indexes.use(partial);
      if (isPartial || (!this.#partial?.isNeeded && await this.#indexes.use(whole))) {
        ready.set(run, { name: (isPartial ? partial : whole).name, isPartial });
      }
    }
    const limit = Math.ceil(wanted / Math.max(1, prefixes.length / 4));
    const ranges = [...ready.keys()].flatMap(({ horizon, plan }) =>
      prefixes.map((prefix): KeyRange => [prefix + horizon, prefix + plan.range[1]])
    );
    const index = [...ready.values()].flatMap(({ name }) => prefixes.map(() => name));
    const all = ranges.length === 0 ? [] : await store.scanIndex({ index, ranges, limit });
    return runs.map((run) => {
      const used = ready.get(run);
      if (!used) return undefined;
      const scans = all.splice(0, prefixes.length);
      const isDecided = unindexed.every(({ excluded }) => used.isPartial && excluded) &&
        !prefixes.some((prefix, i) => isUndecided(prefix) && scans[i].length > 0);
      return { ...mergeScans(scans, { prefixes, limit, end: run.plan.range[1] }), isDecided };
    });
  }

  loaded(items: readonly Subject[]): void {
    if (!this.#partial?.isNeeded) this.#partial?.scanned(items);
  }

  async build(space: Space): Promise<void> {
    const [indexes, { view }] = [this.#indexes, this.#asking];
    const [whole, partial] = this.#requestsOf(space);
    const request = this.#partial?.isNeeded ? partial! : whole;
    indexes.users.add(request.name, view);
    await indexes.build(request, view.principal)
      .finally(() => indexes.users.delete(request.name, view));
  }

  #requestsOf(space: Space): [whole: IndexRequest, partial?: IndexRequest] {
    const { collection, plan } = this.#asking;
    const fields = [...plan.equal, ...plan.order];
    const whole = { space, collection, fields, name: indexName(space.did, collection, fields) };
    const partial = PartialIndex.of(plan, whole);
    this.#partial ??= partial;
    return [whole, partial?.request];
  }
}
