import { ABSENT } from "../../../../protocol/document/commit.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import { entriesOf } from "../../cache/list_state.ts";
import type { Space } from "../../cache/space.ts";
import type { ChangedDocument, CommitHook } from "../../commit/commit_hook.ts";
import { type ChangeEntry, isLoggedKey } from "../../store/change_log.ts";
import { entriesOfDeletion } from "../../store/list_deletion.ts";

/** A document, or without a key the list of a space that was deleted. */
type Changed = Pick<ChangedDocument, "space" | "staged"> & { readonly key?: string };

/** Has each batch of commits append to the change log: one entry a document, where it was last written. */
export function logCommits(retentionPeriod: () => number): CommitHook {
  return {
    derive({ documents, erased }) {
      const changed = documents.filter(({ key, staged }) =>
        isLoggedKey(key) && (staged.version !== ABSENT || staged.document.version !== ABSENT)
      );
      if (changed.length + erased.length === 0) return undefined;
      const changeLog: ChangeEntry[] = [];
      const inOrder: Changed[] = [...changed, ...erased];
      inOrder.sort((a, b) => a.staged.order - b.staged.order);
      for (const change of inOrder) {
        const [space, { version, author }] = [change.space.did, change.staged];
        const { by, via } = author!;
        if (change.key !== undefined) {
          const period = version === ABSENT ? retentionPeriod() : undefined;
          changeLog.push({ space, key: change.key, version, by, via, period });
        } else {
          const ancestors = ancestorsOf(change.space);
          const kept = entriesOf(change.space.list)[space] ? version : undefined;
          const deletion = { by, via, period: retentionPeriod(), ancestors };
          changeLog.push(...entriesOfDeletion(space, deletion, kept));
        }
      }
      return { changeLog };
    },
  };
}

function ancestorsOf({ parent, tree }: Space): DID[] {
  const ancestors: DID[] = [];
  for (let did = parent; did; did = tree?.spaces.get(did)?.parent) ancestors.push(did);
  return ancestors;
}
