import * as Y from "yjs";
import type { Requirement } from "../../protocol/document/commit.ts";
import type { OptimisticDocument } from "../../protocol/optimistic/optimistic_document.ts";
import { includes } from "./id_ranges.ts";
import { hasReceipt, receiptFor } from "./latest.ts";
import { isBy, partsOf, tierOf, UPDATES } from "./stored_text.ts";
import type { StoredUpdate } from "./update.ts";

/**
 * The unanswered edits in a `Y.Doc` that its binding did not write: those of other tabs and earlier runs.
 * They may fail, so an edit that builds on one of them is written on condition that it was applied.
 */
export class ForeignEdits {
  readonly #author: string;
  readonly #document: OptimisticDocument;
  /** In the order in which they came. */
  readonly #edits = new Set<StoredUpdate>();

  constructor(author: string, document: OptimisticDocument) {
    this.#author = author;
    this.#document = document;
  }

  /** Call it after each change, with the updates that the `Y.Doc` is given. */
  saw(updates: readonly StoredUpdate[]): void {
    // Edits are answered in about the order in which they came. `requiredBy` skips one that stays.
    for (const edit of this.#edits) {
      if (!this.#isConfirmed(edit)) break;
      this.#edits.delete(edit);
    }
    if (!this.#document.pending) return;
    for (const update of updates) {
      const { key, error } = update;
      if (error || tierOf(key) !== "edit" || isBy(this.#author, key)) continue;
      if (!this.#isConfirmed(update)) this.#edits.add(update);
    }
  }

  /** The conditions that those of these edits on which `update` builds have been applied. */
  requiredBy(update: Uint8Array): Requirement[] {
    if (this.#edits.size === 0) return [];
    const neighbours = Y.decodeUpdate(update).structs
      .flatMap((item) => item instanceof Y.Item ? [item.origin, item.rightOrigin, item.parent] : [])
      .filter((id) => id instanceof Y.ID)
      .map(({ client, clock }) => new Map([[client, [{ clock, len: 1 }]]]));
    // Of one series only the latest counts, since it requires those before it.
    const required = new Map<string, Requirement>();
    for (const edit of this.#edits) {
      const { key, insertedIds } = edit;
      if (!neighbours.some((id) => includes(insertedIds, id)) || this.#isConfirmed(edit)) continue;
      if (hasReceipt(this.#document.view, key)) required.set(partsOf(key).series, receiptFor(key));
      // It has failed already, or was written without a binding.
      else required.set(key, { path: [UPDATES, key] });
    }
    return [...required.values()];
  }

  clear(): void {
    this.#edits.clear();
  }

  #isConfirmed({ key }: StoredUpdate): boolean {
    const { confirmedView } = this.#document;
    return confirmedView.peek([UPDATES, key]) !== undefined || hasReceipt(confirmedView, key);
  }
}
