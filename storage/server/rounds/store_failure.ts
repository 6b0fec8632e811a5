// What clients are told when the store fails. Its own words stay in the log.
import type { ErrorData } from "../../../protocol/errors/error_data.ts";
import { messageOf, StoreError } from "../../../protocol/errors/errors.ts";
import type { Context } from "./context.ts";
import type { Space } from "../cache/space.ts";

/** Holds a session: it keeps its writes, and reopens after a backoff. */
export const STORE_UNAVAILABLE: ErrorData = {
  name: "StoreError",
  message: "The server's store is not available",
  code: "unavailable",
  retriable: true,
};

/** Holds a session in the same way, until a deleted space's rows are gone. */
export const STILL_PURGING: ErrorData = {
  ...STORE_UNAVAILABLE,
  message: "The space was deleted, and the server is still erasing its content",
};

export function logStoreFailure({ settings }: Context, error: unknown): void {
  settings.log({ event: "store.failed", cause: messageOf(error) });
}

/** The final answer for what a failed write held, or `undefined` if it has to be found out. */
export function writeFailure(error: unknown): ErrorData | undefined {
  if (!(error instanceof StoreError) || error.retriable) return undefined;
  const message = "The server could not write to its store";
  return { name: "StoreError", message, code: "write", outcome: error.outcome ?? "unknown" };
}

/** Starts a space and its tree afresh from the store, since memory may no longer match them. */
export function interrupt({ cache, views }: Context, space: Space): void {
  const isCached = cache.find(space.did) === space;
  for (const { sessions, refused } of (isCached && space.tree?.spaces.values()) || [space]) {
    for (const session of sessions.values()) session.refuse(STORE_UNAVAILABLE);
    // The write in doubt may have been their grant.
    for (const session of refused) session.announce();
  }
  if (isCached) cache.forget(space);
  views.interrupted();
}
