import type { Clock, Timer } from "../../../protocol/async/clock.ts";

/** How many times a second a room's changes are sent. A second's worth may come in a burst. */
const TICKS_PER_SECOND = 60;

/** Runs a job when asked, but no more often than `TICKS_PER_SECOND`. Requests past that share one later run. */
export class Pace {
  readonly #clock: Clock;
  readonly #job: () => void;
  #allowance = TICKS_PER_SECOND;
  #countedAt: number;
  #timer: Timer | undefined;

  constructor(clock: Clock, job: () => void) {
    this.#clock = clock;
    this.#job = job;
    this.#countedAt = clock.now();
  }

  request(): void {
    if (this.#timer) return;
    const now = this.#clock.now();
    const earned = Math.max(0, now - this.#countedAt) * TICKS_PER_SECOND / 1000;
    this.#countedAt = now;
    this.#allowance = Math.min(TICKS_PER_SECOND, this.#allowance + earned) - 1;
    if (this.#allowance >= 0) return this.#job();
    this.#allowance = Math.max(-1, this.#allowance);
    this.#timer = this.#clock.after(Math.ceil(-this.#allowance * 1000 / TICKS_PER_SECOND), () => {
      this.#timer = undefined;
      this.#job();
    });
  }

  stop(): void {
    this.#timer?.cancel();
  }
}
