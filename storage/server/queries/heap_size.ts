import type { Json, JsonObject } from "../../../protocol/json/json.ts";

// The sizes are V8's on a 64-bit machine, rounded up.
const STRING = 24;
const NUMBER = 16;
const CONTAINER = 64;
const ELEMENT = 8;
/** A member whose name no other object has takes a hidden class, or a slot in a dictionary. */
const MEMBER = 120;
/** Members whose names are numbers come first, and are kept apart. */
const NUMBERED = 3 * CONTAINER;

const TAKES_TWO_BYTES = /[\u0100-\uffff]/;

/** The sizes of large containers, so that a change to an item measures only what it has copied. */
const known = new WeakMap<object, number>();
const LARGE = 16_384;

/** About how many bytes of heap a frozen value takes. That can be twenty times its JSON. */
export function heapSize(value: Json): number {
  if (typeof value === "string") {
    return STRING + value.length * (TAKES_TWO_BYTES.test(value) ? 2 : 1);
  }
  if (typeof value === "number") return NUMBER;
  if (typeof value !== "object" || value === null) return 0;
  let size = known.get(value);
  if (size !== undefined) return size;
  size = CONTAINER;
  if (Array.isArray(value)) {
    for (const element of value) size += ELEMENT + heapSize(element);
  } else {
    const keys = Object.keys(value);
    for (const key of keys) size += MEMBER + heapSize(key) + heapSize((value as JsonObject)[key]);
    if (Number(keys[0]) >= 0) size += NUMBERED;
  }
  if (size >= LARGE) known.set(value, size);
  return size;
}
