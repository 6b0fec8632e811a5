import {
  isJsonObject,
  isPlainObject,
  type Json,
  type JsonArray,
  type JsonObject,
  type Path,
} from "./json.ts";
import type { Operation, Patch } from "./patch.ts";

/** A patch that turns `before` into `after`, the order of keys included. Both lie at `path`. */
export function diff(before: Json | undefined, after: Json | undefined, path: Path = []): Patch {
  const patch: Operation[] = [];
  diffValues(before, after, path, patch);
  return patch;
}

function diffValues(
  before: Json | undefined,
  after: Json | undefined,
  path: Path,
  patch: Operation[],
): void {
  if (before === after) return;
  if (after === undefined) patch.push(["delete", path]);
  else if (Array.isArray(before) && Array.isArray(after)) diffArrays(before, after, path, patch);
  else if (isJsonObject(before) && isJsonObject(after) && keepsOrder(before, after)) {
    for (const key in before) {
      if (!Object.hasOwn(after, key)) patch.push(["delete", [...path, key]]);
    }
    for (const key in after) {
      const old = Object.hasOwn(before, key) ? before[key] : undefined;
      if (old !== after[key]) diffValues(old, after[key], [...path, key], patch);
    }
  } else patch.push(["set", path, after]);
}

function diffArrays(before: JsonArray, after: JsonArray, path: Path, patch: Operation[]): void {
  const shorter = Math.min(before.length, after.length);
  let start = 0;
  let end = 0;
  while (start < shorter && equal(before[start], after[start])) start++;
  while (start + end < shorter && equal(before.at(-1 - end), after.at(-1 - end))) end++;
  if (before.length === after.length) {
    const edits: Operation[] = [];
    for (let i = start; i < shorter - end; i++) {
      if (before[i] !== after[i]) diffValues(before[i], after[i], [...path, i], edits);
    }
    // A list that was sorted or shifted differs everywhere, and is cheaper to send than its edits.
    if (edits.length <= Math.max(16, (shorter - start - end) / 2)) {
      for (const edit of edits) patch.push(edit);
      return;
    }
  }
  const items = [...after].slice(start, after.length - end);
  patch.push(["splice", path, items, start, before.length - start - end]);
}

/** Whether removing keys from `before` and appending others can give the order of `after`. */
function keepsOrder(before: JsonObject, after: JsonObject): boolean {
  const keys = Object.keys(after);
  let next = 0;
  for (const key in before) if (Object.hasOwn(after, key) && keys[next++] !== key) return false;
  return true;
}

/** Whether two values have the same JSON. Instances of classes are equal only to themselves. */
export function equal(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, i) => equal(item, b[i]));
  }
  if (!isPlainObject(a) || !isPlainObject(b)) return false;
  const [keys, otherKeys] = [Object.keys(a), Object.keys(b)];
  return keys.length === otherKeys.length &&
    keys.every((key, i) => key === otherKeys[i] && equal(a[key], b[key]));
}
