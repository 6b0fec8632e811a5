import { oncePerTick } from "../../../protocol/async/once_per_tick.ts";
import { afterIo } from "../../endpoint/after_io.ts";
import type { Context, FirstLane, Lane } from "./context.ts";

/** After so many milliseconds of rounds, the next one waits until the sockets have been read. */
const LONGEST_BUSY = 2;

/**
 * The server's one thread of control. Connections only queue requests; a round runs one lane after
 * another, so no check and the act that depends on it are ever parted by a change to an access list.
 */
export class Rounds {
  readonly #schedule: () => void;
  readonly #context: Context;
  readonly #first: FirstLane;
  readonly #lanes: readonly Lane[];
  #running: Promise<void> | undefined;
  #stopped = false;
  #wasWoken = false;
  #isScheduled = false;
  /** Milliseconds spent in rounds since the sockets were last known to be read. */
  #busy = 0;

  /** `defer` should run its job after pending I/O, so that requests which came together share it. */
  constructor(
    context: Context,
    { first, lanes }: { first: FirstLane; lanes: readonly Lane[] },
    defer: (job: () => void) => void,
  ) {
    this.#context = context;
    this.#first = first;
    this.#lanes = [first, ...lanes];
    this.#schedule = oncePerTick(() => {
      this.#isScheduled = false;
      if (!this.#stopped) this.#running ??= this.#round();
    }, (run) => {
      this.#isScheduled = true;
      if (this.#busy < LONGEST_BUSY) return defer(run);
      this.#busy = 0;
      afterIo(run, defer);
    });
  }

  /** Asks for a round. One that is under way schedules it as it ends. */
  readonly wake = (): void => {
    if (this.#running) this.#wasWoken = true;
    else this.#schedule();
  };

  /** Notes that a socket was read. If no round was due, the thread has been waiting on all of them. */
  socketRead(): void {
    if (!this.#running && !this.#isScheduled) this.#busy = 0;
  }

  /** Lets the round in progress end, and starts no other. */
  async stop(): Promise<void> {
    this.#stopped = true;
    await this.#running;
    for (const lane of this.#lanes) lane.stop?.();
  }

  async #round(): Promise<void> {
    // Waiting first makes sure that `#running` is set before the end of this method clears it.
    await undefined;
    const began = this.#context.clock.now();
    this.#wasWoken = false;
    this.#first.look();
    for (const lane of this.#lanes) {
      if (!lane.hasWork) continue;
      // A grant may have ended, and requests have come since, while an earlier lane was waiting.
      this.#first.look();
      if (lane !== this.#first && this.#first.hasWork) {
        this.#context.ownership.verify();
        await this.#first.run();
        this.#first.look();
      }
      this.#context.ownership.verify();
      await lane.run(this.#context.clock.now() - began);
    }
    this.#context.cache.trim();
    this.#busy += Math.max(0, this.#context.clock.now() - began);
    this.#running = undefined;
    if (this.#wasWoken || this.#lanes.some((lane) => lane.hasWork)) this.wake();
  }
}
