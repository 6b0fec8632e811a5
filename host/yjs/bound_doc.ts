import * as Y from "yjs";
import { callSafely } from "../../protocol/async/listeners.ts";
import { insertionsOf } from "./changes.ts";
import { applyUpdates, inOrder } from "./stored_text.ts";
import type { StoredUpdate } from "./update.ts";

/** Told of an edit. `isTidying` says that it only deletes, and was made in reaction to another's. */
type OnEdit = (transaction: Y.Transaction, isTidying: boolean) => void;

/**
 * One `Y.Doc` of a binding. Yjs can't take an update back, so a binding that must do so retires its
 * document and starts another.
 */
export class BoundDoc {
  readonly doc: Y.Doc;
  #onEdit: OnEdit | undefined;
  #isApplying = false;

  constructor(doc: Y.Doc, onEdit: OnEdit) {
    this.doc = doc;
    this.#onEdit = onEdit;
    doc.on("afterTransactionCleanup", (transaction) => {
      if (transaction.origin === this) return;
      this.#onEdit?.(transaction, this.#isApplying && insertionsOf(transaction).length === 0);
    });
  }

  /** Whether a transaction is open, or has yet to report its update. */
  get isBusy(): boolean {
    return this.doc._transactionCleanups.length > 0;
  }

  /** Applies stored updates. After `false`, one has thrown and the document must be retired. */
  apply(updates: readonly StoredUpdate[]): boolean {
    this.#isApplying = true;
    const failure = applyUpdates(this.doc, inOrder(updates), this);
    this.#isApplying = false;
    return !failure;
  }

  /**
   * Whether it has an insertion or a deletion that `other` lacks. It is added to `other`. Of the updates
   * that Yjs holds back for their predecessors, it keeps only those that `other` holds back.
   */
  mergeInto(other: Y.Doc): boolean {
    const [before, { store }] = [Y.snapshot(other), this.doc];
    store.pendingStructs = store.pendingDs = null;
    Y.applyUpdate(other, Y.encodeStateAsUpdate(this.doc, Y.encodeStateVector(other)));
    [store.pendingStructs, store.pendingDs] = [other.store.pendingStructs, other.store.pendingDs];
    return !Y.equalSnapshots(before, Y.snapshot(other));
  }

  /**
   * Deletes all content, as a remote edit would, so that every bound editor empties. What undo managers
   * were keeping is erased too, so an undo brings nothing back.
   */
  empty(): void {
    this.#onEdit = undefined;
    const { doc, doc: { store } } = this;
    const items = () =>
      [...store.clients.values()].flat().filter((struct) => struct instanceof Y.Item);
    store.pendingStructs = store.pendingDs = null;
    const deleteAll = (transaction: Y.Transaction) => {
      for (const item of items()) item.delete(transaction);
    };
    callSafely(() => Y.transact(doc, deleteAll, this, false));
    callSafely(() => {
      for (const item of items()) item.keep = false;
      Y.tryGc(Y.createDeleteSetFromStructStore(store), store, () => true);
    });
  }
}
