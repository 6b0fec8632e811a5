// What a client is told when served pattern code throws.
import { type ErrorData, toErrorData } from "../../protocol/errors/error_data.ts";
import { messageOf, PatternError, quote } from "../../protocol/errors/errors.ts";
import type { Crash } from "../../protocol/threads/serving_messages.ts";
import { asPosternError } from "../transaction/pattern_errors.ts";

/** An error is stored for a resend and a crash is logged, and either may quote an event of any size. */
const MAX_MESSAGE = 1_000;
const MAX_KEY = 200;
const MAX_CAUSE = 4_000;

const clip = (text: string, max: number) => text.length > max ? `${text.slice(0, max)}…` : text;

/** The error for the client. A crash's own text may hold anything, so only `report` gets that. */
export function errorForClient(
  thrown: unknown,
  { work, principal }: Omit<Crash, "cause">,
  report: (crash: Crash) => void,
): ErrorData {
  const error = asPosternError(thrown);
  if (!(error instanceof PatternError && error.code === "threw")) {
    const data = { ...toErrorData(error), message: clip(error.message, MAX_MESSAGE) };
    const path = data.path?.map((key) => typeof key === "string" ? clip(key, MAX_KEY) : key);
    return path ? { ...data, path } : data;
  }
  const { cause = error } = error;
  const text = (cause instanceof Error && cause.stack) || messageOf(cause);
  report({ work, principal, cause: clip(text, MAX_CAUSE) });
  return {
    name: "PatternError",
    code: "threw",
    message: `${quote(work.name)} of the piece ${quote(work.piece)} failed on the server, ` +
      `whose log has the cause as pattern.threw`,
  };
}
