import { Fifo } from "./fifo.ts";

interface Share<T> {
  readonly items: Fifo<T>;
  /** What it has used and not yet waited for. */
  debt: number;
}

/** What each owner may use in one pass over all of them, in the unit of `charge`. */
const QUANTUM = 1;

/** Debt is capped, because an item that took very long was more likely held up than costly. */
const MOST_DEBT = 100 * QUANTUM;

/**
 * A queue that its owners share evenly, by deficit round robin. Each owner's items keep their order, and
 * one whose last item cost more than a quantum sits out as many passes.
 */
export class FairQueue<T> {
  /** In the order in which they will be looked at. */
  readonly #shares = new Map<string, Share<T>>();
  #size = 0;

  get size(): number {
    return this.#size;
  }

  push(owner: string, item: T): void {
    this.#shareOf(owner).items.push(item);
    this.#size++;
  }

  shift(): [owner: string, item: T] | undefined {
    if (this.#size === 0) return undefined;
    // A map's iterator also visits what is put back at its end.
    for (const [owner, share] of this.#shares) {
      this.#shares.delete(owner);
      const isDue = share.debt < QUANTUM;
      share.debt = Math.max(0, share.debt - QUANTUM);
      const item = isDue ? share.items.shift() : undefined;
      if (share.items.size > 0 || share.debt > 0) this.#shares.set(owner, share);
      if (item === undefined) continue;
      this.#size--;
      return [owner, item];
    }
  }

  /** Says what an owner's last item has cost. The debt outlasts an empty queue, so a chain of items pays too. */
  charge(owner: string, cost: number): void {
    if (cost <= 0) return;
    const share = this.#shareOf(owner);
    share.debt = Math.min(MOST_DEBT, share.debt + cost);
  }

  #shareOf(owner: string): Share<T> {
    let share = this.#shares.get(owner);
    if (!share) this.#shares.set(owner, share = { items: new Fifo(), debt: 0 });
    return share;
  }
}
