// What pattern code hands out may hold cells and computeds. Stored data and the host get plain JSON.
import { copyJson, isPlainObject, type Json, tooDeep } from "../../protocol/json/json.ts";
import { MAX_NESTING } from "../../protocol/errors/limits.ts";
import { Readable } from "./readable.ts";

/**
 * Frozen values that are known to be JSON. They are returned uncopied, which keeps a diff with the
 * previous value fast.
 */
const plain = new WeakSet<object>();

function convert(value: unknown, path: (string | number)[], strict: boolean): unknown {
  if (value instanceof Readable) {
    return "link" in value ? value.link : convert(value.get(), path, strict);
  }
  const isArray = Array.isArray(value);
  if (!isArray && !isPlainObject(value)) {
    return strict || value === undefined ? value : copyJson(value, path);
  }
  if (plain.has(value)) return value;
  if (path.length >= MAX_NESTING) throw tooDeep();
  let same = !Object.isExtensible(value);
  const member = (item: unknown, key: string | number) => {
    path.push(key);
    const result = convert(item, path, strict);
    path.pop();
    same &&= result === item && item !== undefined;
    return result;
  };
  let converted: unknown;
  if (isArray) {
    converted = Array.from(value, (item, i) => member(item, i) ?? (strict ? item : null));
  } else {
    const entries = Object.entries(value).map(([key, item]) => [key, member(item, key)]);
    converted = Object.fromEntries(entries.filter(([, item]) => item !== undefined));
  }
  if (strict || !same) return converted;
  plain.add(value);
  return value;
}

/**
 * A value to store, with each cell replaced by its link, and no field that is `undefined`. The
 * caller must still check that it is JSON.
 */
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
