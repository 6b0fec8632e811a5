import type { StandardSchemaV1 } from "@standard-schema/spec";
import { equal } from "../protocol/diff.ts";
import type { Draft } from "../protocol/draft.ts";
import { ValidationError } from "../protocol/errors.ts";
import {
  copyJson,
  deepFreeze,
  formatPath,
  isPlainObject,
  type Json,
  memberOf,
  type Path,
  setMember,
  valueAt,
} from "../protocol/json.ts";
import type { Operation, Patch } from "../protocol/patch.ts";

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
 * Checks a document that a write at `path` has made. A write gives the schema's output, which is
 * stored as its input, so a schema that would turn it into something else again is refused.
 */
export function checkWritten(schema: Schema, document: Json | undefined, path: Path): void {
  const parsed = parseWith(schema, document);
  const shown = valueAt(parsed, path);
  if (equal(shown, valueAt(document, path))) return;
  const again = schema["~standard"].validate(parsed) as StandardSchemaV1.Result<Json>;
  if (!again.issues && equal(valueAt(again.value, path), shown)) return;
  const message = `The schema transforms ${formatPath(path)}: write it through a cell without one`;
  throw new ValidationError(message, { code: "schema", path });
}

/** `patch`, after whatever stores the default that it builds on, if the document lacks that. */
export function withDefault(schema: Schema, document: Draft, patch: Patch): Patch {
  if (patch.length === 0 || !document.exists) return patch;
  const [[kind, path]] = patch;
  const depth = kind === "set" || kind === "delete" ? path.length - 1 : path.length;
  for (let length = 1; length <= depth; length++) {
    const above = path.slice(0, length);
    if (document.has(above)) continue;
    const result = schema["~standard"].validate(document.value) as StandardSchemaV1.Result<Json>;
    const fallback = result.issues ? undefined : valueAt(result.value, above);
    if (fallback === undefined) break;
    return [["default", above, copyJson(fallback, above)] satisfies Operation, ...patch];
  }
  return patch;
}

/**
 * The schema's view of `stored`, with the fields that it hid put back, such as those of a newer
 * version of the app. An edit that copies an object then carries them along.
 */
export function withHidden(stored: Json | undefined, parsed: Json | undefined): Json | undefined {
  if (stored === parsed) return stored;
  if (Array.isArray(stored) && Array.isArray(parsed) && stored.length === parsed.length) {
    const items = parsed.map((item, i) => withHidden(stored[i], item)!);
    return items.every((item, i) => item === stored[i]) ? stored : Object.freeze(items);
  }
  if (!isPlainObject(stored) || !isPlainObject(parsed)) return parsed;
  const merged = { ...stored };
  let same = true;
  for (const key of Object.keys(parsed)) {
    const member = withHidden(memberOf(stored, key), parsed[key]);
    if (member === memberOf(stored, key)) continue;
    setMember(merged, key, member);
    same = false;
  }
  return same ? stored : Object.freeze(merged);
}
