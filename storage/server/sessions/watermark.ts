import type { ErrorData } from "../../../protocol/errors/error_data.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { jsonSize } from "../cache/json_size.ts";

/** Commits that failed alike. One without its `error` was rejected. */
type FailedRun = readonly [first: number, last: number, error?: ErrorData];

/** How far a session's commits have got. It is stored with their data, so a replay can be told. */
export interface Watermark {
  /** The last commit that was decided. */
  readonly n: number;
  /** The retention period in which that was. The field has its stored name. */
  readonly era: number;
  /** The last commit that failed, which takes down those that had read it. */
  readonly lastFailed: number;
  /** The last commit that conflicted, which takes down those that must follow it. */
  readonly lastConflict?: number;
  /** The failures that the client may not have seen. Every other commit was applied. */
  readonly failures: readonly FailedRun[];
  /** Results of unacknowledged events, by commit number. An entry with no result means that those up to it were dropped. */
  readonly results?: readonly (readonly [n: number, result?: Json])[];
}

export const NO_WATERMARK: Watermark = { n: 0, era: 0, lastFailed: 0, failures: [] };

/** Only the latest runs keep their causes. Past `MAX_RUNS`, the oldest outcomes are given up. */
const RUNS_WITH_CAUSES = 256;
const MAX_RUNS = 16_384;

/** An event whose result is not kept, and whose answer was lost, is told that its outcome is unknown. */
const MAX_RESULTS = 256;
const MAX_RESULT_BYTES = 16_384;

const REJECTED: ErrorData = {
  name: "ConnectionError",
  message: "The write was rejected, and the answer that gave the cause was lost",
  code: "lost",
  outcome: "rejected",
};

/** The answer to a replay whose first answer is no longer on record. */
export const FORGOTTEN: ErrorData = {
  name: "ConnectionError",
  message: "The write was resent too late for the server to know whether it had applied it",
  code: "expired",
  outcome: "unknown",
};

/** The first answer to commit `n`: its error, or `undefined` if it was applied. */
export function recordedFailure(watermark: Watermark, n: number): ErrorData | undefined {
  const run = watermark.failures.find((run) => n <= run[1]);
  return run && run[0] <= n ? run[2] ?? REJECTED : undefined;
}

/** Whether a commit was sent behind one that has conflicted, and so would overtake its next run. */
export function followsConflict(
  { lastConflict = 0 }: Watermark,
  { follows }: { follows?: number },
): boolean {
  return follows !== undefined && follows <= lastConflict;
}

/** The watermark after a commit that failed with `error`, or was applied. */
export function advance(
  watermark: Watermark,
  { n, settled }: { n: number; settled: number },
  { era, error, result }: { era: number; error: ErrorData | undefined; result?: Json },
): Watermark {
  let failures = watermark.failures;
  if (failures.length > 0 && failures[0][1] <= settled) {
    failures = failures.filter(([, last]) => last > settled);
  }
  const results = watermark.results || result !== undefined
    ? withResult(watermark, { n, settled }, result)
    : undefined;
  const lastConflict = error?.name === "ConflictError" ? n : watermark.lastConflict;
  if (!error) return { n, era, lastFailed: watermark.lastFailed, lastConflict, failures, results };

  const runs = [...failures];
  const previous = runs.at(-1);
  if (previous?.[1] === n - 1 && JSON.stringify(previous[2]) === JSON.stringify(error)) {
    runs[runs.length - 1] = [previous[0], n, error];
  } else runs.push([n, n, error]);
  const aged = runs.length - 1 - RUNS_WITH_CAUSES;
  const [first, last, cause] = runs[aged] ?? [];
  // A conflict must stay one, since it makes its transaction run again.
  if (cause?.outcome === "rejected" && cause.name !== "ConflictError") runs[aged] = [first, last];
  if (runs.length > MAX_RUNS) runs.splice(0, 2, [runs[0][0], runs[1][1], FORGOTTEN]);
  return { n, era, lastFailed: n, lastConflict, failures: runs, results };
}

function withResult(
  watermark: Watermark,
  { n, settled }: { n: number; settled: number },
  result: Json | undefined,
): Watermark["results"] {
  let results = watermark.results?.filter(([at]) => at > settled) ?? [];
  if (result !== undefined && jsonSize(result) > MAX_RESULT_BYTES) results = [[n]];
  else if (result !== undefined && results.push([n, result]) > MAX_RESULTS) {
    results.splice(0, 2, [results[1][0]]);
  }
  return results.length > 0 ? results : undefined;
}

/** What an applied commit first returned. Only an event returns anything. */
export function recordedResult(
  { results = [] }: Watermark,
  { n, event }: { n: number; event?: unknown },
): { result?: Json; error?: ErrorData } {
  if (!event) return {};
  const [at, result] = results.find(([at]) => at >= n) ?? [];
  if (at !== undefined && result === undefined) return { error: FORGOTTEN };
  return at === n ? { result } : {};
}
