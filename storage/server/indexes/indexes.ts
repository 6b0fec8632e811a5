// What a collection's indexes are called, and what a change to an item does to them.
import { createHash } from "node:crypto";
import { ABSENT } from "../../../protocol/document/commit.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { ID_FIELD, keyOfItem, type SortField } from "../../../protocol/query/sort_key.ts";
import type { Document, Space } from "../cache/space.ts";
import { itemOf } from "../../../protocol/query/items.ts";
import type { ChangedDocument, StagedChanges } from "../commit/commit_hook.ts";
import { indexesOf } from "../store/index_prefix.ts";
import type { IndexEntry } from "../store/store.ts";

/** The indexes that queries have asked of a collection, by name. One that is being built is kept current too. */
export type Catalog = Readonly<
  Record<string, { readonly fields: readonly SortField[]; readonly ready: boolean }>
>;

/** An index that a query needs. */
export interface IndexRequest {
  readonly space: Space;
  readonly collection: string;
  readonly name: string;
  readonly fields: readonly SortField[];
}

/** The most that one task reads of a collection, though always one item. */
export const SLICE_ITEMS = 128;
export const SLICE_BYTES = 2 ** 18;
/** The most index entries that one task writes. Each can land on a page of its own. */
export const WRITTEN_ITEMS = 64;

/** Every collection has this index from its first item on. The others are built from it. */
export const BY_ID: readonly SortField[] = [[ID_FIELD, false]];

/** The key of the document, which no client can name, that holds a collection's catalog. */
export function catalogKey(collection: string): string {
  return `!indexes ${collection}`;
}

const digest = (text: string, length: number): string =>
  createHash("sha256").update(text).digest("base64url").slice(0, length);

export function indexName(space: DID, collection: string, fields: readonly SortField[]): string {
  return indexesOf(space) + digest(JSON.stringify([collection, fields]), 16);
}

/** An item as a batch of commits leaves it. */
export interface ItemChange extends ChangedDocument {
  readonly collection: string;
  readonly id: string;
}

export function itemsAmong({ documents }: StagedChanges): ItemChange[] {
  const items: ItemChange[] = [];
  for (const document of documents) {
    const item = itemOf(document.key);
    if (item) items.push({ ...document, ...item });
  }
  return items;
}

/**
 * The entries that keep the indexes in step. The collections' catalogs must be loaded. `added` hears of
 * each entry that is put in an index which a query has asked for.
 */
export function entriesFor(
  changes: readonly ItemChange[],
  added: (change: ItemChange, entry: IndexEntry) => void,
): IndexEntry<string | null>[] {
  const entries: IndexEntry<string | null>[] = [];
  const indexes = new Map<Document, [string, readonly SortField[]][]>();
  for (const change of changes) {
    const { space, collection, id, staged, draft } = change;
    const catalog = space.documents.get(catalogKey(collection))!;
    if (!indexes.has(catalog)) {
      const asked = Object.entries(catalog.draft.peek([]) as Catalog ?? {});
      indexes.set(catalog, [
        [indexName(space.did, collection, BY_ID), BY_ID],
        ...asked.map(([name, { fields }]): [string, readonly SortField[]] => [name, fields]),
      ]);
    }
    const value = draft.peek([]);
    const stays = value !== undefined && staged.document.version !== ABSENT;
    const { patch } = staged.change!;
    const isTouched = ([field]: SortField) =>
      field !== ID_FIELD && patch.some(([, path]) => path.length === 0 || `${path[0]}` === field);
    for (const [index, fields] of indexes.get(catalog)!) {
      if (stays && !fields.some(isTouched)) continue;
      const key = value === undefined ? null : keyOfItem(fields, id, value);
      entries.push({ index, item: id, key });
      if (key !== null && fields !== BY_ID) added(change, { index, item: id, key });
    }
  }
  return entries;
}
