// Finding an array's item again after others have changed the array. Items have no identity of their
// own in JSON, so this goes by their values and their neighbours, and gives up when in doubt.
import { equal } from "../json/diff.ts";
import { isJsonObject, type Json, type JsonArray, memberOf } from "../json/json.ts";

/** What a writer saw at and around one index. It does not keep the array, which may be large. */
export interface ItemAnchor {
  readonly index: number;
  readonly length: number;
  /** `undefined` if the index was past the array's end. */
  readonly item?: Json;
  readonly previous?: Json;
  readonly next?: Json;
  /** Whether the array had another item like it, so that its value alone can't find it. */
  readonly hasTwin: boolean;
  /** Set on a client's anchor at the server. It may stop a served write, but must not steer one. */
  readonly isUntrusted?: boolean;
}

/** What is to be done: the item itself is deleted, a number in it is incremented, or anything else. */
export type ItemWrite = "delete" | "increment" | "edit";

/** How far to look for a twin, so that a write costs the same in an array of any length. */
const TWIN_REACH = 256;

/** `frozen` gives the item at an index in a form that may be kept. */
export function anchorAt(
  list: JsonArray,
  index: number,
  frozen: (index: number) => Json | undefined,
): ItemAnchor {
  const [previous, item, next] = [frozen(index - 1), frozen(index), frozen(index + 1)];
  const isLikeItem = likenessTo(item);
  const end = Math.min(list.length, index + TWIN_REACH);
  let hasTwin = false;
  for (let i = Math.max(0, index - TWIN_REACH); i < end && !hasTwin; i++) {
    hasTwin = i !== index && isLikeItem(list[i]);
  }
  return { index, length: list.length, item, previous, next, hasTwin };
}

/** The index that the anchored item has in `list`, or `undefined` if it is gone or can't be told. */
export function findItem(
  anchor: ItemAnchor,
  list: JsonArray,
  write: ItemWrite,
): number | undefined {
  const { index, length, item, previous, next, hasTwin } = anchor;
  // An append stays one. Counters that two people start at the same index are the same counter.
  if (item === undefined) return write === "increment" ? index : list.length + index - length;
  const keptItsPlace = () =>
    list.length >= length && !hasLeft(previous, list, index - 1) && !hasLeft(next, list, index + 1);
  if (equal(item, list[index]) && (!hasTwin || list.length === length || keptItsPlace())) {
    return index;
  }
  const isLikeItem = likenessTo(item);
  const found = hasTwin ? undefined : onlyIndex(list, (other) => equal(item, other)) ??
    onlyIndex(list, isLikeItem);
  if (write === "delete" || idOf(item) !== undefined) return found;
  if (textsOf(item) === undefined) return findUnnamed(anchor, list, { found, write, keptItsPlace });
  // Someone may have edited it where it stands. At the end, they may instead have put another there.
  const isEdited = () =>
    keptItsPlace() && (isLikeItem(list[index]) || likenessTo(next)(list[index + 1]));
  return found ?? (isEdited() ? index : undefined);
}

/**
 * Finds an item that holds only numbers and flags. Its value may be `found` at another index just
 * because another item has come to have it, so its neighbours must bear that out.
 */
function findUnnamed(
  { index, length, previous, next }: ItemAnchor,
  list: JsonArray,
  { found, write, keptItsPlace }: {
    found: number | undefined;
    write: ItemWrite;
    keptItsPlace(): boolean;
  },
): number | undefined {
  const isCounter = write === "increment" && list.length >= length;
  if (found === undefined) return isCounter || keptItsPlace() ? index : undefined;
  const neighbours = [previous, next].filter((neighbour) => neighbour !== undefined);
  const isReordered = neighbours.every((neighbour) => list.some(likenessTo(neighbour)));
  if (isReordered || list.length < length) return found;
  const hasCompany = likenessTo(previous)(list[found - 1]) || likenessTo(next)(list[found + 1]);
  if (!hasCompany) return index;
  // Either the items have shifted, or a run of them has each taken the value of the next.
  return list.length > length ? found : isCounter ? index : undefined;
}

/** Whether a neighbour is in the array, but no longer at its index. */
function hasLeft(neighbour: Json | undefined, list: JsonArray, index: number): boolean {
  const isLike = likenessTo(neighbour);
  return neighbour !== undefined && !isLike(list[index]) && list.some(isLike);
}

function onlyIndex(list: JsonArray, matches: (item: Json) => boolean): number | undefined {
  const index = list.findIndex(matches);
  return index >= 0 && index === list.findLastIndex(matches) ? index : undefined;
}

/** Tells whether another value is the same item: by its `id`, or else its text, or else all that it holds. */
function likenessTo(item: Json | undefined): (other: Json | undefined) => boolean {
  if (item === undefined) return () => false;
  const id = idOf(item);
  if (id !== undefined) return (other) => memberOf(other, "id") === id;
  const texts = isJsonObject(item) ? textsOf(item) : undefined;
  if (!texts) return (other) => equal(item, other);
  return (other) => texts.every(([key, text]) => memberOf(other, key) === text);
}

function idOf(item: Json): string | number | undefined {
  const id = memberOf(item, "id");
  return typeof id === "string" || typeof id === "number" ? id : undefined;
}

/** A string itself, or an object's string fields. Flags and counts change too often to tell items apart. */
function textsOf(item: Json): [key: string, text: Json][] | undefined {
  if (!isJsonObject(item)) return typeof item === "string" ? [["", item]] : undefined;
  const texts = Object.entries(item).filter(([, member]) => typeof member === "string");
  return texts.length > 0 ? texts : undefined;
}
