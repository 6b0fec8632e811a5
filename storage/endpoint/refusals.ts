// The refusals that both a server and a router give.
import type { ErrorData } from "../../protocol/errors/error_data.ts";

export const UNAUTHENTICATED: ErrorData = {
  name: "AuthorizationError",
  message: "The key is not authenticated on this connection",
  code: "unauthenticated",
  retriable: true,
};

/** Holds a session whose space is another server's, or nobody's. It says nothing of access. */
export const NOT_OWNER: ErrorData = {
  name: "StoreError",
  message: "The server that has this space is not available",
  code: "moved",
  retriable: true,
};
