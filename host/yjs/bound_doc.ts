import * as Y from "yjs";
import { callSafely } from "../../protocol/async/listeners.ts";
import { toBase64 } from "../../protocol/platform/platform.ts";
import { insertionsOf } from "./changes.ts";
import { contradictions, outlineOf } from "./comparison.ts";
import { applyUpdates, inOrder, tierOf } from "./stored_text.ts";
import { StoredUpdate } from "./update.ts";

/** Told of an edit. `isTidying` says that it only deletes, and was made in reaction to another's. */
type OnEdit = (transaction: Y.Transaction, isTidying: boolean) => void;

/**
 * One `Y.Doc` of a binding. Yjs can't take an update back, so a binding that must do so retires its
 * document and starts another.
 */
export class BoundDoc {
  readonly doc: Y.Doc;
  /** The Yjs client ids of the edits that were made here. Yjs picks another if an update uses its own. */
  readonly #ownClients = new Set<number>();
  #onEdit: OnEdit | undefined;
  #isApplying = false;

  constructor(doc: Y.Doc, onEdit: OnEdit) {
    this.doc = doc;
    this.#onEdit = onEdit;
    doc.on("afterTransactionCleanup", (transaction) => {
      if (transaction.origin === this) return;
      if (transaction.local) this.#ownClients.add(doc.clientID);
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

  /** Those of `updates` that use an id which the document or an earlier one of them has used. */
  overlapping(updates: readonly StoredUpdate[]): StoredUpdate[] {
    const ends = new Map<number, number>();
    return updates.filter(({ insertedIds }) => {
      let overlaps = false;
      for (const [client, ranges] of insertedIds) {
        const [end, last] = [
          ends.get(client) ?? Y.getState(this.doc.store, client),
          ranges.at(-1)!,
        ];
        overlaps ||= ranges[0].clock < end;
        ends.set(client, Math.max(end, last.clock + last.len));
      }
      return overlaps;
    });
  }

  /**
   * Whether an update gives ids other content than they have here, and could win: against an edit that
   * was made here and may be stored later, or by a tier that is loaded first.
   */
  isDisplacedBy(update: StoredUpdate): boolean {
    const clients = [...contradictions(this.doc, update.bytes()).keys()];
    return clients.some((client) => this.#ownClients.has(client) || tierOf(update.key) !== "edit");
  }

  /** The edits that were made here, from the first whose ids have other content in `stored`. */
  displacedIn(stored: Y.Doc): Uint8Array | undefined {
    const found = contradictions(this.doc, Y.encodeStateAsUpdate(stored));
    const own = [...found].filter(([client]) => this.#ownClients.has(client));
    if (own.length === 0) return undefined;
    const known = new Map([...Y.decodeStateVector(Y.encodeStateVector(this.doc)), ...own]);
    return Y.encodeStateAsUpdate(this.doc, Y.encodeStateVector(known));
  }

  /** The edits that were made here, and that `stored` holds back since it lacks what they build on. */
  strandedIn(stored: Y.Doc): Uint8Array | undefined {
    const { store, store: { pendingStructs } } = stored;
    if (!pendingStructs) return undefined;
    const heldBack = Y.parseUpdateMetaV2(pendingStructs.update).to;
    const own = [...this.#ownClients].filter((client) =>
      (heldBack.get(client) ?? 0) > Y.getState(store, client)
    );
    if (own.length === 0) return undefined;
    const known = new Map([...Y.decodeStateVector(Y.encodeStateVector(stored)), ...heldBack]);
    for (const client of own) known.set(client, Y.getState(store, client));
    return Y.encodeStateAsUpdate(stored, Y.encodeStateVector(known));
  }

  /**
   * Takes what only `stored` has, with the updates that Yjs holds back for their predecessors. Returns
   * whether the two then agree. After `false`, the document must be retired.
   */
  reconcile(stored: Y.Doc): boolean {
    const { doc, doc: { store } } = this;
    store.pendingStructs = store.pendingDs = null;
    const missing = Y.encodeStateAsUpdate(stored, Y.encodeStateVector(doc));
    if (!this.apply([new StoredUpdate("", toBase64(missing))])) return false;
    return Y.equalSnapshots(Y.snapshot(doc), Y.snapshot(stored)) &&
      outlineOf(doc) === outlineOf(stored);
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
