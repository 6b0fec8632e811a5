// A write stores the generated defaults that its value lacks, so that all members read the same ones.
import { type DocumentView, patched } from "../json/draft.ts";
import { copyJson, type Json, memberOf, type Path, valueAt } from "../json/json.ts";
import type { Operation } from "../json/patch.ts";
import { additions } from "./generated.ts";
import { isGenerated, lacksGenerated, outputOf, parse } from "./parse.ts";
import { type Parts, partsOf, type Schema } from "./parts.ts";

function storing(path: Path, made: Json | undefined): Operation {
  return ["default", path, copyJson(made instanceof Date ? made.toJSON() : made, path)];
}

function schemaOfMember(parts: Parts, key: string | number): Schema | undefined {
  if (parts.kind !== "object") return parts.item;
  return Object.hasOwn(parts.shape, key) ? parts.shape[key] : undefined;
}

/** The fields of each object schema that have a generated default. */
const generatedFields = new WeakMap<object, [string, Schema][]>();

function ownDefaults(parts: Parts, holder: Json | undefined, path: Path): Operation[] {
  if (parts.kind !== "object") return [];
  let fields = generatedFields.get(parts.shape);
  if (!fields) {
    fields = Object.entries(parts.shape).filter(([, field]) => isGenerated(field));
    generatedFields.set(parts.shape, fields);
  }
  return fields.filter(([key]) => memberOf(holder, key) === undefined)
    .map(([key, field]) => storing([...path, key], outputOf(field, undefined)));
}

/** The operations that store the generated defaults in `value`, which lies at `path`. */
export function defaultsWithin(schema: Schema, value: Json | undefined, path: Path): Operation[] {
  if (value === undefined) {
    return isGenerated(schema) ? [storing(path, outputOf(schema, value))] : [];
  }
  if (typeof value !== "object" || value === null) return [];
  const shown = parse(schema, value, path);
  if (!lacksGenerated(shown)) return [];
  const parts = partsOf(schema, value);
  if (!parts) {
    const made = outputOf(schema, value);
    const omitted = new Set(
      additions(shown, made).flatMap((at) => at.map((_, i) => JSON.stringify(at.slice(0, i + 1)))),
    );
    return additions(value, made).filter((at) => omitted.has(JSON.stringify(at)))
      .map((at) => storing([...path, ...at], valueAt(made, at)));
  }
  return Object.entries(value).flatMap(([key, member]) => {
    const inner = schemaOfMember(parts, key);
    return inner ? defaultsWithin(inner, member, [...path, Array.isArray(value) ? +key : key]) : [];
  }).concat(ownDefaults(parts, value, path));
}

/** The operations that store the generated defaults of the objects that hold `path`. */
export function defaultsAbove(schema: Schema, document: DocumentView, path: Path): Operation[] {
  const found: Operation[] = [];
  let node = document.peek([]);
  for (let depth = 0; depth < path.length; node = memberOf(node, path[depth++])) {
    const parts = partsOf(schema, node)!;
    found.push(...ownDefaults(parts, node, path.slice(0, depth)));
    schema = schemaOfMember(parts, path[depth])!;
  }
  return found;
}

/** The frozen `value` with its generated defaults. Throws if it does not fit. */
export function withGenerated(schema: Schema, value: Json): Json {
  parse(schema, value, []);
  const defaults = defaultsWithin(schema, value, []);
  if (defaults.length === 0) return value;
  const filled = patched(value, defaults)!;
  // A default that does not fit would fail every read.
  parse(schema, filled, []);
  return filled;
}
