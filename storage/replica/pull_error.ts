import { ConnectionError, messageOf, PosternError } from "../../protocol/errors/errors.ts";

/** Why a space or a document can't be loaded. */
export type PullError = PosternError;

/** Keeps a typed failure, above all an `AuthorizationError` with its marker, and wraps any other. */
export function toPullError(thrown: unknown): PullError {
  return thrown instanceof PosternError ? thrown : new ConnectionError(messageOf(thrown));
}
