// What a schema makes of the rows of a page.
import { messageOf, type PosternError } from "../errors/errors.ts";
import { deepFreeze, type Json } from "../json/json.ts";
import { parseDocument } from "../schema/parse.ts";
import { definitionOf, type Schema } from "../schema/parts.ts";
import { fieldPath, valueAt } from "./field.ts";
import { isSetField } from "./index_field.ts";
import type { Row } from "./pending_rows.ts";
import type { Plan } from "./plan.ts";
import { changedField, comparisonKey } from "./schema_fields.ts";
import { sortKey } from "./sort_key.ts";
import type { InvalidItem, Item } from "./types.ts";

/**
 * The item last returned for each value, so that an unchanged item is the same object in the next
 * page.
 */
const shown = {
  saved: new WeakMap<object, Item<Json>>(),
  pending: new WeakMap<object, Item<Json>>(),
};

/** The rows that fit the schema, as items, and those that don't. */
export function readRows(
  plan: Plan,
  rows: readonly Row[],
  schema: Schema | undefined,
): { items: Item<Json>[]; invalid: InvalidItem[] } {
  const [items, invalid]: [Item<Json>[], InvalidItem[]] = [[], []];
  // Only zod says beforehand which fields a schema changes.
  const mayChangeFields = schema && !definitionOf(schema);
  for (const { id, value: stored, isPending } of rows) {
    let value: Json;
    try {
      value = schema ? parseDocument(schema, stored)! : stored;
    } catch (error) {
      invalid.push(invalidItem(id, error));
      continue;
    }
    const field = mayChangeFields
      ? differingField(plan, plan.reading.versioning?.upgrade(stored) ?? stored, value)
      : undefined;
    if (field !== undefined) throw changedField(field);
    items.push(itemFor(id, value, !!isPending));
  }
  return { items, invalid };
}

/** A field of the plan that compares differently in an item as it is stored and as it is shown. */
function differingField(plan: Plan, stored: Json, shown: Json): string | undefined {
  const keyOf = plan.search || plan.equal.some(isSetField) ? comparisonKey : sortKey;
  return plan.fields.find((field) =>
    keyOf(valueAt({ id: "", value: stored }, fieldPath(field, plan.reading.defaults))) !==
      keyOf(valueAt({ id: "", value: shown }, fieldPath(field)))
  );
}

export function invalidItem(id: string, error: unknown): InvalidItem {
  const { code, path = [] } = (error ?? {}) as Partial<PosternError>;
  const cause = { code: code === "migration" || code === "outdated" ? code : "schema" } as const;
  return deepFreeze({ id, error: { ...cause, message: messageOf(error), path: [...path] } });
}

function itemFor(id: string, value: Json, isPending: boolean): Item<Json> {
  const items = isPending ? shown.pending : shown.saved;
  const isObject = typeof value === "object" && value !== null;
  const known = isObject ? items.get(value) : undefined;
  if (known?.id === id) return known;
  const item: Item<Json> = Object.freeze(isPending ? { id, value, pending: true } : { id, value });
  if (isObject) items.set(value, item);
  return item;
}
