import { oncePerTick } from "../../protocol/async/once_per_tick.ts";

/** A document that nobody observes any more, and that is still being watched. */
export interface Kept {
  /** Whether it is worth a watch while connected: it is a query, and no longer form of it is open. */
  isWanted(): boolean;
  /** Whether its space is connected, so that it could be loaded again. */
  isReloadable(): boolean;
  drop(): void;
}

/**
 * Keeps documents after their last use, so that a screen which a person returns to is still there:
 * the latest queries, and whatever was let go while it could not be loaded again. That takes no
 * more memory offline than was in use before.
 */
export class RecentDocuments {
  /** How many queries to keep while connected. With `undefined`, nothing is ever kept. */
  maxQueries: number | undefined;
  readonly #kept = new Map<object, Kept>();
  readonly trimSoon: () => void = oncePerTick(() => this.#trim());

  /** Returns whether it takes the document. If so, it calls `drop` when it has no room for it. */
  offer(document: object, kept: Kept): boolean {
    const isReloadable = kept.isReloadable();
    if (this.maxQueries === undefined || (isReloadable && !kept.isWanted())) return false;
    this.#kept.set(document, kept);
    if (isReloadable) this.#trim();
    return true;
  }

  /** The document is in use again, or has been dropped. Returns whether it was being kept. */
  remove(document: object): boolean {
    return this.#kept.delete(document);
  }

  /** Makes room on the server. Returns whether there was anything to drop. */
  dropAll(): boolean {
    const all = [...this.#kept.values()];
    for (const { drop } of all) drop();
    return all.length > 0;
  }

  #trim(): void {
    const reloadable = [...this.#kept.values()].filter((kept) => kept.isReloadable());
    let room = this.maxQueries ?? 0;
    for (const kept of reloadable.reverse()) if (!kept.isWanted() || room-- <= 0) kept.drop();
  }
}
