// The server compares what is stored, and an item shows what its schema makes of that. A query through
// a schema therefore carries its fields' defaults, and can't name a field that the schema changes.
import { quote } from "../errors/errors.ts";
import type { Json } from "../json/json.ts";
import { defaultOf } from "../schema/parse.ts";
import { definitionOf, type Schema } from "../schema/parts.ts";
import { VERSION_FIELD, versioningOf } from "../schema/schema_version.ts";
import { invalidQuery } from "./invalid_query.ts";
import { MAX_LIMIT } from "./limits.ts";
import { Plan } from "./plan.ts";
import { sortKey } from "./sort_key.ts";

export function changedField(field: string): Error {
  return invalidQuery(
    `the schema changes ${quote(field)} from what is stored: ` +
      "store it as it is shown, or query without the schema",
  );
}

/** The schemas that parse the same value as `schema`, itself included. */
function layersOf(schema: Schema): Schema[] {
  const def = definitionOf(schema);
  const inner = def
    ? [def.innerType, def.in, def.out, def.left, def.right, def.getter?.(), ...def.options ?? []]
    : [];
  return [schema, ...inner.flatMap((layer) => layer ? layersOf(layer) : [])];
}

function changesValues(schema: Schema): boolean {
  const def = definitionOf(schema);
  return !!def && (def.type === "catch" || !!def.transform || !!def.coerce ||
    !!def.checks?.some((check) => definitionOf(check)?.check === "overwrite"));
}

/** What an item that lacks `field` shows there. Throws if a stored value may show as another. */
function fallbackOf(schema: Schema, field: string): Json | undefined {
  const layers = layersOf(schema);
  const fields = layers.flatMap((layer) => {
    const shape = definitionOf(layer)?.shape ?? (layer as ValibotObject).entries;
    return shape ? [Object.hasOwn(shape, field) ? shape[field] : undefined] : [];
  });
  const declared = fields.filter((one) => one !== undefined);
  if ([...layers, ...declared.flatMap(layersOf)].some(changesValues)) throw changedField(field);
  // An item is of any one of a union's options, and of all the parts of an intersection.
  const isUnion = layers.some((layer) => definitionOf(layer)?.options);
  const fallbacks = (isUnion ? fields : declared).map((one) => one && defaultOf(one));
  if (new Set(fallbacks.map(sortKey)).size > 1) throw changedField(field);
  return fallbacks[0];
}

interface ValibotObject {
  readonly entries?: Record<string, Schema>;
}

/** The plan of a query whose items are read through `schema`. */
export function planOf(query: unknown, schema: Schema | undefined): Plan {
  const plan = new Plan(query);
  if (!schema) return plan;
  if (plan.fields.includes(VERSION_FIELD)) throw changedField(VERSION_FIELD);
  const versioning = versioningOf(schema);
  const fallbacks = plan.fields.flatMap((field) => {
    const fallback = fallbackOf(versioning?.current ?? schema, field);
    // Arrays and objects all tie.
    return fallback == null ? [] : [[field, typeof fallback === "object" ? [] : fallback]];
  });
  const defaults = fallbacks.length > 0 ? Object.fromEntries(fallbacks) : undefined;
  const keeps = plan.fields.filter((field) => versioning?.keeps.has(field));
  if (versioning && versioning.version > 1 && keeps.length < plan.fields.length) {
    const migrating = { version: versioning.version, keeps };
    return new Plan(query, MAX_LIMIT, { defaults, migrating, versioning });
  }
  return defaults ? new Plan(query, MAX_LIMIT, { defaults }) : plan;
}
