// Reading and writing one path of a document under its schema.
import { equal } from "../json/diff.ts";
import { type DocumentView, patchedPart } from "../json/draft.ts";
import { ValidationError } from "../errors/errors.ts";
import { copyJson, formatPath, type Json, memberOf, type Path, valueAt } from "../json/json.ts";
import type { Patch } from "../json/patch.ts";
import { defaultOf, parse, validate, withHidden } from "./parse.ts";
import { mayBeAbsent, partsOf, type Schema } from "./parts.ts";
import { defaultsAbove, defaultsWithin, withGenerated } from "./stored_defaults.ts";

/** The smallest part of a document that can be checked by itself. */
interface Part {
  readonly schema: Schema;
  readonly path: Path;
  /** Whether the part is a field of an object, and so may have a default. */
  readonly isField: boolean;
}

/** The part that holds `path`. */
export function partAround(schema: Schema, document: DocumentView, path: Path): Part {
  let node = document.peek([]);
  let depth = 0;
  let isField = false;
  for (let parts; depth < path.length && (parts = partsOf(schema, node)); depth++) {
    const key = path[depth];
    if (Array.isArray(node) && key as number > node.length) break;
    node = memberOf(node, key);
    if (parts.kind !== "object") {
      if ((parts.kind === "array") !== (typeof key === "number")) break;
      schema = parts.item;
    } else {
      const field = Object.hasOwn(parts.shape, key) && parts.shape[key];
      if (!field || (node === undefined && !mayBeAbsent(field))) break;
      schema = field;
    }
    isField = parts.kind === "object";
  }
  return { schema, path: depth === path.length ? path : path.slice(0, depth), isField };
}

/**
 * The value at `path` as the schema gives it, with its defaults and the fields that the schema
 * drops.
 */
export function readThrough(part: Part, document: DocumentView, path: Path): Json | undefined {
  const stored = document.at(part.path);
  const value = stored !== undefined
    ? withHidden(stored, parse(part.schema, stored, part.path))
    : part.isField
    ? defaultOf(part.schema)
    : undefined;
  return part.path === path ? value : valueAt(value, path.slice(part.path.length));
}

/**
 * Checks a patch at `path` against the schema. Returns the patch, preceded by an operation that
 * stores the default on which it builds, if there is one, and with the generated defaults that the
 * written value and the objects that hold it lack.
 */
export function checkedPatch(
  schema: Schema,
  document: DocumentView,
  path: Path,
  patch: Patch,
): Patch {
  if (patch.length === 0) return patch;
  const [first] = patch;
  const direct = patch.length === 1 && first[1].length === path.length;
  // Deleting an array's item moves the others, so it is a change to the array.
  const shifts = direct && first[0] === "delete" && typeof path.at(-1) === "number";
  const part = partAround(schema, document, shifts ? path.slice(0, -1) : path);
  const list = part.path === path && partsOf(part.schema, document.peek(path));
  if (direct && first[0] === "push" && list && list.kind === "array") {
    const { length } = document.peek(path) as Json[];
    first[2].forEach((item, i) => checkPart(list.item, item, [...path, length + i], []));
    const items = first[2].map((item) => withGenerated(list.item, item));
    return [["push", first[1], items], ...defaultsAbove(schema, document, path)];
  }
  const replaces = direct && (first[0] === "set" || first[0] === "delete");
  const whole = [...defaultFor(part, document, replaces ? path.slice(0, -1) : path), ...patch];
  const before = replaces && part.path === path ? undefined : document.at(part.path);
  const after = patchedPart(part.path, before, whole).peek(part.path);
  if (after !== undefined || (part.isField && !mayBeAbsent(part.schema))) {
    checkPart(part.schema, after, part.path, path.slice(part.path.length));
  }
  const within = after !== undefined || part.isField
    ? defaultsWithin(part.schema, after, part.path)
    : [];
  if (within.length > 0) {
    parse(part.schema, patchedPart(part.path, after, within).peek(part.path), part.path);
  }
  // Others may be moving or removing the containers beside the path, so those are left as they are.
  const near = within.filter(([, at]) =>
    at.slice(0, -1).every((key, i) => i >= path.length || key === path[i]) ||
    document.peek(at.slice(0, -1)) === undefined
  );
  if (direct && first[0] === "push" && near.length > 0) {
    // The server decides the index of a pushed item, so its defaults must go inside it.
    const list = valueAt(after, path.slice(part.path.length)) as Json[];
    const start = list.length - first[2].length;
    const inside = near.filter(([, at]) => at[path.length] as number >= start);
    const filled = patchedPart(path, list, inside).at(path) as Json[];
    whole[whole.length - 1] = ["push", first[1], filled.slice(start)];
    whole.push(...near.filter(([, at]) => typeof at[path.length] !== "number"));
  } else for (const operation of near) whole.push(operation);
  return whole.concat(defaultsAbove(schema, document, part.path));
}

/**
 * A patch that stores the default of the first absent value on the way to `path`, if it has a
 * default.
 */
function defaultFor(part: Part, document: DocumentView, path: Path): Patch {
  for (let length = Math.max(1, part.path.length); length <= path.length; length++) {
    const above = path.slice(0, length);
    if (document.peek(above) !== undefined) continue;
    const stored = document.at(part.path);
    const result = stored === undefined && !part.isField
      ? undefined
      : validate(part.schema, stored);
    const fallback = result && !result.issues
      ? valueAt(result.value, above.slice(part.path.length))
      : undefined;
    return fallback === undefined ? [] : [["default", above, copyJson(fallback, above)]];
  }
  return [];
}

/**
 * Checks a part after a write at `inner`. A caller writes the schema's output, but the stored value
 * is later parsed as its input. So the write is refused if each parse would transform the value
 * again.
 */
function checkPart(schema: Schema, value: Json | undefined, above: Path, inner: Path): void {
  const parsed = parse(schema, value, above);
  const shown = valueAt(parsed, inner);
  if (equal(shown, valueAt(value, inner))) return;
  try {
    if (equal(valueAt(parse(schema, parsed, above), inner), shown)) return;
  } catch { /* its own output does not fit it */ }
  const path = [...above, ...inner];
  const message = `The schema transforms ${formatPath(path)}, so it can't be written through it`;
  throw new ValidationError(message, { code: "schema", path });
}
