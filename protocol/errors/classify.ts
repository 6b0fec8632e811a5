import { AuthorizationError, type PosternError } from "./errors.ts";

/** What a failure is an answer to. */
export type FailureSite = "connection" | "key" | "session";

/** What a client does about a failure. */
type Remedy = "reconnect" | "hold-session" | "end-session" | "end-key" | "end-client";

/**
 * Decides what to do about a failure. Only a retriable one is ever tried again, and one that needs
 * a new connection only on a transport that can make one.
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
      // Waiting can't bring back a key's standing on this connection.
      return error instanceof AuthorizationError && error.code === "unauthenticated"
        ? reconnect
        : "hold-session";
  }
}
