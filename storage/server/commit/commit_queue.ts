import { Fifo } from "../../../protocol/util/fifo.ts";
import type { Loan } from "../rounds/large_documents.ts";
import type { Queued } from "./turns.ts";

/** One principal's commits in a batch, for so many batches after another principal's came. */
export const SHARED_DEPTH = 64;
const SHARED_BATCHES = 32;
/** A batch may be this many times as long while only one principal is writing. */
const ALONE = 2;

/** An entry in its principal's queue. */
export interface Waiting {
  readonly entry: Queued;
  readonly principal: string;
  /** Counts up in the order of arrival. */
  readonly arrival: number;
  /** The large documents that are being loaded for it. */
  loan?: Loan;
}

/** The commits that wait for a batch. Each principal's keep their order, and principals take turns. */
export class CommitQueue {
  /** The characters of all the commits that wait. */
  length = 0;
  /** Longest unserved first. None is empty. */
  readonly #queues = new Map<string, Fifo<Waiting>>();
  readonly #blocked = new Set<string>();
  #arrivals = 0;
  #lastPrincipal: string | undefined;
  #sharedBatches = 0;

  get hasWork(): boolean {
    return this.#queues.size > this.#blocked.size;
  }

  push(entry: Queued): void {
    const { principal } = entry.session.actor;
    if (principal !== (this.#lastPrincipal ?? principal)) this.#sharedBatches = SHARED_BATCHES;
    this.#lastPrincipal = principal;
    let queue = this.#queues.get(principal);
    if (!queue) this.#queues.set(principal, queue = new Fifo());
    queue.push({ entry, principal, arrival: this.#arrivals++ });
    if (entry.commit) this.length += entry.size;
  }

  /** About `usual` entries that could go next: each principal's first, then each one's second, and so on. */
  front(usual: number): Waiting[] {
    const isShared = this.#sharedBatches-- > 0 || this.#queues.size > 1;
    const count = isShared ? usual : ALONE * usual;
    const front: Waiting[] = [];
    const queues: Fifo<Waiting>[] = [];
    for (const [principal, queue] of this.#queues) {
      if (!this.#blocked.has(principal) && queues.push(queue) >= count) break;
    }
    const deepest = isShared ? SHARED_DEPTH : count;
    for (let depth = 0; depth < deepest && queues.length > 0 && front.length < count; depth++) {
      let kept = 0;
      for (const queue of queues) {
        const waiting = queue.peek(depth);
        if (!waiting || !this.#mayGo(waiting)) continue;
        front.push(waiting);
        queues[kept++] = queue;
      }
      if (kept < queues.length) queues.length = kept;
    }
    if (front.length > count) front.length = count;
    return front;
  }

  /** Removes the turns that are first in their queues and wait for no commit, and returns their sessions. */
  takeDueTurns(): Queued["session"][] {
    const due = [...this.#queues.values()].map((queue) => queue.peek()!).filter((waiting) =>
      !waiting.entry.commit && !this.#blocked.has(waiting.principal) && this.#mayGo(waiting)
    );
    for (const waiting of due) this.remove(waiting);
    return due.map(({ entry }) => entry.session);
  }

  isFirst(waiting: Waiting): boolean {
    return this.#queues.get(waiting.principal)!.peek() === waiting;
  }

  /** Removes a principal's first entry. */
  remove({ entry, principal }: Waiting): void {
    const queue = this.#queues.get(principal)!;
    queue.shift();
    if (entry.commit) this.length -= entry.size;
    if (queue.size === 0) this.#queues.delete(principal);
    else if (this.#queues.size > 1) {
      this.#queues.delete(principal);
      this.#queues.set(principal, queue);
    }
  }

  /** Leaves a principal's entries alone until `unblock`. */
  block({ principal }: Waiting): void {
    this.#blocked.add(principal);
  }

  unblock(): void {
    this.#blocked.clear();
  }

  /** A turn begins only after the commits to its space that came before it. */
  #mayGo(waiting: Waiting): boolean {
    const { entry: { session, commit }, principal, arrival } = waiting;
    if (session.opening) return false;
    if (commit) return true;
    for (const [other, queue] of this.#queues) {
      if (other === principal) continue;
      for (let i = 0; (queue.peek(i)?.arrival ?? Infinity) < arrival; i++) {
        if (queue.peek(i)!.entry.session.space !== session.space) continue;
        if (this.#blocked.has(other) && this.isFirst(waiting)) this.block(waiting);
        return false;
      }
    }
    return true;
  }
}
