import type { Clock, Timer } from "../../../protocol/async/clock.ts";

/** The wall clock can jump, so it is read again this often while an alarm is set. */
const LONGEST_WAIT = 10_000;

/** Calls back once the wall clock has reached a time. */
export class Alarm {
  readonly #clock: Clock;
  readonly #ring: () => void;
  #timer: Timer | undefined;

  constructor(clock: Clock, ring: () => void) {
    this.#clock = clock;
    this.#ring = ring;
  }

  /** Replaces the time that was set. With `Infinity` it never rings. */
  set(time: number): void {
    this.#timer?.cancel();
    if (time === Infinity) return;
    const wait = Math.max(0, Math.min(LONGEST_WAIT, time - this.#clock.now()));
    this.#timer = this.#clock.after(
      wait,
      () => time <= this.#clock.now() ? this.#ring() : this.set(time),
    );
  }
}
