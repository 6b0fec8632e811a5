// What pattern code hands out may hold cells and computeds. Stored data and the host get plain JSON.
import { copyJson, isPlainObject, type Json, tooDeep } from "../protocol/json.ts";
import { MAX_NESTING } from "../protocol/limits.ts";
import { Readable } from "./readable.ts";

function convert(value: unknown, path: (string | number)[], strict: boolean): unknown {
  if (value instanceof Readable) {
    return "link" in value ? value.link : convert(value.get(), path, strict);
  }
  const isArray = Array.isArray(value);
  if (!isArray && !isPlainObject(value)) {
    return strict || value === undefined ? value : copyJson(value, path);
  }
  // Frozen values come from documents. Sharing them keeps a comparison with the last value short.
  if (!Object.isExtensible(value)) return value;
  if (path.length >= MAX_NESTING) throw tooDeep();
  const member = (item: unknown, key: string | number) => {
    path.push(key);
    const converted = convert(item, path, strict);
    path.pop();
    return converted;
  };
  if (isArray) return Array.from(value, (item, i) => member(item, i) ?? (strict ? item : null));
  const entries = Object.entries(value).map(([key, item]) => [key, member(item, key)]);
  return Object.fromEntries(strict ? entries : entries.filter(([, item]) => item !== undefined));
}

/** A value to store, with a link in place of each cell. It is yet to be checked as JSON. */
export function withLinks(value: unknown): unknown {
  return convert(value, [], true);
}

/**
 * A value for the host. What is `undefined`, as anything behind a denied link is, is left out of an
 * object and is `null` in an array. Anything else that JSON would change is an error.
 */
export function exportValue(value: unknown): Json | undefined {
  return convert(value, [], false) as Json | undefined;
}
