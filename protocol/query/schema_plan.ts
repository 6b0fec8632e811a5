// The server compares what is stored, and an item shows what its schema makes of that. A query through
// a schema therefore carries its fields' defaults, and can't name a field that the schema changes.
import type { JsonObject } from "../json/json.ts";
import type { Schema } from "../schema/parts.ts";
import { VERSION_FIELD, versioningOf } from "../schema/schema_version.ts";
import { fieldPath, isNested } from "./field.ts";
import { MAX_LIMIT } from "./limits.ts";
import { Plan } from "./plan.ts";
import { changedField, changesValues, changesWords, defaultsOf } from "./schema_fields.ts";
import { checkOperands, checkSearched } from "./schema_operands.ts";
import type { Query } from "./types.ts";

/** The plan of a query whose items are read through `schema`. Its reading also covers the fields `others`. */
export function planOf(
  query: unknown,
  schema: Schema | undefined,
  others: readonly string[] = [],
): Plan {
  const plan = new Plan(query);
  if (!schema) return plan;
  const versioning = versioningOf(schema);
  const current = versioning?.current ?? schema;
  const fields = [...new Set([...plan.fields, ...others])];
  const { where, orderBy } = plan.query as Record<string, JsonObject>;
  const compared = [...Object.keys({ ...where, ...orderBy }), ...others];
  const fallbacks = fields.flatMap((field) => {
    const { path } = fieldPath(field);
    if (path[0] === VERSION_FIELD) throw changedField(VERSION_FIELD);
    const steps = defaultsOf(
      current,
      field,
      path,
      compared.includes(field) ? changesValues : changesWords,
    );
    return steps.some((one) => one !== null) ? [[field, isNested(field) ? steps : steps[0]]] : [];
  });
  for (const [field, given] of Object.entries(where)) {
    checkOperands(current, field, given);
  }
  for (const field of (query as Query | undefined)?.search?.fields ?? []) {
    checkSearched(current, field);
  }
  const defaults = fallbacks.length > 0 ? Object.fromEntries(fallbacks) : undefined;
  const keeps = fields.filter((field) => versioning?.keeps.has(fieldPath(field).path[0]));
  if (versioning && versioning.version > 1 && keeps.length < fields.length) {
    const migrating = { version: versioning.version, keeps };
    return new Plan(query, MAX_LIMIT, { defaults, migrating, versioning });
  }
  return defaults ? new Plan(query, MAX_LIMIT, { defaults }) : plan;
}
