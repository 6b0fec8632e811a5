import * as Y from "yjs";
import type { OptimisticDocument } from "../../protocol/optimistic/optimistic_document.ts";
import { isBy, tierOf, UPDATES } from "./stored_text.ts";
import { mergeUpdates, type StoredUpdate } from "./update.ts";

/**
 * The unanswered edits in a `Y.Doc` that its binding did not write: those of other tabs and earlier runs.
 * They may fail, or arrive much later. So an edit that builds on one of them takes them along.
 */
export class ForeignEdits {
  readonly #author: string;
  readonly #document: OptimisticDocument;
  readonly #edits = new Set<StoredUpdate>();
  /** By Yjs client id, the first clock of what they insert. */
  readonly #from = new Map<number, number>();

  constructor(author: string, document: OptimisticDocument) {
    this.#author = author;
    this.#document = document;
  }

  /** Call it after each change, with the updates that the `Y.Doc` is given. */
  saw(updates: readonly StoredUpdate[]): void {
    // Edits are answered in about the order in which they came. One that stays too long does no harm.
    for (const edit of this.#edits) {
      if (!this.#isConfirmed(edit)) break;
      this.#edits.delete(edit);
    }
    if (this.#edits.size === 0) this.#from.clear();
    if (!this.#document.pending) return;
    for (const update of updates) {
      const { key, error } = update;
      if (error || tierOf(key) !== "edit" || isBy(this.#author, key)) continue;
      if (this.#isConfirmed(update)) continue;
      this.#edits.add(update);
      for (const [client, clock] of Y.parseUpdateMeta(update.bytes()).from) {
        this.#from.set(client, Math.min(clock, this.#from.get(client) ?? Infinity));
      }
    }
  }

  /** `update`, merged with these edits if it builds on one. Yjs applies nothing twice. */
  complete(update: Uint8Array): Uint8Array {
    if (this.#edits.size === 0) return update;
    const isForeign = (id: unknown) =>
      id instanceof Y.ID && id.clock >= (this.#from.get(id.client) ?? Infinity);
    const buildsOnOne = Y.decodeUpdate(update).structs.some((item) =>
      item instanceof Y.Item && [item.origin, item.rightOrigin, item.parent].some(isForeign)
    );
    if (!buildsOnOne) return update;
    const merged = mergeUpdates([...this.#edits.values().map((edit) => edit.bytes()), update]);
    // The binding's later edits are on condition of this one.
    this.clear();
    return merged;
  }

  clear(): void {
    this.#edits.clear();
    this.#from.clear();
  }

  #isConfirmed({ key }: StoredUpdate): boolean {
    return this.#document.confirmedView.peek([UPDATES, key]) !== undefined;
  }
}
