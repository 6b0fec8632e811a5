import type { Clock } from "../../protocol/async/clock.ts";
import { oncePerTick } from "../../protocol/async/once_per_tick.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Activity } from "../../protocol/threads/activity.ts";
import { FairQueue } from "../../protocol/util/fair_queue.ts";
import type { Suspect } from "./offences.ts";

/** Runs `job`, and stops it if it takes over `limit` milliseconds. Returns whether it finished. */
export type Watchdog = (job: () => void, limit: number) => boolean;

/** No job starts after this many milliseconds of a slice, so that the thread reads its messages. */
const SLICE = 10;

/**
 * After a job that took longer than a slice, its principal rests for this part of that time. Others'
 * events need several round trips, and would otherwise wait for a slow job in each.
 */
const REST = 0.1;

interface TimeShareOptions {
  readonly clock: Clock;
  /** How long one job may run, in milliseconds. */
  readonly limit: number;
  readonly watchdog: Watchdog;
  /** Runs a job once the messages that have come are read, so that their events share a slice. */
  readonly defer?: (job: () => void) => void;
  readonly activity: Activity;
  /** Called when a slice was stopped, with the pattern code that its last job ran, if any. */
  stopped(suspect: Suspect | undefined): void;
}

/**
 * Shares the serving thread among principals. All pattern code runs in its jobs. The watchdog guards
 * a whole slice of jobs, since guarding each would cost more than a small handler does.
 */
export class TimeShare {
  readonly #options: TimeShareOptions;
  readonly #queue = new FairQueue<() => void>();
  /** For each principal who is resting, the jobs that have come due since. */
  readonly #resting = new Map<string, (() => void)[]>();
  readonly #runSoon: () => void;
  #state: "idle" | "running" | "paused" | "ended" = "idle";
  #sliceStart = 0;
  #suspect: Suspect | undefined;

  constructor(options: TimeShareOptions) {
    this.#options = options;
    this.#runSoon = oncePerTick(() => this.#runSlice(), options.defer);
  }

  /** Whether the running job should put off the rest of its work to another job. */
  get isSliceOver(): boolean {
    return Math.abs(this.#options.clock.now() - this.#sliceStart) >= SLICE;
  }

  add(principal: DID, job: () => void): void {
    this.#queue.push(principal, job);
    if (this.#state === "idle") this.#runSoon();
  }

  /** Runs pattern code inside a job, and blames `suspect` if that job is stopped. */
  runAs<T>(suspect: Suspect, code: () => T): T {
    this.#suspect = suspect;
    return this.#options.activity.run(suspect.work, code);
  }

  /** Runs `code` as a job of its own. */
  run<T>(suspect: Suspect, code: () => T): Promise<T> {
    return new Promise((resolve) =>
      this.add(
        suspect.principal,
        () => resolve(new Promise((ran) => ran(this.runAs(suspect, code)))),
      )
    );
  }

  /** No job runs after this. */
  end(): void {
    this.#state = "ended";
  }

  #runSlice(): void {
    if (this.#state !== "idle" || this.#queue.size === 0) return;
    const { clock, limit, watchdog, stopped } = this.#options;
    this.#state = "running";
    this.#suspect = undefined;
    this.#sliceStart = clock.now();
    try {
      if (watchdog(() => this.#runJobs(), limit + SLICE)) return;
      this.end();
      stopped(this.#suspect);
    } finally {
      if (this.#state === "running") this.#afterSlice();
    }
  }

  #runJobs(): void {
    const { clock, limit } = this.#options;
    for (let next; !this.isSliceOver && (next = this.#queue.shift());) {
      const [principal, job] = next;
      const putOff = this.#resting.get(principal);
      if (putOff) {
        putOff.push(job);
        continue;
      }
      const start = clock.now();
      this.#suspect = undefined;
      job();
      const cost = Math.min(clock.now() - start, limit);
      this.#queue.charge(principal, cost / SLICE);
      if (cost > SLICE) this.#rest(principal as DID, cost * REST);
    }
  }

  #rest(principal: DID, milliseconds: number): void {
    const putOff: (() => void)[] = [];
    this.#resting.set(principal, putOff);
    this.#options.clock.after(milliseconds, () => {
      this.#resting.delete(principal);
      for (const job of putOff) this.add(principal, job);
    });
  }

  #afterSlice(): void {
    this.#state = this.#queue.size > 0 || this.isSliceOver ? "paused" : "idle";
    if (this.#state === "idle") return;
    this.#options.clock.after(1, () => {
      if (this.#state === "paused") this.#state = "idle";
      this.#runSlice();
    });
  }
}
