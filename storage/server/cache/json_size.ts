import { Buffer } from "node:buffer";
import type { Json, JsonObject } from "../../../protocol/json/json.ts";

const NEEDS_ENCODING = /[^\x20\x21\x23-\x5b\x5d-\x7e]/;

/** As `JSON.stringify`, and quicker for a string that needs no escape. */
export function quoted(text: string): string {
  return NEEDS_ENCODING.test(text) ? JSON.stringify(text) : `"${text}"`;
}

function stringSize(text: string): number {
  return NEEDS_ENCODING.test(text) ? Buffer.byteLength(JSON.stringify(text)) : text.length + 2;
}

/**
 * The UTF-8 bytes of a value's JSON, with a comma counted after every member. That makes sizes add
 * up, so that a patch's effect can be measured without measuring its document.
 */
export function jsonSize(value: Json): number {
  if (typeof value === "string") return stringSize(value);
  if (typeof value !== "object" || value === null) return String(value).length;
  let size = 2;
  if (Array.isArray(value)) {
    for (const item of value) size += memberSize(item, 0);
  } else {
    for (const key in value) size += memberSize((value as JsonObject)[key], key);
  }
  return size;
}

/** What a member adds to its object or array, or with no `key`, the size of a whole document. */
export function memberSize(member: Json, key?: string | number): number {
  return frameSize(key) + jsonSize(member);
}

/** What a member's key and punctuation add. */
export function frameSize(key: string | number | undefined): number {
  return key === undefined ? 0 : typeof key === "number" ? 1 : stringSize(key) + 2;
}

/** What a document takes from its space's `spaceBytes`. An absent one has size 0. */
export function storedBytes(key: string, size: number): number {
  return size === 0 ? 0 : key.length + size;
}
