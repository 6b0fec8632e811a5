import type { Clock, Timer } from "./clock.ts";

/** A clock whose timers can all be cancelled at once, without the help of whoever set them. */
export class ScopedClock implements Clock {
  readonly #clock: Clock;
  readonly #timers = new Set<Timer>();
  #stopped = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  readonly now = (): number => this.#clock.now();
  readonly random = (): number => this.#clock.random();
  readonly token = (bytes: number): string => this.#clock.token(bytes);

  after(milliseconds: number, callback: () => void): Timer {
    if (this.#stopped) return { cancel() {} };
    const timer = this.#clock.after(milliseconds, () => {
      this.#timers.delete(timer);
      callback();
    });
    this.#timers.add(timer);
    return { cancel: () => void (this.#timers.delete(timer) && timer.cancel()) };
  }

  /** Cancels every timer, and any that is set later. */
  stop(): void {
    this.#stopped = true;
    for (const timer of this.#timers) timer.cancel();
    this.#timers.clear();
  }
}
