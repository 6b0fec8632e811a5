// The errors that a session's user gets for what the server said.
import type { DID } from "../../protocol/identity/did.ts";
import { accessDenied, type ErrorData, fromErrorData } from "../../protocol/errors/error_data.ts";
import { type PosternError, SessionRevokedError } from "../../protocol/errors/errors.ts";
import type { SpaceSession } from "./space_session.ts";

export function revocation(reason: "unauthorized" | "taken-over", space: DID): PosternError {
  if (reason === "unauthorized") return accessDenied(space);
  const message = `Another connection took over the session for space ${space}`;
  return new SessionRevokedError(message, { code: reason, space });
}

export function refusal(data: ErrorData, { space, termination }: SpaceSession): PosternError {
  if (data.name !== "AuthorizationError" || data.retriable) return fromErrorData(data);
  // Every denial gives the same error, so the server's own message is not passed on.
  return termination?.code === "denied" ? termination : accessDenied(space);
}
