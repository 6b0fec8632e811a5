import type { ManualClock } from "./manual_clock.ts";

/** Carries deliveries one way, in order. */
export class Pipe {
  /** Characters that were sent and have not arrived. */
  backlog = 0;
  /** Characters a millisecond. */
  speed = Infinity;
  lastArrival = 0;
  readonly #clock: ManualClock;
  readonly #latency: () => number;
  #held: (() => void)[] | undefined;
  #lastDue = 0;

  constructor(clock: ManualClock, latency: () => number) {
    this.#clock = clock;
    this.#latency = latency;
  }

  send(deliver: () => void, size = 0): void {
    this.backlog += size;
    const dispatch = () => {
      this.#lastDue = Math.max(this.#lastDue, this.#clock.elapsed + this.#latency()) +
        size / this.speed;
      this.#clock.at(this.#lastDue, () => {
        this.backlog -= size;
        this.lastArrival = this.#clock.elapsed;
        deliver();
      });
    };
    if (this.#held) this.#held.push(dispatch);
    else dispatch();
  }

  /** Keeps back what is sent from now on. */
  hold(): void {
    this.#held ??= [];
  }

  /** Lets what was kept back go on, and resolves when the world has dealt with it. */
  release(): Promise<void> {
    const held = this.#held;
    this.#held = undefined;
    for (const dispatch of held ?? []) dispatch();
    return this.#clock.idle();
  }
}
