// What a batch of commits does to indexes. A store finds an entry only by its key, so the keys that a
// document had are noted before the batch changes it.
import { ABSENT } from "../../../protocol/document/commit.ts";
import { keyOfItem } from "../../../protocol/query/field.ts";
import type { Document, Space } from "../cache/space.ts";
import type { StagedDocument } from "../commit/staged_document.ts";
import type { EntryChange, IndexEntry } from "../store/store.ts";
import { BY_LAST_USE, lastUseKey, type Ledger } from "./index_ledger.ts";
import { BY_ID, type Catalog, catalogKey, indexName, type ItemChange } from "./indexes.ts";
import { keysOfItem } from "./item_keys.ts";

/** A document's keys before its batch: an item's for each index of its catalog, or a ledger's. */
const formerKeys = new WeakMap<StagedDocument, readonly (readonly string[])[]>();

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
  const former = { id: item.id, value: staged.draft.peek([]) };
  formerKeys.set(staged, indexes.map(([, { fields }]) => keysOfItem(fields, former)));
}

/** Call it before the change to a ledger. */
export function noteLedger(staged: StagedDocument): void {
  formerKeys.set(staged, [ledgerKeys(staged)]);
}

function ledgerKeys({ document, draft }: StagedDocument): string[] {
  const key = lastUseKey(document.space, draft.peek([]) as Ledger);
  return key === undefined ? [] : [key];
}

/** The changes that take an item from one set of keys to another. A key that is in both costs nothing. */
function moves(
  index: string,
  item: string,
  from: readonly string[] | undefined,
  to: readonly string[],
): EntryChange[] {
  const gone = new Set(from);
  const added = to.filter((key) => !gone.delete(key)).map((key) => ({ index, key, item }));
  return [...Array.from(gone, (key) => ({ index, key, item: null })), ...added];
}

/** Moves a space in `BY_LAST_USE`, for its ledger's change. */
export function ledgerEntries(staged: StagedDocument): EntryChange[] {
  return moves(BY_LAST_USE, staged.document.space, formerKeys.get(staged)?.[0], ledgerKeys(staged));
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
        const keys = keysOfItem(fields, { id, value: draft.peek([]) });
        for (const entry of moves(index, id, formerKeys.get(staged)?.[i], keys)) {
          entries.push(entry);
          if (entry.item !== null) added(change, entry as IndexEntry);
        }
      }
    });
  }
  return entries;
}
