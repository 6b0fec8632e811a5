import type { Clock, Timer } from "../../protocol/async/clock.ts";

/** How often one pause may start over, so that those who keep joining can't make it last. */
const MOST_RESTARTS = 4;

const byClock = new WeakMap<Clock, Pauses>();

/**
 * Deno reads its sockets only when the thread is idle. If each kind of long work had its own timer, one's
 * would run out while another worked, and the thread would never be idle. So they all wait for one.
 */
export class Pauses {
  readonly #clock: Clock;
  readonly #waiting = new Set<() => void>();
  #timer: Timer | undefined;
  #restarts = 0;
  #isEnding = false;

  /** The pauses of the thread that runs on `clock`. */
  static of(clock: Clock): Pauses {
    if (!byClock.has(clock)) byClock.set(clock, new Pauses(clock));
    return byClock.get(clock)!;
  }

  private constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Whether any long work is waiting for a pause, or has just been resumed after one. */
  get isInUse(): boolean {
    return this.#isEnding || this.#waiting.size > 0;
  }

  /** Runs `job` after a pause of a millisecond. Those who are already waiting wait for that too. */
  after(job: () => void): Timer {
    const resume = () => job();
    this.#waiting.add(resume);
    if (!this.#timer || this.#restarts++ < MOST_RESTARTS) {
      this.#timer?.cancel();
      this.#timer = this.#clock.after(1, () => this.#end());
    }
    return {
      cancel: () => {
        if (this.#waiting.delete(resume) && this.#waiting.size === 0) this.#stopTimer();
      },
    };
  }

  #end(): void {
    this.#stopTimer();
    this.#isEnding = true;
    try {
      for (const resume of [...this.#waiting]) if (this.#waiting.delete(resume)) resume();
    } finally {
      this.#isEnding = false;
    }
  }

  #stopTimer(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
    this.#restarts = 0;
  }
}
