import { ConnectionError } from "../errors/errors.ts";
import { abortable } from "./abortable.ts";
import type { Clock } from "./clock.ts";

interface TimeoutOptions {
  readonly clock: Pick<Clock, "after">;
  readonly milliseconds: number;
  /** Makes the error to reject with when the time is up. */
  readonly late: (milliseconds: number) => Error;
  /** Ends the job early. */
  readonly signal?: AbortSignal;
}

/**
 * Gives `job` a signal that fires at the timeout, and then stops waiting, even if the job ignores
 * the signal.
 */
export async function withTimeout<T>(
  job: (signal: AbortSignal) => Promise<T>,
  { clock, milliseconds, late, signal: ended }: TimeoutOptions,
): Promise<T> {
  const watchdog = new AbortController();
  const timer = clock.after(milliseconds, () => watchdog.abort(late(milliseconds)));
  const signal = ended ? AbortSignal.any([watchdog.signal, ended]) : watchdog.signal;
  try {
    return await abortable({ signal }, () => job(signal));
  } finally {
    timer.cancel();
  }
}

/** Makes a `late` option whose error is retriable. */
export function tookTooLong(what: string): TimeoutOptions["late"] {
  return (milliseconds) =>
    new ConnectionError(`${what} took more than ${milliseconds} ms`, {
      code: "silent",
      retriable: true,
    });
}
