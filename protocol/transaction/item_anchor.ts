// Finding an array's item again after others have changed the array. Items have no identity of their
// own in JSON, so this goes by their values and their neighbours, and gives up when in doubt.
import { equal } from "../json/diff.ts";
import { isJsonObject, type Json, type JsonArray, memberOf } from "../json/json.ts";

/** What a writer saw at and around one index. It does not keep the array, which may be large. */
export interface ItemAnchor {
  readonly index: number;
  readonly length: number;
  readonly item: Json;
  readonly previous: Json | undefined;
  readonly next: Json | undefined;
  /** Whether the array had another item like it, so that its value alone can't find it. */
  readonly hasTwin: boolean;
}

/** How far to look for an equal scalar, so that a write costs the same in an array of any length. */
const TWIN_REACH = 256;

/** `frozen` gives the item at an index in a form that may be kept. */
export function anchorAt(
  list: JsonArray,
  index: number,
  frozen: (index: number) => Json | undefined,
): ItemAnchor {
  const [previous, item, next] = [frozen(index - 1), frozen(index)!, frozen(index + 1)];
  let hasTwin = isAlike(item, previous) || isAlike(item, next);
  const end = Math.min(list.length, index + TWIN_REACH);
  for (let i = Math.max(0, index - TWIN_REACH); i < end; i++) {
    hasTwin ||= i !== index && list[i] === item;
  }
  return { index, length: list.length, item, previous, next, hasTwin };
}

/**
 * The index that the anchored item has in `list`, or `undefined` if it is gone or can't be told.
 * `write` is what is to be done to the item itself, if it is not just a part of it that changes.
 */
export function findItem(anchor: ItemAnchor, list: JsonArray, write?: string): number | undefined {
  const { index, length, item, previous, next, hasTwin } = anchor;
  const hasShrunk = list.length < length;
  const hasMoved = (neighbour: Json | undefined, from: number) =>
    neighbour !== undefined && !isAlike(neighbour, list[from]) &&
    list.some((other) => isAlike(neighbour, other));
  const keptItsPlace = () =>
    !hasShrunk && !hasMoved(previous, index - 1) && !hasMoved(next, index + 1);

  if (equal(item, list[index]) && (!hasTwin || list.length === length || keptItsPlace())) {
    return index;
  }
  // An array of counters: their values say nothing about which is which.
  if (write === "increment" && !hasShrunk) return index;
  const found = hasTwin ? undefined : onlyIndex(list, (other) => equal(item, other)) ??
    onlyIndex(list, (other) => isAlike(item, other));
  if (found !== undefined || write === "delete" || idOf(item) !== undefined) return found;
  // Someone may have edited it where it stands. At the end, they may instead have put another there.
  const isEdited = keptItsPlace() &&
    (textOf(item) === undefined || isAlike(item, list[index]) || isAlike(next, list[index + 1]));
  return isEdited ? index : undefined;
}

function onlyIndex(list: JsonArray, matches: (item: Json) => boolean): number | undefined {
  const index = list.findIndex(matches);
  return index >= 0 && index === list.findLastIndex(matches) ? index : undefined;
}

/** Whether two values are one item: by their `id`, or else by their text, or else by all they hold. */
function isAlike(a: Json | undefined, b: Json | undefined): boolean {
  if (a === undefined || b === undefined) return false;
  const name = idOf(a) ?? textOf(a);
  return name === undefined ? equal(a, b) : name === (idOf(b) ?? textOf(b));
}

function idOf(item: Json): string | number | undefined {
  const id = memberOf(item, "id");
  return typeof id === "string" || typeof id === "number" ? id : undefined;
}

/** A string itself, or an object's string fields. Flags and counts change too often to tell items apart. */
function textOf(item: Json): string | undefined {
  if (!isJsonObject(item)) return typeof item === "string" ? item : undefined;
  const texts = Object.entries(item).filter(([, member]) => typeof member === "string");
  return texts.length > 0 ? JSON.stringify(texts) : undefined;
}
