import type { Timer } from "../../../protocol/async/clock.ts";
import { oncePerTick } from "../../../protocol/async/once_per_tick.ts";
import { Pauses } from "../../endpoint/pauses.ts";
import type { Context, FirstLane, Lane } from "./context.ts";

/**
 * Deno reads no socket between up to 60 immediates, so after so many milliseconds a round waits for a
 * pause. That idles for a millisecond, so it is done less often while one client has the server to itself.
 */
const LONGEST_BUSY = { shared: 2, alone: 12 };
/** The server counts as shared for this many milliseconds after frames from two connections. */
const SHARED_FOR = 5_000;

/**
 * The server's one thread of control. Connections only queue requests; a round runs one lane after
 * another, so no check and the act that depends on it are ever parted by a change to an access list.
 */
export class Rounds {
  readonly #schedule: () => void;
  readonly #context: Context;
  readonly #pauses: Pauses;
  readonly #first: FirstLane;
  readonly #lanes: readonly Lane[];
  readonly #defer: (job: () => void) => void;
  #running: Promise<void> | undefined;
  #stopped = false;
  #wasWoken = false;
  /** Milliseconds spent in rounds since the sockets were last known to be read. */
  #busy = 0;
  #rest: Timer | undefined;
  #lastHeard: unknown;
  #sharedUntil = 0;

  /** `defer` should run its job after pending I/O, so that requests which came together share it. */
  constructor(
    context: Context,
    { first, lanes }: { first: FirstLane; lanes: readonly Lane[] },
    defer: (job: () => void) => void,
  ) {
    this.#context = context;
    this.#pauses = Pauses.of(context.clock);
    this.#first = first;
    this.#defer = defer;
    this.#lanes = [first, ...lanes];
    this.#schedule = oncePerTick(() => {
      if (!this.#stopped) this.#running ??= this.#round();
    }, (run) => {
      if (!this.#isRestDue || this.#stopped) return defer(run);
      this.#busy = 0;
      this.#rest = this.#pauses.after(run);
    });
  }

  /** Asks for a round. One that is under way schedules it as it ends, so that a rest is not spent working. */
  readonly wake = (): void => {
    if (this.#running) this.#wasWoken = true;
    else this.#schedule();
  };

  /** A connection has read a frame. */
  heard(connection: unknown): void {
    if (connection !== this.#lastHeard) this.#sharedUntil = this.#context.clock.now() + SHARED_FOR;
    this.#lastHeard = connection;
    // A frame that had waited for a pause does not show that the sockets have just been read.
    if (!this.#pauses.isInUse) this.#busy = 0;
    this.wake();
  }

  /** Lets the round in progress end, and starts no other. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#rest?.cancel();
    await this.#running;
    for (const lane of this.#lanes) lane.stop?.();
  }

  get #isRestDue(): boolean {
    const isShared = this.#context.clock.now() < this.#sharedUntil;
    return this.#busy >= LONGEST_BUSY[isShared ? "shared" : "alone"];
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
    // If nothing has asked for a round by then, the thread is idle and reads its sockets anyway.
    else if (this.#isRestDue) this.#defer(() => this.#busy = 0);
  }
}
