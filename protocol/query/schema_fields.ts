// What a schema says of one field of its items. Only zod says all of it, and Valibot its defaults.
import { quote } from "../errors/errors.ts";
import type { Json } from "../json/json.ts";
import { defaultOf } from "../schema/parse.ts";
import { definitionOf, type Schema } from "../schema/parts.ts";
import { valueAt } from "./field.ts";
import { invalidQuery } from "./invalid_query.ts";
import { sortKey } from "./sort_key.ts";

export function changedField(field: string): Error {
  return invalidQuery(
    `the schema changes ${quote(field)} from what is stored: ` +
      "store it as it is shown, or query without the schema",
  );
}

interface ValibotSchema {
  readonly entries?: Record<string, Schema>;
  readonly wrapped?: Schema;
}

/** The schemas that `schema` hands its value on to. */
export function innerSchemas(schema: Schema): Schema[] {
  const def = definitionOf(schema);
  const inner = def
    ? [def.innerType, def.in, def.out, def.left, def.right, def.getter?.(), ...def.options ?? []]
    : [(schema as ValibotSchema).wrapped];
  return inner.filter((layer) => layer !== undefined);
}

/** The schemas that parse the same value as `schema`, itself included. */
export function layersOf(schema: Schema): Schema[] {
  return [schema, ...innerSchemas(schema).flatMap(layersOf)];
}

export function changesValues(schema: Schema): boolean {
  return changesBeyond(schema, () => false);
}

/**
 * zod does not mark `.trim()`, so it is known by its source, also when that is minified. To try the
 * function on a sample would pass one that trims and then does more, such as to cut or to strip tags.
 */
const TRIM = /^\(?([\w$]+)\)?\s*=>\s*\1\.trim\(\)$/;

/** As `changesValues`, but for `.trim()`, which leaves the words of a text as they are. */
export function changesWords(schema: Schema): boolean {
  return changesBeyond(schema, (overwrite) => TRIM.test(`${overwrite}`));
}

function changesBeyond(
  schema: Schema,
  isHarmless: (overwrite: (text: string) => unknown) => boolean,
): boolean {
  const def = definitionOf(schema);
  return !!def && (def.type === "catch" || !!def.transform || !!def.coerce ||
    !!def.checks?.map(definitionOf).some((check) =>
      check?.check === "overwrite" && !(def.type === "string" && isHarmless(check.tx!))
    ));
}

/** For each object among `layers`, the schema of its `key`, or `undefined` if it does not declare it. */
export function declaredIn(layers: readonly Schema[], key: string): (Schema | undefined)[] {
  return layers.flatMap((layer) => {
    const shape = definitionOf(layer)?.shape ?? (layer as ValibotSchema).entries;
    return shape ? [Object.hasOwn(shape, key) ? shape[key] : undefined] : [];
  });
}

/**
 * For each step of the path of `field`, what the field shows in an item that lacks that step. Throws
 * if a stored value may show as another, as far as `changes` tells.
 */
export function defaultsOf(
  schema: Schema,
  field: string,
  path: readonly string[],
  changes: (layer: Schema) => boolean,
): Json[] {
  let layers = layersOf(schema);
  let isUnion = false;
  return path.map((key, step) => {
    const options = declaredIn(layers, key);
    const declared = options.filter((one) => one !== undefined);
    const others = layers.flatMap((layer) => {
      const def = definitionOf(layer);
      return declaredIn([layer], key)[0] ? [] : def?.valueType ?? def?.catchall ?? [];
    });
    const next = [...declared, ...others].flatMap(layersOf);
    if ([...layers, ...next].some(changes)) throw changedField(field);
    // An item is of any one of a union's options, and of all the parts of an intersection.
    isUnion ||= layers.some((layer) => definitionOf(layer)?.options);
    const shown = (isUnion ? options : declared).map((one) => {
      const value = { [key]: (one && defaultOf(one)) ?? null };
      return comparedPart(valueAt({ id: "", value }, { path: path.slice(step) }));
    });
    if (new Set(shown.map(comparisonKey)).size > 1) throw changedField(field);
    layers = next;
    return shown[0] ?? null;
  });
}

/** Objects all tie, and an array counts only for its members. */
function comparedPart(value: Json | undefined): Json {
  return Array.isArray(value) ? value : value && typeof value === "object" ? [] : value ?? null;
}

/** Two values with the same key meet the same conditions. */
export function comparisonKey(value: Json | undefined): string {
  return Array.isArray(value) ? sortKey(value) + value.map(sortKey).join("") : sortKey(value);
}
