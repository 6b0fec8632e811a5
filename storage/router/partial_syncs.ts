import type { Clock, Timer } from "../../protocol/async/clock.ts";
import { Fifo } from "../../protocol/util/fifo.ts";
import type { Upstream } from "./upstream.ts";

/** How long the other servers have to answer too, so that a healthy cluster sends no partial answers. */
const GRACE = 10;

/** A client's `sync`, which the router has passed on to each of the client's servers. */
export interface Sync {
  /** Those that have not answered. Each answers in order, so a later sync's set includes this one. */
  readonly lagging: Set<Upstream>;
  /** Whether a server has answered since the client was last told. */
  hasNews: boolean;
}

/** Says that all servers but `lagging` have answered the oldest `count` unanswered syncs. */
type Report = (count: number, lagging: ReadonlySet<Upstream>) => void;

/** Tells a client which servers have answered its syncs, so that a slow one delays only its own spaces. */
export class PartialSyncs {
  readonly #clock: Clock;
  readonly #report: Report;
  readonly #syncs = new Fifo<Sync>();
  #timer: Timer | undefined;

  constructor(clock: Clock, report: Report) {
    this.#clock = clock;
    this.#report = report;
  }

  begin(upstreams: Iterable<Upstream>): Sync {
    const sync = { lagging: new Set(upstreams), hasNews: false };
    this.#syncs.push(sync);
    return sync;
  }

  answered(sync: Sync, upstream: Upstream): void {
    sync.lagging.delete(upstream);
    sync.hasNews = sync.lagging.size > 0;
    if (sync.hasNews) this.#timer ??= this.#clock.after(GRACE, () => this.#tell());
  }

  /** Call it when the client is sent the full answer to its oldest sync. */
  finish(): void {
    this.#syncs.shift();
    if (this.#syncs.size === 0) this.stop();
  }

  stop(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
  }

  #tell(): void {
    this.#timer = undefined;
    // Newest first, since one report also covers the older syncs that lack the same servers.
    let covered = Infinity;
    for (let i = this.#syncs.size - 1; i >= 0; i--) {
      const sync = this.#syncs.peek(i)!;
      if (sync.hasNews && sync.lagging.size < covered) {
        covered = sync.lagging.size;
        this.#report(i + 1, sync.lagging);
      }
      sync.hasNews = false;
    }
  }
}
