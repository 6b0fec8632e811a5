import { acceptJson, type Json, type JsonArray, type Path, tooDeep } from "./json.ts";
import { MAX_NESTING } from "./limits.ts";

/** One change at one place in a document. The empty path is the document itself. */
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
export function acceptPatch(patch: Patch): void {
  for (const operation of patch) {
    const depth = operation[1].length;
    if (depth > MAX_NESTING) throw tooDeep();
    if (operation[0] !== "delete") acceptJson(operation[2], depth);
  }
}
