import type { DID } from "../identity/did.ts";
import { rootOf } from "../identity/space_did.ts";
import type { DocumentEvent } from "../optimistic/local_documents.ts";
import type { OptimisticDocument } from "../optimistic/optimistic_document.ts";
import { type PendingItem, PendingRows, type Row } from "../query/pending_rows.ts";
import type { Subtree } from "./listing.ts";
import type { SpacePlans } from "./space_plans.ts";

/** What a client's own writes do to one space's items. */
export interface OwnRows {
  readonly pending: PendingRows;
  /** The rows that have been acknowledged, and whose space's page may be yet to arrive. */
  readonly landed: ReadonlyMap<string, Row>;
}

interface Written extends OwnRows {
  readonly items: Map<string, PendingItem>;
  readonly landed: Map<string, Row>;
}

/** Follows a client's writes to one collection in all the spaces of a tree, whether or not they are listed. */
export class OwnWrites {
  readonly #subtree: Subtree;
  readonly #plans: SpacePlans;
  /** Whether a write has ended since `caughtUp`. */
  hasLanded = false;
  readonly #spaces = new Map<DID, Written>();

  constructor(subtree: Subtree, plans: SpacePlans) {
    this.#subtree = subtree;
    this.#plans = plans;
  }

  get spaces(): ReadonlyMap<DID, OwnRows> {
    return this.#spaces;
  }

  /** Hears of a change to any local copy. Returns whether the page may differ. */
  changed(space: DID, document: OptimisticDocument, event?: DocumentEvent): boolean {
    const { under, collection } = this.#subtree;
    if (!document.name.startsWith(collection) || rootOf(space) !== rootOf(under)) return false;
    const id = document.name.slice(collection.length);
    if (!document.pending && !this.#spaces.get(space)?.items.has(id)) return false;
    const { items, pending, landed } = this.#writtenIn(space);
    const isApplied = event?.kind === "acknowledged" ||
      (event?.kind === "local" && event.isApplied);
    if (document.pending) {
      // A copy that is not loaded has no value once its write has ended, so this one is kept.
      const { hasBase, value, borrowed, confirmed } = document;
      items.set(id, { hasBase, value, borrowed, confirmed });
    } else {
      const [row] = isApplied
        ? new PendingRows(pending.plan, new Map([[id, items.get(id)!]])).sorted
        : [];
      if (row) landed.set(id, { id, key: row.key, value: row.value });
      else if (isApplied) landed.delete(id);
      items.delete(id);
      this.hasLanded = true;
    }
    pending.touch(id);
    return true;
  }

  /** The spaces' pages have all that has been acknowledged. */
  caughtUp(): void {
    this.hasLanded = false;
    for (const [space, { items, landed }] of this.#spaces) {
      landed.clear();
      if (items.size === 0) this.#spaces.delete(space);
    }
  }

  /** Forgets a space's content. Returns whether there was any. */
  purge(space: DID): boolean {
    return this.#spaces.delete(space);
  }

  #writtenIn(space: DID): Written {
    let written = this.#spaces.get(space);
    if (written) return written;
    const items = new Map<string, PendingItem>();
    written = { items, pending: new PendingRows(this.#plans.of(space), items), landed: new Map() };
    this.#spaces.set(space, written);
    return written;
  }
}
