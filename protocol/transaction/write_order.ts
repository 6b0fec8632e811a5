import type { DID } from "../identity/did.ts";
import { Fifo } from "../util/fifo.ts";

/** Which earlier transactions a write must not overtake. */
type Yields =
  /** A call of a handler need not wait for other calls, which the worker keeps in order. */
  | "local"
  /** A write, or another transaction, waits for those that have not been sent yet. */
  | "unstarted"
  /** A grant or a revoke waits for them all, since a conflict would put one of them after it. */
  | "all";

interface Lane {
  running: number;
  unstarted: number;
  /** Calls of handlers. The host can't see when they are sent, so each counts until it ends. */
  remote: number;
  readonly waiting: Fifo<{ readonly yields: Yields; readonly go: () => void }>;
  draining: boolean;
  /** Wakes the transaction that is waiting to be the only one. */
  alone?: () => void;
}

/** A transaction's place in its space's order. */
export interface Ticket {
  /** Later writes may go ahead. */
  started(): void;
  /** Resolves when the earlier transactions have ended. `undefined` if there is no need to wait. */
  earlier(): Promise<void> | undefined;
  ended(): void;
}

/** Keeps a space's writes in call order around transactions, which can take several runs. */
export class WriteOrder {
  readonly #lanes = new Map<DID, Lane>();
  #waitingForAll = 0;

  /** The spaces in which a transaction is running. */
  get busySpaces(): DID[] {
    return [...this.#lanes.keys()];
  }

  mustWait(space: DID, yields: Yields): boolean {
    const lane = this.#lanes.size > 0 ? this.#lanes.get(space) : undefined;
    return !!lane && (lane.waiting.size > 0 || blocks(lane, yields));
  }

  /** Calls `go` now if it may, and otherwise in its turn. */
  inOrder(space: DID, yields: Yields, go: () => void): void {
    if (!this.mustWait(space, yields)) return go();
    if (yields === "all") this.#waitingForAll++;
    this.#lanes.get(space)!.waiting.push({ yields, go });
  }

  /**
   * Calls `go` for a handler's call in its turn, and counts that until it has `ended`. A handler can
   * write to any space, so it also stays behind the grants and revokes that are waiting elsewhere.
   */
  remoteInOrder(space: DID, go: (ended: () => void) => void): void {
    const elsewhere = this.#waitingForAll === 0 ? [] : this.busySpaces
      .filter((other) => other !== space && this.#lanes.get(other)!.waiting.size > 0)
      .map((other) => new Promise<void>((resolve) => this.inOrder(other, "local", resolve)));
    const start = () => {
      const lane = this.#lane(space);
      lane.running++;
      lane.remote++;
      go(() => {
        lane.remote--;
        this.#end(lane);
        this.#drain(space, lane);
      });
    };
    this.inOrder(space, "local", () => {
      if (elsewhere.length === 0) return start();
      const ticket = this.begin(space);
      Promise.all(elsewhere).then(start).finally(ticket.ended);
    });
  }

  begin(space: DID): Ticket {
    const lane = this.#lane(space);
    lane.running++;
    lane.unstarted++;
    let started = false;
    const advance = (ended: boolean) => {
      if (!started) lane.unstarted--;
      started = true;
      if (ended) this.#end(lane);
      this.#drain(space, lane);
    };
    // Nothing later begins until this one has started, so all the others are earlier.
    const earlier = () =>
      started || lane.running === 1 ? undefined : new Promise<void>((wake) => lane.alone = wake);
    return { started: () => advance(false), earlier, ended: () => advance(true) };
  }

  #end(lane: Lane): void {
    if (--lane.running === 1) lane.alone?.();
  }

  #lane(space: DID): Lane {
    let lane = this.#lanes.get(space);
    if (!lane) {
      lane = { running: 0, unstarted: 0, remote: 0, waiting: new Fifo(), draining: false };
      this.#lanes.set(space, lane);
    }
    return lane;
  }

  #drain(space: DID, lane: Lane): void {
    if (lane.draining) return;
    lane.draining = true;
    while (lane.waiting.size > 0 && !blocks(lane, lane.waiting.peek()!.yields)) {
      const { yields, go } = lane.waiting.shift()!;
      if (yields === "all") this.#waitingForAll--;
      go();
    }
    lane.draining = false;
    if (lane.running === 0) this.#lanes.delete(space);
  }
}

function blocks(lane: Lane, yields: Yields): boolean {
  if (yields === "all") return lane.running > 0;
  return lane.unstarted > 0 || (yields === "unstarted" && lane.remote > 0);
}
