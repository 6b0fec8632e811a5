import { ABSENT } from "../../../protocol/document/commit.ts";
import { instanceKey } from "../../../protocol/document/instance_key.ts";
import { overLimit } from "../../../protocol/errors/errors.ts";
import { noSuchItem } from "../../../protocol/query/item_writes.ts";
import { itemOf, MAX_NAME_LENGTH } from "../../../protocol/query/items.ts";
import type { CommitHook } from "../commit/commit_hook.ts";
import type { IndexKeeper } from "./index_keeper.ts";
import { entryBytes, lastUseEntry, type Ledger, LEDGER_KEY } from "./index_ledger.ts";
import { catalogKey, entriesFor, itemsAmong } from "./indexes.ts";

/** Checks the writes to a collection's items, and keeps its indexes in step with them. */
export function itemCommits(keeper: IndexKeeper): CommitHook {
  return {
    ...ITEM_CHECKS,
    derive(changes) {
      const entries = entriesFor(
        itemsAmong(changes),
        ({ space, collection }, entry) =>
          keeper.grows(space.did, collection, entry.index, entryBytes(entry)),
      );
      for (const { space, key, draft } of changes.documents) {
        if (key === LEDGER_KEY) entries.push(lastUseEntry(space.did, draft.peek([]) as Ledger));
      }
      for (const space of changes.erased) entries.push(lastUseEntry(space));
      return { entries };
    },
  };
}

const ITEM_CHECKS: CommitHook = {
  needs({ writes }, { actor }, load) {
    for (const [name] of writes) {
      const item = itemOf(instanceKey(name, actor));
      if (item) load.content(catalogKey(item.collection));
    }
  },
  check({ writes }, { actor, space }, attempt) {
    for (const [name, patch] of writes) {
      const item = itemOf(name);
      if (!item) continue;
      if (item.id.length > MAX_NAME_LENGTH) {
        throw overLimit("An item's id", "nameLength", MAX_NAME_LENGTH);
      }
      // Someone may have just deleted it, and a fragment of it would fit no schema.
      const changesPart = patch[0]?.[1].length > 0 && patch.some(([kind]) => kind !== "delete");
      if (changesPart && attempt.document(instanceKey(name, actor)).version === ABSENT) {
        throw noSuchItem(space, item.id);
      }
    }
  },
};
