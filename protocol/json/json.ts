import { overLimit, quote, ValidationError } from "../errors/errors.ts";
import { MAX_NESTING } from "../errors/limits.ts";

/** A value that survives `JSON.stringify` and `JSON.parse` unchanged. */
export type Json = null | boolean | number | string | JsonArray | JsonObject;
/** An array of JSON values. */
export type JsonArray = readonly Json[];
/** An object of JSON values. */
export type JsonObject = { readonly [key: string]: Json };

/** The keys and indexes that lead from the root of a value to one of its parts. */
export type Path = readonly (string | number)[];

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** One step into a value. Inherited properties and an array's `length` are not members. */
export function memberOf(value: Json | undefined, key: string | number): Json | undefined {
  if (Array.isArray(value)) return typeof key === "number" ? value[key] : undefined;
  return isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

export function valueAt(value: Json | undefined, path: Path): Json | undefined {
  for (let i = 0; i < path.length; i++) value = memberOf(value, path[i]);
  return value;
}

/** Once an object has had this key, V8 keeps its numbered members in a hash table for good. */
const FAR_INDEX = 2 ** 30;

/** Whether a key is a whole number, which V8 stores apart from an object's other keys. */
export function isNumbered(key: string | number): boolean {
  return typeof key === "number" || (key.charCodeAt(0) <= 57 && `${Number(key) >>> 0}` === key);
}

function leavesGap(target: object, index: number): boolean {
  return index > 0 && !Array.isArray(target) && !(index in target || index - 1 in target);
}

/** Assigns an own property, even one called `__proto__`. */
export function setMember(target: object, key: string | number, value: unknown): void {
  // Otherwise the key "1000" would give the object an array of 12 KB.
  if (isNumbered(key) && leavesGap(target, Number(key)) && !(FAR_INDEX in target)) {
    (target as Record<number, unknown>)[FAR_INDEX] = null;
    delete (target as Record<number, unknown>)[FAR_INDEX];
  }
  if (key !== "__proto__") (target as Record<string, unknown>)[key] = value;
  else {
    const attributes = { enumerable: true, writable: true, configurable: true };
    Object.defineProperty(target, key, { value, ...attributes });
  }
}

/** A path as it appears in a message, such as `$.items[2]`. */
export function formatPath(path: Path): string {
  const step = (key: string | number) =>
    typeof key === "string" && /^[A-Za-z_]\w*$/.test(key) ? `.${key}` : `[${quote(key)}]`;
  return `$${path.map(step).join("")}`;
}

/** Freezes plain objects and arrays all the way down, stopping at what is frozen already. */
export function deepFreeze<T>(value: T): T {
  if (typeof value !== "object" || value === null || !Object.isExtensible(value)) return value;
  if (Array.isArray(value)) {
    for (let i = 0; i < value.length; i++) deepFreeze(value[i]);
  } else if (isPlainObject(value)) {
    for (const key in value) deepFreeze(value[key]);
  } else {
    return value;
  }
  return Object.freeze(value);
}

/** Whether a value is an object that is neither an array nor an instance of a class. */
export function isPlainObject(value: unknown): value is JsonObject {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/**
 * A frozen copy of a caller's value that is to be stored at `at`. Throws, naming the path, if JSON
 * would change it, apart from two changes that `===` can't see: `-0` becomes `0`, and an object's
 * field that is `undefined` is left out.
 * Parts that are the very same as in `previous`, which is stored there now, are shared with it.
 */
export function copyJson(value: unknown, at: Path, previous?: Json): Json {
  const path = [...at];
  const ancestors: object[] = [];
  const refuse = (what: string): never => {
    const message = `Can't store ${what} at ${formatPath(path)}: it is not JSON`;
    throw new ValidationError(message, { code: "json", path });
  };
  const copyMember = (member: unknown, key: string | number, oldParent?: Json): Json => {
    path.push(key);
    const copied = copy(member, memberOf(oldParent, key));
    path.pop();
    return copied;
  };
  const copy = (value: unknown, old?: Json): Json => {
    if (typeof value === "string" || typeof value === "boolean" || value === null) return value;
    if (typeof value === "number") return Number.isFinite(value) ? value + 0 : refuse(`${value}`);
    if (typeof value !== "object") {
      return refuse(typeof value === "bigint" ? "a bigint" : quote(value));
    }
    if (value === old) return old;
    if (ancestors.includes(value)) return refuse("a circular reference");
    if (path.length >= MAX_NESTING) throw tooDeep();
    ancestors.push(value);
    const result = Array.isArray(value) ? [] : isPlainObject(value) ? {} : refuse(quote(value));
    if (Array.isArray(value)) {
      for (let i = 0; i < value.length; i++) (result as Json[]).push(copyMember(value[i], i, old));
    } else {
      for (const key of Object.keys(value)) {
        const member = (value as JsonObject)[key];
        if (member !== undefined) setMember(result, key, copyMember(member, key, old));
      }
    }
    ancestors.pop();
    return Object.freeze(result);
  };
  return copy(value, previous);
}

/** Whether storing `value` at `path` leaves a field out. A document or an array's item can't be. */
export function leavesOut(value: unknown, path: Path): boolean {
  return value === undefined && typeof path.at(-1) === "string";
}

/** Checks and freezes what `JSON.parse` made of another party's text, found `depth` levels down. */
export function acceptJson(value: unknown, depth: number): void {
  if (typeof value === "object") {
    if (value === null) return;
    if (depth >= MAX_NESTING) throw tooDeep();
    if (Array.isArray(value)) {
      for (const item of value) acceptJson(item, depth + 1);
    } else {
      for (const key in value) acceptJson((value as JsonObject)[key], depth + 1);
    }
    Object.freeze(value);
  } else if (value === undefined || value === Infinity || value === -Infinity) {
    throw new ValidationError(`Can't store ${value}: it is not JSON`, { code: "json" });
  }
}

export function tooDeep(): Error {
  return overLimit("The depth of a value", "nesting", MAX_NESTING);
}
