import { callSafely, type Stop } from "../../protocol/async/listeners.ts";
import { oncePerTick } from "../../protocol/async/once_per_tick.ts";
import { Action, releaseUnread } from "./graph.ts";

/** The value or the error of a demanded computation. */
export type Result<T> = { readonly value: T } | { readonly error: unknown };

/** Runs the actions that are demanded, once per batch of changes and in dependency order. */
export class Scheduler {
  /** Decides when stale sinks are brought up to date. By default, at the end of the tick. */
  defer: (flush: () => void) => void = (flush) => void Promise.resolve().then(flush);
  #queue: (() => void)[] = [];
  #after: (() => void)[] = [];
  readonly #flushSoon = oncePerTick(() => this.flush(), (flush) => this.defer(flush));

  action<T>(compute: () => T): Action<T> {
    return new Action(compute);
  }

  /**
   * Demands `read`, and reports its result now and after each change, until the returned function
   * is called.
   */
  sink<T>(read: () => T, listener: (result: Result<T>) => void): Stop {
    let stopped = false;
    let failed: boolean | undefined;
    let latest: unknown;
    let changed = false;
    const note = (result: unknown, isError: boolean) => {
      changed = result !== latest || isError !== failed;
      latest = result;
      failed = isError;
    };
    const sink = new Action(() => {
      try {
        note(read(), false);
      } catch (error) {
        note(error, true);
      }
    }, () => {
      if (this.#queue.push(update) === 1) this.#flushSoon();
    });
    const update = () => {
      if (stopped) return;
      changed = false;
      sink.refresh();
      if (changed) callSafely(listener, failed ? { error: latest } : { value: latest as T });
    };
    update();
    releaseUnread();
    return () => {
      stopped = true;
      releaseUnread(sink);
    };
  }

  /** Runs an action again although nothing that it read has changed. */
  invalidateAction(action: Action): void {
    action.invalidate();
  }

  /**
   * Runs `job` once the sinks that are being brought up to date have all called their listeners.
   */
  afterFlush(job: () => void): void {
    this.#after.push(job);
  }

  /** Brings every sink up to date now. Otherwise that happens at the end of the tick. */
  flush(): void {
    while (this.#queue.length > 0) {
      const queue = this.#queue;
      this.#queue = [];
      for (const update of queue) update();
      for (const job of this.#after.splice(0)) job();
      releaseUnread();
    }
  }
}
