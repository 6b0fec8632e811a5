// Where a window gets its next items: from an index in the store, or from a search's indexes in memory.
import type { IndexKeeper } from "../indexes/index_keeper.ts";
import { SLICE_BYTES, SLICE_ITEMS } from "../indexes/indexes.ts";
import type { SearchIndexes, SearchRequest } from "../search/search_indexes.ts";
import type { QueryView } from "./query_view.ts";
import type { Slice, SliceReader } from "./slices.ts";

export interface SliceSource {
  /** The items that follow the horizon of a view's window, or nothing if an index is not ready. */
  next(view: QueryView): Promise<Slice | undefined>;
  /** Resolves when it is worth calling `next` again. */
  build(view: QueryView): Promise<void>;
}

/**
 * Until its indexes are ready, a search reads a stored index of its order, if there is one. It goes on
 * for as long as one item in `SCANNED_PER_MATCH` matches, up to `MOST_SCANS` slices.
 */
const SCANNED_PER_MATCH = 32;
const MOST_SCANS = 32;

const lacking = ({ window }: QueryView): number => window.plan.limit + 1 - window.rows.length;

export function storedIndexes(indexes: IndexKeeper, slices: SliceReader): SliceSource {
  return {
    async next(view) {
      const { collection, partial, window, window: { plan } } = view;
      const isPartial = !!partial && await indexes.use(partial.request);
      if (!isPartial && (partial?.isNeeded || !await indexes.use(view.index))) {
        return await slices.whole(collection);
      }
      const isDecided = plan.unindexed.every(({ excluded }) => isPartial && excluded);
      const slice = await slices.next(collection, {
        index: (isPartial ? partial.request : view.index).name,
        prefixes: plan.prefixes,
        range: [window.covered[1], plan.range[1]],
        wanted: isDecided ? lacking(view) : Infinity,
      });
      if (!isPartial) partial?.scanned(slice.candidates);
      return slice;
    },
    build: ({ index, partial, principal }) =>
      indexes.build(partial?.isNeeded ? partial.request : index, principal),
  };
}

export function searchIndexes(
  searches: SearchIndexes,
  stored: IndexKeeper,
  slices: SliceReader,
): SliceSource {
  const scans = new WeakMap<QueryView, { slices: number; items: number }>();
  const scan = async (view: QueryView): Promise<Slice | undefined> => {
    const { collection, index, window: { plan, rows, covered } } = view;
    const done = scans.get(view) ?? { slices: 0, items: 0 };
    if (done.slices === MOST_SCANS || done.items > SCANNED_PER_MATCH * rows.length) {
      return undefined;
    }
    if (!await stored.use(index)) return undefined;
    const slice = await slices.next(collection, {
      index: index.name,
      prefixes: plan.prefixes,
      range: [covered[1], plan.range[1]],
      wanted: Infinity,
    });
    // The text of a longer item is left to the indexes, which go through it in steps.
    const isTooLong = slice.candidates.some(({ item }) => item.size > SLICE_BYTES);
    scans.set(view, {
      slices: isTooLong ? MOST_SCANS : done.slices + 1,
      items: done.items + slice.candidates.length,
    });
    return isTooLong ? undefined : slice;
  };
  const requestOf = (
    { collection: { space, key }, principal, search }: QueryView,
  ): SearchRequest => ({ space, collection: key, principal, recipes: search!.recipes });
  return {
    async next(view) {
      const indexes = searches.use(requestOf(view));
      if (!indexes) return await slices.whole(view.collection, SLICE_BYTES) ?? await scan(view);
      const { collection, search, window: { covered: [, from], plan: { range: [, to] } } } = view;
      const wanted = Math.min(search!.isDecided ? lacking(view) : Infinity, SLICE_ITEMS);
      // The entry after the last that is wanted says how far the slice reaches.
      const found = search!.find(indexes, [from, to], wanted + 1);
      return { ...await slices.of(collection, { found, known: to }, wanted), met: search!.met };
    },
    build: (view) => searches.build(requestOf(view), () => view.isOpen),
  };
}
