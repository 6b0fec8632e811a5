import { isNumbered, type Json, type JsonObject } from "./json.ts";
import { Shape } from "./shape.ts";

// Bytes that V8 takes for each part of a value, with 8-byte pointers.
export const SLOT = 8;
const BOXED_NUMBER = 16;
const STRING = 24;
const ARRAY = 48;
const OBJECT = 56;
/** The first object with a shape pays for its hidden class and its last key. */
const HIDDEN_CLASS = 144;
/** An object with more members than this is a hash table, and has no shape. */
const MANY_MEMBERS = 128;
const TABLE_ENTRY = 48;
/** Numbered members are in an array with gaps, unless that would have more than so many slots for each. */
const MOST_SLOTS = 36;
const NUMBERED_TABLE = 144;

const TAKES_TWO_BYTES = /[\u0100-\uffff]/;

/** Containers that take this much are worth a place in `known`. */
const LARGE = 16_384;

interface Options {
  /** It stops counting once it has passed this. */
  readonly limit?: number;
  /** The shapes of the values that were counted before, and are paid for. It adds the value's own. */
  readonly shapes?: Shape;
  /** The value is leaving those of `shapes`, and a shape counts if it was the last to have it. */
  readonly isLeaving?: boolean;
  /** For frozen values: the sizes of large containers, so that a change measures only what it has copied. */
  readonly known?: WeakMap<object, number>;
}

/** About how many bytes of heap a parsed value takes. That can be forty times its JSON. */
export function heapSize(value: Json, options: Options = {}): number {
  if (typeof value !== "object" || value === null) return scalarSize(value);
  const { limit = Infinity, shapes = new Shape(), isLeaving = false, known } = options;
  return sizeOf(value, limit, { shapes, isLeaving, known });
}

type Walk = Omit<Options, "limit"> & { readonly shapes: Shape };

function scalarSize(value: string | number | boolean | null): number {
  if (typeof value === "string") return STRING + textSize(value);
  return typeof value === "number" && (value | 0) !== value ? BOXED_NUMBER : 0;
}

function textSize(text: string): number {
  return TAKES_TWO_BYTES.test(text) ? 2 * text.length : text.length;
}

function sizeOf(value: Json, limit: number, walk: Walk): number {
  if (typeof value !== "object" || value === null) return scalarSize(value);
  let size = walk.known?.get(value);
  if (size !== undefined) return size;
  if (Array.isArray(value)) {
    size = ARRAY;
    for (let i = 0; i < value.length && size <= limit; i++) {
      size += SLOT + sizeOf(value[i], limit - size, walk);
    }
  } else size = objectSize(value as JsonObject, limit, walk);
  if (size >= LARGE && size <= limit) walk.known?.set(value, size);
  return size;
}

function objectSize(object: JsonObject, limit: number, walk: Walk): number {
  let size = OBJECT;
  let shape: Shape | undefined = walk.shapes;
  let members = 0;
  let numbered = 0;
  let highest = 0;
  for (const key in object) {
    size += SLOT + key.length + sizeOf(object[key], limit - size, walk);
    if (++members > MANY_MEMBERS) size += STRING + TABLE_ENTRY + textSize(key) - key.length;
    // They come in ascending order.
    if (isNumbered(key)) numbered++, highest = Number(key);
    else if (shape && members <= MANY_MEMBERS) {
      shape = walk.isLeaving ? shape.release(key) : shape.use(key);
      if (shape?.uses === (walk.isLeaving ? 0 : 1)) size += HIDDEN_CLASS + textSize(key);
    }
    if (size > limit) break;
  }
  if (numbered === 0) return size;
  const isArray = highest <= MOST_SLOTS * numbered;
  return size + (isArray ? SLOT * (highest + 3) : NUMBERED_TABLE + TABLE_ENTRY * (numbered - 1));
}
