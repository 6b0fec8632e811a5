import type { Timer } from "../../../protocol/async/clock.ts";
import { oncePerTick } from "../../../protocol/async/once_per_tick.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { Admission } from "../sessions/admission.ts";
import { Commits } from "../commit/commits.ts";
import type { Context, Lane } from "./context.ts";
import { Creation } from "../sessions/creation.ts";
import { Delivery } from "../sessions/delivery.ts";
import { Eras } from "../sessions/retention.ts";
import { Queries } from "../queries/queries.ts";
import { Events } from "../serving/events.ts";
import { Expiries } from "../sharing/expiries.ts";
import { Tasks } from "./tasks.ts";
import { Turns } from "../commit/turns.ts";
import { Views } from "../views/views.ts";

/** Deno reads no socket between up to 60 immediates, so after this many milliseconds a round waits for a timer. */
const LONGEST_BUSY = 20;

/**
 * The server's one thread of control. Connections only queue requests; a round takes each kind in
 * turn, so no check and the act that depends on it are ever parted by a change to an access list.
 */
export class Rounds {
  readonly creation: Creation;
  readonly admission: Admission;
  readonly delivery: Delivery;
  readonly turns: Turns;
  readonly eras: Eras;
  readonly tasks: Tasks;
  readonly commits: Commits;
  readonly events: Events;
  readonly queries: Queries;
  readonly expiries: Expiries;
  readonly views = new Views();
  readonly wake: () => void;
  readonly #context: Context;
  readonly #lanes: readonly Lane[];
  #running: Promise<void> | undefined;
  #stopped = false;
  /** Milliseconds spent in rounds since the sockets were last known to be read. */
  #busy = 0;
  #rest: Timer | undefined;

  /** `defer` should run its job after pending I/O, so that requests which came together share it. */
  constructor(context: Context, defer: (job: () => void) => void) {
    this.#context = context;
    this.creation = new Creation(context, (space) => this.admission.hold(space));
    this.admission = new Admission(context, (space: DID) => this.creation.has(space));
    this.delivery = new Delivery(context);
    this.turns = new Turns(context);
    this.eras = new Eras(context);
    this.tasks = new Tasks(context);
    this.queries = new Queries(context, this.tasks);
    this.views.sources.set("query", this.queries);
    this.events = new Events(context, this);
    this.expiries = new Expiries(context);
    this.commits = new Commits(context, this);
    const { creation, admission, delivery, views, events, commits, tasks, eras } = this;
    this.#lanes = [
      this.expiries,
      creation,
      admission,
      delivery,
      views,
      events,
      commits,
      tasks,
      eras,
    ];
    this.wake = oncePerTick(() => {
      if (!this.#stopped) this.#running ??= this.#round();
    }, (run) => {
      if (this.#busy < LONGEST_BUSY || this.#stopped) return defer(run);
      this.#busy = 0;
      this.#rest = context.clock.after(1, run);
    });
  }

  /** A connection has read a frame. */
  heard(): void {
    this.#busy = 0;
    this.wake();
  }

  /** Lets the round in progress end, and starts no other. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#rest?.cancel();
    this.eras.stop();
    this.expiries.stop();
    this.turns.close();
    await this.#running;
    this.tasks.stop();
  }

  async #round(): Promise<void> {
    // Waiting first makes sure that `#running` is set before the end of this method clears it.
    await undefined;
    const began = this.#context.clock.now();
    this.expiries.look();
    for (const lane of this.#lanes) {
      if (!lane.hasWork) continue;
      // A grant may have ended, and requests have come since, while an earlier lane was waiting.
      this.expiries.look();
      if (lane !== this.expiries && this.expiries.hasWork) {
        this.#context.ownership.verify();
        await this.expiries.run();
        this.expiries.look();
      }
      this.#context.ownership.verify();
      await lane.run();
    }
    this.#context.cache.trim();
    this.#busy += Math.max(0, this.#context.clock.now() - began);
    this.#running = undefined;
    if (this.#lanes.some((lane) => lane.hasWork)) this.wake();
  }
}
