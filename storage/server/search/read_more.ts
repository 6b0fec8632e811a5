// One step towards having a search's indexes ready. It reads past the cache.
import type { DID } from "../../../protocol/identity/did.ts";
import { readSome } from "../cache/read_some.ts";
import { BY_ID, indexName } from "../indexes/indexes.ts";
import type { Store } from "../store/store.ts";
import type { HeldIndex } from "./held_index.ts";

/** The most that one step reads, though always one item. */
const STEP_ITEMS = 256;
const STEP_BYTES = 2 ** 16;
/** How many characters a step indexes of what it has just read, and of what earlier ones have left. */
const STEP_LENGTH = 2 ** 16;
const RESUMED_LENGTH = 2 ** 13;

interface Place {
  readonly space: DID;
  readonly collection: string;
}

/** Gives some of a collection's indexes, of which at least one is not ready, the next items they lack. */
export function readMore(store: Store, place: Place, indexes: readonly HeldIndex[]): Promise<void> {
  const busy = indexes.find(({ unfinished }) => unfinished.size > 0);
  if (busy) return Promise.resolve(busy.resume({ left: RESUMED_LENGTH }));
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
  const allowance = { left: STEP_LENGTH };
  for (const [id, value] of items) for (const held of lacking) held.start({ id, value }, allowance);
  for (const held of lacking) held.progress = next === undefined ? "scanned" : { after: next };
}

async function catchUp(
  store: Store,
  { space, collection }: Place,
  indexes: readonly HeldIndex[],
): Promise<void> {
  const { behind } = indexes.find(({ behind }) => behind.size > 0)!;
  const ids = behind.values().take(STEP_ITEMS).toArray();
  const texts = await readSome(
    store,
    ids.map((id) => ({ space, key: collection + id })),
    STEP_BYTES,
  );
  const allowance = { left: STEP_LENGTH };
  texts.forEach((text, i) => {
    const item = { id: ids[i], value: JSON.parse(text) };
    for (const held of indexes) if (held.behind.has(item.id)) held.start(item, allowance);
  });
}
