import { quote, ValidationError } from "../errors/errors.ts";
import { acceptJson, copyJson, type Json, type JsonArray, type Path, tooDeep } from "./json.ts";
import { MAX_NESTING } from "../errors/limits.ts";

/** One change at one path in a document. The empty path is the document itself. */
export type Operation =
  | readonly [kind: "set", path: Path, value: Json]
  | readonly [kind: "default", path: Path, value: Json]
  | readonly [kind: "delete", path: Path]
  | readonly [kind: "increment", path: Path, amount: number]
  | readonly [kind: "push", path: Path, items: JsonArray]
  | readonly [kind: "splice", path: Path, items: JsonArray, index: number, remove: number];

/** Operations that apply in order, all or none. */
export type Patch = readonly Operation[];

/** Whether a patch's result is the same whatever the document held before. */
export function overwrites(patch: Patch): boolean {
  const first = patch[0];
  return first?.[1].length === 0 && (first[0] === "set" || first[0] === "delete");
}

/** Checks and freezes the values in a patch that came from another party. */
export function acceptPatch(patch: Patch, base = 0): void {
  for (const operation of patch) {
    const depth = base + operation[1].length;
    if (depth > MAX_NESTING) throw tooDeep();
    if (operation[0] !== "delete") acceptJson(operation[2], depth);
  }
}

/** The path one step below `path`, given the arguments of a cell's `key`. */
export function pathTo(path: Path, [key, ...more]: Path): Path {
  if (more.length > 0) {
    throw new ValidationError("key takes one key: chain it, as in key(a).key(b)", { code: "key" });
  }
  if (typeof key !== "string" && !(Number.isSafeInteger(key) && key >= 0)) {
    const message = `A key must be a string or an array's index: got ${quote(key)}`;
    throw new ValidationError(message, { code: "key" });
  }
  if (path.length >= MAX_NESTING) throw tooDeep();
  return Object.freeze([...path, key]);
}

/** The writes that need no read. */
export type BlindWrite = "set" | "delete" | "push" | "increment";

/** The operation for a caller's write, with its own copy of their value. */
export function operationAt(path: Path, kind: BlindWrite, value: unknown): Operation {
  switch (kind) {
    case "set":
      return [kind, path, copyJson(value, path)];
    case "delete":
      return [kind, path];
    case "push":
      return [kind, path, [copyJson(value, [...path, "(pushed item)"])]];
    case "increment":
      if (Number.isFinite(value)) return [kind, path, value as number];
      throw new ValidationError(`An amount must be a finite number: got ${quote(value)}`, {
        code: "json",
        path,
      });
  }
}
