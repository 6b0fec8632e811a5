import type { DID } from "../../protocol/identity/did.ts";
import { Fifo } from "../../protocol/util/fifo.ts";
import type { Opening } from "./space_session.ts";

/** One `sync`, with all that waits on its answer. */
interface Barrier {
  readonly openings: Opening[];
  /** By the space that they wait for. Those under `undefined` wait for every space. */
  readonly waiters: Map<DID | undefined, PromiseWithResolvers<void>>;
}

/** The `sync` messages that are wanted or on their way. Waiters outlast a connection. */
export class BarrierQueue {
  #next: Barrier | undefined;
  #sent = new Fifo<Barrier>();

  /** Whether the next answer that is due is to a batch of opens. */
  get opening(): boolean {
    return !!this.#sent.peek()?.openings.length;
  }

  /** Makes sure that the next batch ends in a `sync`, and returns that barrier. */
  want(): Barrier {
    return this.#next ??= { openings: [], waiters: new Map() };
  }

  /** Resolves at the answer to the next `sync`, or once that is answered for `space`. */
  wait(space?: DID): Promise<void> {
    const { waiters } = this.want();
    if (!waiters.has(space)) waiters.set(space, Promise.withResolvers());
    return waiters.get(space)!.promise;
  }

  /** Whether a `sync` must be sent now. If so, its barrier is recorded as sent. */
  take(): boolean {
    if (!this.#next) return false;
    this.#sent.push(this.#next);
    this.#next = undefined;
    return true;
  }

  answered(): void {
    const barrier = this.#sent.peek();
    if (!barrier) throw new Error("No sync is waiting for an answer");
    // The barrier stays queued during the catch-ups, so that its waiters are not lost if one fails
    // the connection.
    for (const opening of barrier.openings) opening.session.caughtUp(opening);
    if (this.#sent.peek() === barrier) this.#sent.shift();
    for (const { resolve } of barrier.waiters.values()) resolve();
  }

  /** The oldest `count` barriers are answered for every space but those in `except`. */
  answeredPartly(count: number, except: ReadonlySet<DID | undefined>): void {
    if (count > this.#sent.size) throw new Error("Fewer syncs are waiting for an answer");
    for (const { openings, waiters } of this.#sent.toArray().slice(0, count)) {
      for (const opening of openings) {
        if (!except.has(opening.session.space)) opening.session.caughtUp(opening);
      }
      for (const [space, { resolve }] of waiters) if (space && !except.has(space)) resolve();
    }
  }

  disconnected(): void {
    for (const { waiters } of this.#sent.toArray()) {
      for (const [space, { resolve }] of waiters) this.wait(space).then(resolve);
    }
    this.#sent = new Fifo();
  }

  /**
   * Releases every waiter when no answer will come. Each then finds out about the failure itself.
   */
  abandon(): void {
    this.disconnected();
    for (const { resolve } of this.#next?.waiters.values() ?? []) resolve();
    this.#next = undefined;
  }
}
