import type { DID } from "../../protocol/identity/did.ts";
import { rootOf } from "../../protocol/identity/space_did.ts";
import { ByPosition, type Position } from "../../protocol/optimistic/position.ts";

interface Tree {
  /** The unanswered writes that may take access away, by their space. None of the lists is empty. */
  readonly revokes: Map<DID, ByPosition<{ readonly position: Position }>>;
  readonly waiting: Set<() => void>;
}

/**
 * Keeps a client's revoke ahead of its later writes in the other spaces of the same tree, whose members it
 * may remove too. Each space has a queue of its own, so those writes wait until the revoke is answered.
 * A served call counts as a revoke, since only the server knows what it does.
 */
export class RevokeOrder {
  readonly #byRoot = new Map<DID, Tree>();

  /** Says whether the write at `position` may take access away. It starts out as one that does not. */
  set(space: DID, position: Position, mayRevoke: boolean): void {
    if (this.#has(space, position) === mayRevoke) return;
    const root = rootOf(space);
    const tree: Tree = this.#byRoot.get(root) ?? { revokes: new Map(), waiting: new Set() };
    const revokes = tree.revokes.get(space) ?? new ByPosition();
    if (mayRevoke) {
      revokes.insert({ position });
      tree.revokes.set(space, revokes);
      return void this.#byRoot.set(root, tree);
    }
    revokes.remove(position);
    if (revokes.size === 0) tree.revokes.delete(space);
    if (tree.revokes.size === 0) this.#byRoot.delete(root);
    for (const resume of tree.waiting) resume();
    tree.waiting.clear();
  }

  /** Whether a write must wait. If so, `resume` is called when that may have changed. */
  holdsBack(
    space: DID,
    { position, isFixed }: { readonly position: Position; readonly isFixed?: boolean },
    resume: () => void,
  ): boolean {
    const tree = this.#byRoot.size > 0 ? this.#byRoot.get(rootOf(space)) : undefined;
    // A plain revoke writes nothing, so many of them need not wait for each other.
    if (!tree || (isFixed && this.#has(space, position))) return false;
    for (const [other, revokes] of tree.revokes) {
      if (other !== space && revokes.peek()!.position < position) return !!tree.waiting.add(resume);
    }
    return false;
  }

  #has(space: DID, position: Position): boolean {
    return this.#byRoot.size > 0 &&
      !!this.#byRoot.get(rootOf(space))?.revokes.get(space)?.find(position);
  }
}
