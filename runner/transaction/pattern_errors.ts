import {
  messageOf,
  PatternError,
  PosternError,
  ValidationError,
} from "../../protocol/errors/errors.ts";

/** The error for pattern code that uses a builder wrongly. */
export function misuse(message: string): ValidationError {
  return new ValidationError(message, { code: "builder" });
}

/** The error for a handler whose `needs` only a server that runs it could honour. */
export function mustBeServed(needs: "READ" | "OWNER"): ValidationError {
  return new ValidationError(
    `A handler with needs: "${needs}" depends on a server that runs its pattern: serve it, with "postern serve --patterns"`,
    { code: "unserved" },
  );
}

/** What pattern code threw, as callers are told of it. */
export function asPosternError(thrown: unknown): PosternError {
  if (thrown instanceof PosternError) return thrown;
  const error = new PatternError(messageOf(thrown), { code: "threw" });
  return Object.defineProperty(error, "cause", { value: thrown });
}
