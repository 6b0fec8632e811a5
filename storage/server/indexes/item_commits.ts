import { ABSENT } from "../../../protocol/document/commit.ts";
import { instanceKey } from "../../../protocol/document/instance_key.ts";
import { overLimit } from "../../../protocol/errors/errors.ts";
import { noSuchItem } from "../../../protocol/query/item_writes.ts";
import { itemOf, MAX_NAME_LENGTH } from "../../../protocol/query/items.ts";
import type { CommitHook } from "../commit/commit_hook.ts";
import type { Context } from "../rounds/context.ts";
import { itemEntries, ledgerEntries, mayHaveIndexes, noteItem } from "./entry_changes.ts";
import type { IndexKeeper } from "./index_keeper.ts";
import { BY_LAST_USE, entryBytes, lastUseKey, type Ledger, LEDGER_KEY } from "./index_ledger.ts";
import { catalogKey, itemsAmong } from "./indexes.ts";

/** Checks the writes to a collection's items, and keeps its indexes in step with them. */
export function itemCommits(context: Context, keeper: IndexKeeper): CommitHook {
  return {
    ...ITEM_CHECKS,
    derive(changes) {
      const entries = itemEntries(
        itemsAmong(changes),
        ({ space, collection }, entry) =>
          keeper.grows(space.did, collection, entry.index, entryBytes(entry)),
      );
      for (const { key, staged } of changes.documents) {
        if (key === LEDGER_KEY) entries.push(...ledgerEntries(staged));
      }
      for (const space of changes.erased.map((it) => it.space.did)) {
        const ledger = context.cache.find(space)?.documents.get(LEDGER_KEY);
        // A descendant's ledger may not be loaded. The sweeper then finds its entry.
        const key = ledger?.loaded ? lastUseKey(space, ledger.draft.peek([]) as Ledger) : undefined;
        if (key !== undefined) entries.push({ index: BY_LAST_USE, key, item: null });
      }
      return { entries };
    },
    written: ({ entries = [] }) => keeper.written(entries),
  };
}

const ITEM_CHECKS: CommitHook = {
  needs({ writes, erase }, { actor, openIn }, load) {
    if (erase) load.content(LEDGER_KEY);
    for (const [name] of writes) {
      const key = instanceKey(name, actor);
      const item = itemOf(key);
      if (!item) continue;
      load.content(catalogKey(item.collection));
      if (mayHaveIndexes(openIn!, item.collection)) load.content(key);
    }
  },
  check({ writes }, { actor, space }, attempt) {
    for (const [name, patch] of writes) {
      const key = instanceKey(name, actor);
      const item = itemOf(key);
      if (!item) continue;
      if (item.id.length > MAX_NAME_LENGTH) {
        throw overLimit("An item's id", "nameLength", MAX_NAME_LENGTH);
      }
      // Someone may have just deleted it, and a fragment of it would fit no schema.
      const changesPart = patch[0]?.[1].length > 0 && patch.some(([kind]) => kind !== "delete");
      const staged = attempt.document(key);
      if (changesPart && staged.version === ABSENT) throw noSuchItem(space, item.id);
      noteItem(staged, item);
    }
  },
};
