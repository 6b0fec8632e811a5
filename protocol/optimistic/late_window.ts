import { UNMATCHED, type Version } from "../document/commit.ts";
import type { PendingItem } from "../query/pending_rows.ts";
import type { OptimisticDocument } from "./optimistic_document.ts";
import type { Position } from "./position.ts";

/** Whether a query's copy stands in for a page that the server has yet to make, and so is sent no changes. */
export function isLate({ version, confirmedView }: OptimisticDocument): boolean {
  return version === UNMATCHED &&
    !!(confirmedView.peek(["filling"]) ?? confirmedView.peek(["incomplete"]));
}

const itemWith = (value: PendingItem["value"]): PendingItem => (
  { hasBase: true, value, borrowed: false, confirmed: undefined }
);

function itemAfter(document: OptimisticDocument, position: Position): PendingItem | undefined {
  const copy = document.hasBase && document.after(position);
  return copy ? itemWith(copy.value) : undefined;
}

/** A client's own writes to the items of a window that `isLate`. They show on it also once they are applied. */
export class LateWindow {
  /** The items as the applied writes left them. */
  readonly landed: Map<string, PendingItem> = new Map();
  /** Those, and the items that have pending writes. */
  readonly items: Map<string, PendingItem> = new Map();
  /** What each pending write first showed. By its verdict, the item's copy may already include it. */
  readonly #foreseen = new Map<Position, Map<string, PendingItem | undefined>>();

  constructor(pending: ReadonlyMap<string, OptimisticDocument>) {
    for (const [id, document] of pending) {
      for (const position of document.positions) this.shown(id, document, position);
      this.changed(id, document);
    }
  }

  shown(id: string, document: OptimisticDocument, position: Position): void {
    const items = this.#foreseen.get(position) ?? new Map();
    this.#foreseen.set(position, items.set(id, itemAfter(document, position)));
  }

  /** Call it while an applied write is still pending in `document`. */
  applied(id: string, document: OptimisticDocument, position: Position, version?: Version): void {
    const item = version ? itemAfter(document, position) : this.#foreseen.get(position)?.get(id);
    if (item) this.landed.set(id, item);
  }

  ended(position: Position): void {
    this.#foreseen.delete(position);
  }

  changed(id: string, document: OptimisticDocument): void {
    const [landed, pending] = [this.landed.get(id), document.pending ? document : undefined];
    const item = !landed ? pending : pending?.hasBase ? itemWith(pending.value) : landed;
    if (item) this.items.set(id, item);
    else this.items.delete(id);
  }
}
