import { AuthorizationError, type PosternError } from "./errors.ts";

/** What has failed: the connection, a key's sign-in, or a session. */
export type FailureSite = "connection" | "key" | "session";

/** What a client does about a failure. */
type Remedy = "reconnect" | "hold-session" | "end-session" | "end-key" | "end-client";

/**
 * Decides what to do about a failure. Only a retriable failure is tried again. If that needs a new
 * connection, the transport must be able to make one (`canReset`).
 */
export function classify(site: FailureSite, error: PosternError, canReset: boolean): Remedy {
  const reconnect = canReset ? "reconnect" : "end-client";
  switch (site) {
    case "connection":
      return error.retriable ? reconnect : "end-client";
    case "key":
      return error.retriable ? reconnect : "end-key";
    case "session":
      if (!error.retriable) return "end-session";
      // The connection no longer counts the key as signed in, and waiting would not change that.
      return error instanceof AuthorizationError && error.code === "unauthenticated"
        ? reconnect
        : "hold-session";
  }
}
