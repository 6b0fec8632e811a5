import { quote, ValidationError } from "../errors/errors.ts";
import { isPlainObject } from "../json/json.ts";
import type { Schema } from "../schema/parts.ts";

function invalid(message: string): ValidationError {
  return new ValidationError(message, { code: "option" });
}

/**
 * Refuses options that are misspelt or misplaced. An ignored option could expose data that was
 * meant to be private.
 */
export function checkOptions(options: unknown, known: readonly string[], method: string): void {
  if (options === undefined) return;
  const expected = () => `{ ${known.join(", ")} }`;
  if (
    typeof options !== "object" || options === null || Array.isArray(options) ||
    options instanceof Date
  ) {
    throw invalid(`The last argument of ${method} must be ${expected()}: got ${quote(options)}`);
  }
  const unknown = isPlainObject(options)
    ? Object.keys(options).find((key) => !known.includes(key))
    : undefined;
  if (unknown !== undefined) {
    throw invalid(`${method} has no option ${quote(unknown)}: it takes ${expected()}`);
  }
  const { signal } = options as { signal?: unknown };
  if (signal !== undefined && !(signal instanceof AbortSignal)) {
    throw invalid(`The signal must be an AbortSignal: got ${quote(signal)}`);
  }
}

export const WAIT_OPTIONS: readonly string[] = ["signal"];

export function checkFunction(value: unknown, method: string): void {
  if (typeof value !== "function") throw invalid(`${method} needs a function: got ${quote(value)}`);
}

export function checkSchema(schema: unknown): void {
  if (typeof (schema as Schema | null)?.["~standard"]?.validate === "function") return;
  const message = `A schema must be a Standard Schema, such as zod's: got ${quote(schema)}`;
  throw new ValidationError(message, { code: "schema" });
}

export function checkCount(value: unknown, name: string, max: number): number {
  if (Number.isInteger(value) && value as number >= 1 && value as number <= max) {
    return value as number;
  }
  const range = max === Number.MAX_SAFE_INTEGER ? "of at least 1" : `from 1 to ${max}`;
  throw invalid(`${name} must be a whole number ${range}: got ${quote(value)}`);
}

/**
 * Splits a method's options into the `signal` and the rest. A value that is not a plain object is
 * passed on whole as the rest, so that a later check refuses it.
 */
export function splitSignal<T extends { readonly signal?: AbortSignal }>(
  options: T | undefined,
): [{ signal?: AbortSignal } | undefined, Omit<T, "signal"> | undefined] {
  if (!isPlainObject(options)) return [undefined, options];
  const { signal, ...rest } = options as T;
  return [{ signal }, rest];
}
