// One step towards having a search's indexes ready. It reads past the cache.
import type { DID } from "../../../protocol/identity/did.ts";
import { readSome } from "../cache/read_some.ts";
import { BY_ID, indexName } from "../indexes/indexes.ts";
import type { Store } from "../store/store.ts";
import type { HeldIndex } from "./collection_indexes.ts";

/** The most that one step reads, though always one item. */
const STEP_ITEMS = 256;
const STEP_BYTES = 2 ** 16;

interface Place {
  readonly space: DID;
  readonly collection: string;
}

/** Gives some of a collection's indexes, of which at least one is not ready, the next items they lack. */
export function readMore(store: Store, place: Place, indexes: readonly HeldIndex[]): Promise<void> {
  for (const { progress } of indexes) {
    if (progress !== "scanned") return scanMore(store, { ...place, ...progress }, indexes);
  }
  return catchUp(store, place, indexes);
}

async function scanMore(
  store: Store,
  { space, collection, after }: Place & { readonly after?: string },
  indexes: readonly HeldIndex[],
): Promise<void> {
  const index = indexName(space, collection, BY_ID);
  const { items, next } = await store
    .scanItems({ space, collection, index, after, limit: STEP_ITEMS, bytes: STEP_BYTES });
  const lacking = indexes.filter(({ progress }) =>
    progress !== "scanned" && progress.after === after
  );
  for (const [id, value] of items) indexes[0].home.set({ id, value }, lacking);
  for (const held of lacking) held.progress = next === undefined ? "scanned" : { after: next };
}

async function catchUp(
  store: Store,
  { space, collection }: Place,
  indexes: readonly HeldIndex[],
): Promise<void> {
  const { behind, home } = indexes.find(({ behind }) => behind.size > 0)!;
  const ids = behind.values().take(STEP_ITEMS).toArray();
  const texts = await readSome(
    store,
    ids.map((id) => ({ space, key: collection + id })),
    STEP_BYTES,
  );
  texts.forEach((text, i) => {
    const lacking = indexes.filter(({ behind }) => behind.has(ids[i]));
    home.set({ id: ids[i], value: JSON.parse(text) }, lacking);
  });
}
