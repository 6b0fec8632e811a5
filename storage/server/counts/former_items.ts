import { ABSENT, type Commit } from "../../../protocol/document/commit.ts";
import { instanceKey } from "../../../protocol/document/instance_key.ts";
import { itemOf } from "../../../protocol/query/items.ts";
import type { Space } from "../cache/space.ts";
import type { Attempt, CommitHook, Loader } from "../commit/commit_hook.ts";
import type { StagedDocument } from "../commit/staged_document.ts";
import type { ItemChange } from "../indexes/indexes.ts";
import { Candidate, Item } from "../queries/item.ts";
import type { Session } from "../sessions/session.ts";
import type { Move } from "./counted_collection.ts";

/** The collections of a space that have counts, by their keys, if any has. */
type Counted = (space: Space) => ReadonlyMap<string, unknown> | undefined;

/** Notes each counted item as it was before its batch. No count opens while a batch is under way. */
export class FormerItems implements CommitHook {
  readonly #counted: Counted;
  readonly #items = new WeakMap<StagedDocument, Item | undefined>();

  constructor(counted: Counted) {
    this.#counted = counted;
  }

  needs(commit: Commit, session: Session, load: Loader): void {
    for (const key of this.#keysIn(commit, session)) load.content(key);
  }

  check(commit: Commit, session: Session, attempt: Attempt): void {
    for (const key of this.#keysIn(commit, session)) {
      const staged = attempt.document(key);
      if (!this.#items.has(staged)) {
        this.#items.set(staged, frozenItem(itemOf(key)!.id, staged, staged));
      }
    }
  }

  /** A counted item before its batch, and as the commits so far leave it. Call it between commits. */
  moveOf(change: ItemChange): Move {
    const [former, now] = [
      this.#items.get(change.staged),
      frozenItem(change.id, change.staged, change),
    ];
    return [former && new Candidate(former), now && new Candidate(now)];
  }

  #keysIn({ writes }: Commit, { actor, openIn }: Session): string[] {
    const collections = this.#counted(openIn!);
    if (!collections) return [];
    return writes.map(([name]) => instanceKey(name, actor))
      .filter((key) => collections.has(itemOf(key)?.collection ?? ""));
  }
}

/** Freezing the value makes the next patch copy what it changes. */
function frozenItem(
  id: string,
  staged: StagedDocument,
  holder: Pick<ItemChange, "draft">,
): Item | undefined {
  return staged.version === ABSENT ? undefined : new Item(id, staged, holder.draft.value!);
}
