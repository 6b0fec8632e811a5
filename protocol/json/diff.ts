import {
  copyJson,
  isJsonObject,
  isPlainObject,
  type Json,
  type JsonArray,
  type JsonObject,
  leavesOut,
  type Path,
} from "./json.ts";
import type { Operation, Patch } from "./patch.ts";

/** A patch that turns `before` into `after`, the order of keys included. Both lie at `path`. */
export function diff(before: Json | undefined, after: Json | undefined, path: Path = []): Patch {
  const patch: Operation[] = [];
  diffValues(before, after, path, patch);
  return patch;
}

/** A patch that turns `stored` into a copy of what a caller's `update` made of it. */
export function updatePatch(stored: Json | undefined, edited: unknown, path: Path): Patch {
  return diff(stored, leavesOut(edited, path) ? undefined : copyJson(edited, path, stored), path);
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
  else if (isJsonObject(before) && isJsonObject(after)) diffObjects(before, after, path, patch);
  else patch.push(["set", path, after]);
}

/** Listing a large object's keys is most of the cost, so each side's are listed once. */
function diffObjects(before: JsonObject, after: JsonObject, path: Path, patch: Operation[]): void {
  const keys = Object.keys(after);
  const gone: string[] = [];
  let kept = 0;
  for (const key of Object.keys(before)) {
    if (key === keys[kept]) kept++;
    else if (!Object.hasOwn(after, key)) gone.push(key);
    // Operations keep old keys in order and add new keys last, so only a `set` can make this order.
    else return void patch.push(["set", path, after]);
  }
  for (const key of gone) patch.push(["delete", [...path, key]]);
  keys.forEach((key, i) => {
    const old = i < kept ? before[key] : undefined;
    if (old !== after[key]) diffValues(old, after[key], [...path, key], patch);
  });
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
