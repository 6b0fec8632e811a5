// What a collection's indexes are called, and which changes are to items.
import { createHash } from "node:crypto";
import type { DID } from "../../../protocol/identity/did.ts";
import { ID_FIELD, type SortField } from "../../../protocol/query/field.ts";
import type { Space } from "../cache/space.ts";
import { itemOf } from "../../../protocol/query/items.ts";
import type { ChangedDocument, StagedChanges } from "../commit/commit_hook.ts";
import { indexesOf } from "../store/index_prefix.ts";
import type { CatalogField } from "./item_keys.ts";

/** The indexes that queries have asked of a collection, by name. One that is being built is kept current too. */
export type Catalog = Readonly<
  Record<string, { readonly fields: readonly CatalogField[]; readonly ready: boolean }>
>;

/** An index that a query needs. */
export interface IndexRequest {
  readonly space: Space;
  readonly collection: string;
  readonly name: string;
  readonly fields: readonly CatalogField[];
}

/** The most that one task reads of a collection, though always one item. */
export const SLICE_ITEMS = 128;
export const SLICE_BYTES = 2 ** 18;

/** Every collection has this index from its first item on. */
export const BY_ID: readonly SortField[] = [[ID_FIELD, false]];

/** The key of the document, which no client can name, that holds a collection's catalog. */
export function catalogKey(collection: string): string {
  return `!indexes ${collection}`;
}

const digest = (text: string, length: number): string =>
  createHash("sha256").update(text).digest("base64url").slice(0, length);

export function indexName(space: DID, collection: string, fields: readonly CatalogField[]): string {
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
    if (item) items.push(Object.assign(item, document));
  }
  return items;
}
