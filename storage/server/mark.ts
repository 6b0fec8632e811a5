import type { ErrorData } from "../../protocol/error_data.ts";

type FailedRun = readonly [first: number, last: number, error: ErrorData];

/** How far a session's commits have got. It is stored with their data, so a replay can be told. */
export interface Mark {
  /** The last commit that was decided. */
  readonly n: number;
  /** The era in which that was. */
  readonly era: number;
  /** The last commit that failed, which takes down those that had read it. */
  readonly lastFailed: number;
  /** The failures that the client may not have seen. Every other commit was applied. */
  readonly failures: readonly FailedRun[];
}

export const NO_MARK: Mark = { n: 0, era: 0, lastFailed: 0, failures: [] };

/** Past this many runs of failures, the oldest commits' outcomes are given up as unknown. */
const MAX_RUNS = 256;

/** The answer to a replay whose first answer is no longer on record. */
export const FORGOTTEN: ErrorData = {
  name: "ConnectionError",
  message: "The write was resent too late for the server to know whether it had applied it",
  code: "expired",
  outcome: "unknown",
};

/** The first answer to commit `n`: its error, or `undefined` if it was applied. */
export function recordedFailure(mark: Mark, n: number): ErrorData | undefined {
  return mark.failures.find(([first, last]) => first <= n && n <= last)?.[2];
}

/** The mark after a commit that failed with `error`, or was applied. */
export function advance(
  mark: Mark,
  { n, settled }: { n: number; settled: number },
  { era, error }: { era: number; error: ErrorData | undefined },
): Mark {
  let failures = mark.failures;
  if (failures.length > 0 && failures[0][1] <= settled) {
    failures = failures.filter(([, last]) => last > settled);
  }
  if (!error) return { n, era, lastFailed: mark.lastFailed, failures };

  const previous = failures.at(-1);
  failures = previous?.[1] === n - 1 && JSON.stringify(previous[2]) === JSON.stringify(error)
    ? [...failures.slice(0, -1), [previous[0], n, error]]
    : [...failures, [n, n, error]];
  if (failures.length > MAX_RUNS) {
    failures = [[failures[0][0], failures[1][1], FORGOTTEN], ...failures.slice(2)];
  }
  return { n, era, lastFailed: n, failures };
}
