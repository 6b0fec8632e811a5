import type { StandardSchemaV1 } from "@standard-schema/spec";
import { ValidationError } from "../protocol/errors.ts";
import {
  deepFreeze,
  formatPath,
  isJsonObject,
  type Json,
  memberOf,
  type Path,
  setMember,
} from "../protocol/json.ts";

/** A synchronous Standard Schema (zod, Valibot, ArkType and others) whose output is `T`. */
export type Schema<T = unknown> = StandardSchemaV1<unknown, T>;

/** A document as its schema gives it. An absent one is not checked. */
export function parseWith(schema: Schema | undefined, value: Json | undefined): Json | undefined {
  if (!schema || value === undefined) return value;
  const result = schema["~standard"].validate(value);
  if (result instanceof Promise) {
    result.catch(() => {});
    throw new ValidationError("A cell's schema must be synchronous", { code: "schema" });
  }
  if (!result.issues) return deepFreeze(result.value as Json);
  const [{ message, path: steps = [] }] = result.issues;
  const path = steps.map((step) => typeof step === "object" ? step.key : step) as Path;
  throw new ValidationError(
    `The value does not fit its schema at ${formatPath(path)}: ${message}`,
    {
      code: "schema",
      path,
    },
  );
}

/**
 * What to store when `edited` was made from `parsed`, the schema's view of `stored`. Fields that the
 * schema hid, such as those of a newer version of the app, are put back.
 */
export function restoreHidden(stored: unknown, parsed: unknown, edited: unknown): unknown {
  if (edited === parsed && stored !== undefined) return stored;
  if (Array.isArray(stored) && Array.isArray(parsed) && Array.isArray(edited)) {
    const origins = new Map(parsed.map((item, i) => [item, i]));
    const kept = new Set(edited);
    return edited.map((item, i) => {
      if (typeof item !== "object" || parsed.length !== stored.length) return item;
      // An item is either one that was there, or an edit of the one whose place it took.
      const origin = origins.get(item) ??
        (edited.length === parsed.length && !kept.has(parsed[i]) ? i : -1);
      return restoreHidden(stored[origin], parsed[origin], item);
    });
  }
  if (!isJsonObject(stored) || !isJsonObject(parsed) || edited?.constructor !== Object) {
    return edited;
  }
  const merged = {};
  for (const [key, member] of Object.entries(edited)) {
    setMember(merged, key, restoreHidden(memberOf(stored, key), memberOf(parsed, key), member));
  }
  for (const key in stored) {
    if (!Object.hasOwn(parsed, key) && !Object.hasOwn(merged, key)) {
      setMember(merged, key, stored[key]);
    }
  }
  return merged;
}
