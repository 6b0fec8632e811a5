import type { Timer } from "../../../protocol/async/clock.ts";
import type { Context, Lane } from "./context.ts";
import { logStoreFailure } from "./store_failure.ts";

/** After a slice, a chore rests this many times as long as it took, and at least a millisecond. */
const REST = 2;
/** A slice that took very long was more likely held up than costly. */
const LONGEST_REST = 100;

/** Long work of the server's own. It does one short slice up to each `yield`, and others run in between. */
export type Job = () => AsyncGenerator<void, void>;

/** Runs a job slice by slice, whenever it is asked to. */
export class Chore implements Lane {
  readonly #context: Context;
  readonly #job: Job;
  readonly #retry: number | undefined;
  #running: AsyncGenerator<void, void> | undefined;
  #isAsked = false;
  #rest: Timer | undefined;

  /** With `retry`, a job that fails starts over after so many milliseconds. */
  constructor(context: Context, job: Job, retry?: number) {
    this.#context = context;
    this.#job = job;
    this.#retry = retry;
  }

  get hasWork(): boolean {
    return !this.#rest && (this.#isAsked || !!this.#running);
  }

  /** Runs the job from its start, after any run that is under way. */
  start(): void {
    this.#isAsked = true;
    this.#context.wake();
  }

  async run(): Promise<void> {
    if (!this.#running) [this.#running, this.#isAsked] = [this.#job(), false];
    const { clock } = this.#context;
    const began = clock.now();
    try {
      if ((await this.#running.next()).done) this.#running = undefined;
      else this.#pause(Math.max(1, Math.min(LONGEST_REST, REST * (clock.now() - began))));
    } catch (error) {
      logStoreFailure(this.#context, error);
      this.#running = undefined;
      if (this.#retry === undefined) return;
      this.#isAsked = true;
      this.#pause(this.#retry);
    }
  }

  stop(): void {
    this.#rest?.cancel();
  }

  #pause(milliseconds: number): void {
    this.#rest = this.#context.clock.after(milliseconds, () => {
      this.#rest = undefined;
      this.#context.wake();
    });
  }
}
