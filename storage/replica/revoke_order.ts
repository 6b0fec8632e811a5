import { type Commit, mayTakeAccess } from "../../protocol/document/commit.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { rootOf } from "../../protocol/identity/space_did.ts";
import { ByPosition, type Position } from "../../protocol/optimistic/position.ts";

/** What the order needs to know of a write. */
export interface OrderedWrite {
  readonly position: Position;
  /** What it sends, if that is known from the start. */
  readonly commit?: Commit;
}

interface Tree {
  /** None of the lists is empty. */
  readonly bySpace: Map<DID, ByPosition<{ readonly position: Position }>>;
  readonly waiting: Set<() => void>;
}

/**
 * Keeps a client's revoke ahead of its later writes in the other spaces of the same tree, whose members it
 * may remove too. Each space has a queue of its own, so those writes wait until the revoke is answered.
 * A served call counts as a revoke, since only the server knows what it does.
 */
export class RevokeOrder {
  readonly #revokes = new Unanswered();
  /** Plain grants that may lower an OWNER, who then loses the descendants. Other grants don't wait for them. */
  readonly #grants = new Unanswered();

  /** Notes a new write whose commit is known. */
  add(space: DID, { position, commit }: OrderedWrite): void {
    if (!commit || !mayTakeAccess(commit)) return;
    (onlyGrants(commit) ? this.#grants : this.#revokes).add(space, position);
  }

  /** Says whether the write at `position` may take access away. One that has ended can't. */
  set(space: DID, position: Position, mayRevoke: boolean): void {
    if (mayRevoke) return this.#revokes.add(space, position);
    this.#revokes.delete(space, position);
    this.#grants.delete(space, position);
  }

  /** Whether a write must wait. If so, `resume` is called when that may have changed. */
  holdsBack(space: DID, { position, commit }: OrderedWrite, resume: () => void): boolean {
    // A plain revoke shows nothing to anyone, so many of them need not wait for each other.
    if (commit && onlyRevokes(commit)) return false;
    if (this.#revokes.holdsBack(space, position, resume)) return true;
    return !(commit && onlyGrants(commit)) && this.#grants.holdsBack(space, position, resume);
  }
}

function onlyRevokes({ writes, access, erase }: Commit): boolean {
  return !!erase || (writes.length === 0 && !!access?.every(([, level]) => level === null));
}

function onlyGrants({ writes, access }: Commit): boolean {
  return writes.length === 0 && !!access?.every(([, level]) => level && level !== "CLEAR");
}

/** Writes that are not answered yet, and that later ones in the other spaces of their tree wait for. */
class Unanswered {
  readonly #byRoot = new Map<DID, Tree>();

  add(space: DID, position: Position): void {
    const root = rootOf(space);
    const tree: Tree = this.#byRoot.get(root) ?? { bySpace: new Map(), waiting: new Set() };
    const writes = tree.bySpace.get(space) ?? new ByPosition();
    if (!writes.find(position)) writes.insert({ position });
    tree.bySpace.set(space, writes);
    this.#byRoot.set(root, tree);
  }

  delete(space: DID, position: Position): void {
    const tree = this.#treeOf(space);
    const writes = tree?.bySpace.get(space);
    if (!tree || !writes?.find(position)) return;
    writes.remove(position);
    if (writes.size === 0) tree.bySpace.delete(space);
    if (tree.bySpace.size === 0) this.#byRoot.delete(rootOf(space));
    for (const resume of tree.waiting) resume();
    tree.waiting.clear();
  }

  holdsBack(space: DID, position: Position, resume: () => void): boolean {
    const tree = this.#treeOf(space);
    if (!tree) return false;
    for (const [other, writes] of tree.bySpace) {
      if (other !== space && writes.peek()!.position < position) return !!tree.waiting.add(resume);
    }
    return false;
  }

  #treeOf(space: DID): Tree | undefined {
    return this.#byRoot.size > 0 ? this.#byRoot.get(rootOf(space)) : undefined;
  }
}
