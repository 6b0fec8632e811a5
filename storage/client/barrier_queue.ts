import { Fifo } from "../../protocol/util/fifo.ts";
import type { Opening } from "./space_session.ts";

/** One `sync`, with all that waits on its answer. */
interface Barrier {
  readonly openings: Opening[];
  readonly waiters: (() => void)[];
}

/** The `sync` messages that are wanted or on their way. Waiters outlast a connection. */
export class BarrierQueue {
  #next: Barrier | undefined;
  #shared: Promise<void> | undefined;
  #sent = new Fifo<Barrier>();

  /** Whether the next answer that is due is to a batch of opens. */
  get opening(): boolean {
    return !!this.#sent.peek()?.openings.length;
  }

  /** Makes sure that the next batch ends in a `sync`, and returns that barrier. */
  want(): Barrier {
    return this.#next ??= { openings: [], waiters: [] };
  }

  /** Resolves at the answer to the next `sync`. */
  wait(): Promise<void> {
    return this.#shared ??= new Promise((resolve) => this.want().waiters.push(resolve));
  }

  /** Whether a `sync` must be sent now. If so, its barrier is recorded as sent. */
  take(): boolean {
    if (!this.#next) return false;
    this.#sent.push(this.#next);
    this.#next = this.#shared = undefined;
    return true;
  }

  answered(): void {
    const barrier = this.#sent.peek();
    if (!barrier) throw new Error("No sync is waiting for an answer");
    // The barrier stays queued during the catch-ups, so that its waiters are not lost if one fails
    // the connection.
    for (const opening of barrier.openings) opening.session.caughtUp(opening);
    if (this.#sent.peek() === barrier) this.#sent.shift();
    for (const resolve of barrier.waiters) resolve();
  }

  disconnected(): void {
    for (const { waiters } of this.#sent.toArray()) {
      for (const waiter of waiters) this.want().waiters.push(waiter);
    }
    this.#sent = new Fifo();
  }

  /**
   * Releases every waiter when no answer will come. Each then finds out about the failure itself.
   */
  abandon(): void {
    this.disconnected();
    for (const resolve of this.#next?.waiters ?? []) resolve();
    this.#next = this.#shared = undefined;
  }
}
