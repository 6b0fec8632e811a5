// Reads the text of a JSON Patch (RFC 6902), whose paths are JSON Pointers (RFC 6901).
import { quote, ValidationError } from "../../../protocol/errors/errors.ts";
import { MAX_NESTING } from "../../../protocol/errors/limits.ts";
import { type Json, memberOf, tooDeep } from "../../../protocol/json/json.ts";

/** A pointer's keys, unescaped. Only the document can tell which of them are indexes. */
export type Pointer = readonly string[];

export type Step =
  | { readonly op: "add" | "replace" | "test"; readonly path: Pointer; readonly value: Json }
  | { readonly op: "move" | "copy"; readonly path: Pointer; readonly from: Pointer }
  | { readonly op: "remove"; readonly path: Pointer };

function malformed(message: string): ValidationError {
  return new ValidationError(message, { code: "patchFormat" });
}

export function stepsOf(patch: Json): Step[] {
  if (Array.isArray(patch)) return patch.map(stepOf);
  throw malformed(`A JSON Patch is an array of operations: got ${quote(patch)}`);
}

/** Members that an operation does not use are ignored, as the RFC requires. */
function stepOf(given: Json, index: number): Step {
  const fault = (problem: string) => malformed(`Operation ${index} of the JSON Patch ${problem}`);

  function pointerIn(member: "path" | "from"): Pointer {
    const text = memberOf(given, member);
    if (typeof text !== "string" || /^[^/]|~(?![01])/.test(text)) {
      throw fault(`needs a JSON Pointer as "${member}", such as "/tags/0": got ${quote(text)}`);
    }
    const keys = text.split("/", MAX_NESTING + 2).slice(1);
    if (keys.length > MAX_NESTING) throw tooDeep();
    return keys.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  }

  const op = memberOf(given, "op");
  switch (op) {
    case "add":
    case "replace":
    case "test": {
      const value = memberOf(given, "value");
      if (value === undefined) throw fault('has no "value"');
      return { op, path: pointerIn("path"), value };
    }
    case "move":
    case "copy": {
      const [path, from] = [pointerIn("path"), pointerIn("from")];
      const isInside = from.length < path.length && from.every((key, i) => key === path[i]);
      if (op === "move" && isInside) throw fault("moves a value into itself");
      return { op, path, from };
    }
    case "remove": {
      const path = pointerIn("path");
      if (path.length === 0) throw fault("removes the whole document: delete it instead");
      return { op, path };
    }
    default:
      throw fault(`needs add, remove, replace, move, copy or test as "op": got ${quote(op)}`);
  }
}
