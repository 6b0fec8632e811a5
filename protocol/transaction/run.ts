// One run of a transaction's or a handler's function.
import type { Commit, PieceEvent } from "../document/commit.ts";
import { PosternError, ValidationError } from "../errors/errors.ts";

/** How a run ended. */
export type RunResult<T> = { readonly value: T } | { readonly thrown: unknown };

/** What a handler's later runs take from its first: the prefix of its new ids, and the items that it saw. */
export type RunMemory = Pick<PieceEvent, "seed" | "anchors">;

/** A write that has conflicted this often asks the server for a turn. */
export const CONFLICTS_BEFORE_TURN = 2;

/** Calls a transaction's function. `what` names it if it turns out to be asynchronous. */
export function runSynchronously<T>(body: () => T, what: string): RunResult<T> {
  try {
    return { value: refusePromise(body(), what) };
  } catch (thrown) {
    return { thrown };
  }
}

export function refusePromise<T>(value: T, what: string): T {
  if (!(value instanceof Promise)) return value;
  value.catch(() => {});
  const message = `${what} must be synchronous: remove async and await, since reads need neither`;
  throw new ValidationError(message, { code: "async" });
}

/**
 * What the server must accept for a run's result to stand, or `undefined` if it has no say. What the
 * app's own code threw counts only if what it had read is still so.
 */
export function commitOf(result: RunResult<unknown>, commit: Commit): Commit | undefined {
  const { writes, reads, access, event } = commit;
  if ("value" in result) return writes.length > 0 || reads || access || event ? commit : undefined;
  const isOwn = !(result.thrown instanceof PosternError) || result.thrown.reason !== undefined;
  return reads && isOwn ? { writes: [], reads } : undefined;
}
