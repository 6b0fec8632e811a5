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

/** What pattern code threw, as callers are told of it. */
export function asPosternError(thrown: unknown): PosternError {
  return thrown instanceof PosternError
    ? thrown
    : new PatternError(messageOf(thrown), { code: "threw" });
}
