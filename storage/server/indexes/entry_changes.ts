// What a batch of commits does to indexes. A store finds an entry only by its key, so the keys that a
// document had are noted before the batch changes it.
import { ABSENT } from "../../../protocol/document/commit.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { keyOfItem, type SortField } from "../../../protocol/query/sort_key.ts";
import type { Document, Space } from "../cache/space.ts";
import type { StagedDocument } from "../commit/staged_document.ts";
import type { EntryChange, IndexEntry } from "../store/store.ts";
import { BY_LAST_USE, lastUseKey, type Ledger } from "./index_ledger.ts";
import { BY_ID, type Catalog, catalogKey, indexName, type ItemChange } from "./indexes.ts";

/** A document's keys before its batch: an item's in its catalog's order, or a ledger's one. */
const formerKeys = new WeakMap<StagedDocument, readonly (string | undefined)[]>();

/** The name of each collection's index by id, by the document of its catalog. */
const byIdNames = new WeakMap<Document, string>();

const catalogOf = (space: Space, collection: string): Document =>
  space.documents.get(catalogKey(collection))!;

const indexesIn = (catalog: Document) => Object.entries(catalog.draft.peek([]) as Catalog ?? {});

/** Whether a change to an item may need its former value. */
export function mayHaveIndexes(space: Space, collection: string): boolean {
  return space.documents.get(catalogKey(collection))?.version !== ABSENT;
}

/** Call it before each change to an item, with its catalog loaded, and itself if it `mayHaveIndexes`. */
export function noteItem(staged: StagedDocument, item: { collection: string; id: string }): void {
  const { container: space, version } = staged.document;
  if (version === ABSENT || formerKeys.has(staged)) return;
  const indexes = indexesIn(catalogOf(space, item.collection));
  if (indexes.length === 0) return;
  const value = staged.draft.peek([]);
  formerKeys.set(staged, indexes.map(([, { fields }]) => keyOfItem(fields, item.id, value)));
}

/** Call it before the change to a ledger. */
export function noteLedger(staged: StagedDocument): void {
  formerKeys.set(staged, [lastUseKey(staged.document.space, staged.draft.peek([]) as Ledger)]);
}

function move(entries: EntryChange[], index: string, item: string, from?: string, to?: string) {
  if (from === to) return;
  if (from !== undefined) entries.push({ index, key: from, item: null });
  if (to !== undefined) entries.push({ index, key: to, item });
}

/** Moves a space in `BY_LAST_USE`, for its ledger's change. */
export function ledgerEntries(staged: StagedDocument): EntryChange[] {
  const entries: EntryChange[] = [];
  const { space } = staged.document;
  const key = lastUseKey(space, staged.draft.peek([]) as Ledger);
  move(entries, BY_LAST_USE, space, formerKeys.get(staged)?.[0], key);
  return entries;
}

/**
 * The entries that keep the indexes in step, each index's together. `added` hears of each entry that is
 * put in an index which a query has asked for.
 */
export function itemEntries(
  changes: readonly ItemChange[],
  added: (change: ItemChange, entry: IndexEntry) => void,
): EntryChange[] {
  const entries: EntryChange[] = [];
  const byCatalog = Map.groupBy(changes, ({ space, collection }) => catalogOf(space, collection));
  for (const [catalog, items] of byCatalog) {
    let byId = byIdNames.get(catalog);
    if (!byId) byIdNames.set(catalog, byId = indexName(catalog.space, items[0].collection, BY_ID));
    for (const { id, staged } of items) {
      const exists = staged.version !== ABSENT;
      if (exists === (staged.document.version !== ABSENT)) continue;
      entries.push({ index: byId, key: keyOfItem(BY_ID, id, null), item: exists ? id : null });
    }
    indexesIn(catalog).forEach(([index, { fields }], i) => {
      for (const change of items) {
        const { id, staged, draft } = change;
        const [from, key] = [formerKeys.get(staged)?.[i], keyIfAny(fields, id, draft.peek([]))];
        move(entries, index, id, from, key);
        if (key !== undefined && key !== from) added(change, { index, key, item: id });
      }
    });
  }
  return entries;
}

function keyIfAny(fields: readonly SortField[], id: string, value?: Json): string | undefined {
  return value === undefined ? undefined : keyOfItem(fields, id, value);
}
