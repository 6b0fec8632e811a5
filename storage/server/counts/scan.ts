import type { DID } from "../../../protocol/identity/did.ts";
import type { Subject } from "../../../protocol/query/field.ts";
import { readSome } from "../cache/read_some.ts";
import type { IndexKeeper } from "../indexes/index_keeper.ts";
import { SLICE_BYTES, SLICE_ITEMS } from "../indexes/indexes.ts";
import type { LiveCollection } from "../queries/live_collection.ts";
import type { SearchIndexes } from "../search/search_indexes.ts";
import type { Store } from "../store/store.ts";

/** An item, and how many items it stands for: itself and others that count exactly as it does. */
export type Sample = readonly [item: Subject, times: number];

/** An item's id, and its key in an index. */
export type Entry = { readonly key: string; readonly item: string };

/** What scans read from. */
export interface Sources {
  readonly store: Store;
  readonly indexes: IndexKeeper;
  readonly searches: SearchIndexes;
}

/** One pass over the items that may be in a count, in slices between which the items can change. */
export interface Scan {
  /** The name of the index in the store that it reads, if it reads one. */
  readonly storedIndex?: string;
  readonly isDone: boolean;
  /** Whether the pass has been by the place of an item that meets the count's conditions. */
  hasPassed(item: Subject): boolean;
  /** Reads one slice, or nothing if an index is not ready. Call it from a task of `principal`. */
  next(principal: DID): Promise<readonly Sample[] | undefined>;
  /** Resolves when it is worth calling `next` again. */
  build(principal: DID, isWanted: () => boolean): Promise<void>;
}

/** The items of the first entries, read past the cache: as many as fit a slice, and at least one. */
export async function loadSome(
  store: Store,
  { space, key }: LiveCollection,
  entries: readonly Entry[],
): Promise<Subject[]> {
  if (entries.length === 0) return [];
  const documents = entries.slice(0, SLICE_ITEMS)
    .map(({ item }) => ({ space: space.did, key: key + item }));
  const texts = await readSome(store, documents, SLICE_BYTES);
  return texts.map((text, i) => ({ id: entries[i].item, value: JSON.parse(text) }));
}
