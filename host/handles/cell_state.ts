import type { AuthorizationError, PosternError } from "../../protocol/errors/errors.ts";
import type { DocumentEntry, Entry } from "../mirror/entries.ts";

/**
 * All that a cell can be. `stale` means that it has not been confirmed on the current connection,
 * and `pending` that it shows a write which the server has not acknowledged.
 */
export type CellState<T> =
  | { readonly status: "loading" }
  | {
    readonly status: "ready";
    readonly value: T;
    readonly stale: boolean;
    readonly pending: boolean;
  }
  | { readonly status: "absent"; readonly stale: boolean; readonly pending: boolean }
  | { readonly status: "denied"; readonly error: AuthorizationError }
  | { readonly status: "failed"; readonly error: PosternError };

export const LOADING: { readonly status: "loading" } = Object.freeze({ status: "loading" });

/** The state of an entry whose content can't be had. */
export function unreadableState(
  { space, error }: Entry,
): Extract<CellState<never>, { error: unknown }> | undefined {
  if (space.status === "denied") {
    return { status: "denied", error: space.error as AuthorizationError };
  }
  const failure = space.error ?? error;
  return failure && { status: "failed", error: failure };
}

export function isStale({ space, copy }: DocumentEntry): boolean {
  return space.status !== "live" || copy.version === undefined;
}

type Fields = Partial<Record<"status" | "value" | "stale" | "pending" | "error", unknown>>;

/** `next`, frozen, or `last` if that says the same. */
export function stableState<State extends Fields>(last: State | undefined, next: State): State {
  const isSame = last && last.status === next.status && last.error === next.error &&
    last.stale === next.stale && last.pending === next.pending && last.value === next.value;
  return isSame ? last : Object.freeze(next);
}
