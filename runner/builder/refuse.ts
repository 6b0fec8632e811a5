import { PatternError, quote } from "../../protocol/errors/errors.ts";
import { misuse } from "../transaction/pattern_errors.ts";

const MAX_REASON_LENGTH = 100;

/**
 * Ends a handler or a computation on purpose, and drops its writes. The caller gets a `PatternError`
 * with the code `"refused"`, a `reason` for a page to match on, and a `message` for it to show.
 */
export function refuse(reason: string, message: string = reason): never {
  if (typeof reason !== "string" || !reason || reason.length > MAX_REASON_LENGTH) {
    throw misuse(
      `refuse() needs a reason of 1 to ${MAX_REASON_LENGTH} characters: got ${quote(reason)}`,
    );
  }
  throw new PatternError(message, { code: "refused", reason });
}
