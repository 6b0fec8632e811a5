import type { Clock } from "../../../protocol/async/clock.ts";
import type { CountView } from "./count_view.ts";

/** How long a count is kept without a watcher, in milliseconds. */
export const IDLE_LIFETIME = 10 * 60_000;
/** The most that are kept, and the most memory that each may take. */
const MOST_IDLE = 128;
const MOST_MEMORY = 2 ** 18;
/** A count that took fewer slices is made again sooner than it is worth keeping. */
const FEWEST_SLICES = 8;

/**
 * The counts that were slow to make, and that nobody watches just now. Commits keep them current, so a
 * reconnect, a reload or the next request does not count again.
 */
export class IdleCounts {
  readonly #clock: Clock;
  /** When each lost its last watcher, oldest first. None keeps its space in memory. */
  readonly #since = new Map<WeakRef<CountView>, number>();
  readonly #references = new WeakMap<CountView, WeakRef<CountView>>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Whether a count without watchers may be kept, or may still be. A search is costly to keep current. */
  static wants({ loading, slices, ownMemory, tallies }: CountView): boolean {
    return !loading && slices >= FEWEST_SLICES && ownMemory <= MOST_MEMORY &&
      tallies.every(({ isShort, isFull, plan }) => !isShort && !isFull && !plan.filter.search);
  }

  add(view: CountView): void {
    const reference = new WeakRef(view);
    this.#references.set(view, reference);
    this.#since.set(reference, this.#clock.now());
    this.trim();
  }

  delete(view: CountView): void {
    this.#since.delete(this.#references.get(view)!);
  }

  /** Closes those that are too old, and the oldest of too many. */
  trim(): void {
    for (const [reference, since] of this.#since) {
      if (this.#since.size <= MOST_IDLE && this.#clock.now() - since < IDLE_LIFETIME) return;
      this.#since.delete(reference);
      reference.deref()?.close();
    }
  }
}
