import { isNumbered, type Json, type JsonObject } from "./json.ts";

// Bytes that V8 takes for each part of a value, with 8-byte pointers.
export const SLOT = 8;
const BOXED_NUMBER = 16;
const STRING = 24;
const ARRAY = 48;
const OBJECT = 56;
/** Objects that have the same keys share them. An object with this many members is a hash table. */
const MANY_MEMBERS = 128;
const TABLE_ENTRY = 48;
/** Numbered members are in an array with gaps, unless that would have more than so many slots for each. */
const MOST_SLOTS = 36;
const NUMBERED_TABLE = 144;

/**
 * About how much heap a parsed value takes. It stops counting once it has passed `limit`. Text is
 * counted at a byte a character, which is half of what text outside Latin-1 takes.
 */
export function heapSize(value: Json, limit = Infinity): number {
  if (typeof value === "string") return STRING + value.length;
  if (typeof value === "number") return (value | 0) === value ? 0 : BOXED_NUMBER;
  if (typeof value !== "object" || value === null) return 0;
  if (Array.isArray(value)) {
    let size = ARRAY;
    for (let i = 0; i < value.length && size <= limit; i++) {
      size += SLOT + heapSize(value[i], limit - size);
    }
    return size;
  }
  let size = OBJECT;
  let members = 0;
  let numbered = 0;
  let highest = 0;
  for (const key in value) {
    // They come in ascending order.
    if (isNumbered(key)) numbered++, highest = Number(key);
    size += SLOT + key.length + heapSize((value as JsonObject)[key], limit - size);
    if (++members > MANY_MEMBERS) size += STRING + TABLE_ENTRY;
    if (size > limit) break;
  }
  if (numbered === 0) return size;
  const isArray = highest <= MOST_SLOTS * numbered;
  return size + (isArray ? SLOT * (highest + 3) : NUMBERED_TABLE + TABLE_ENTRY * (numbered - 1));
}
