// What an item must meet to be in a query's result.
import { quote } from "../errors/errors.ts";
import { isPlainObject, type JsonObject } from "../json/json.ts";
import { fieldKey, sortField, type Subject } from "./field.ts";
import type { IndexField } from "./index_field.ts";
import { invalidQuery } from "./invalid_query.ts";
import { type Bounds, isWithin, rangeOf } from "./key_range.ts";
import { sortKey, sortsExactly } from "./sort_key.ts";
import type { Scalar } from "./types.ts";

/** One test of an item. With neither `equal` nor `bounds`, no index decides it. */
export interface Condition {
  /** The fields that it reads. */
  readonly fields: readonly string[];
  matches(item: Subject): boolean;
  /** It holds exactly for the items that have one of `keys` in this field of an index. */
  readonly equal?: { readonly field: IndexField; readonly keys: readonly string[] };
  /** It holds exactly for the items whose field is within these. */
  readonly bounds?: Bounds;
}

const BOUNDS = ["gt", "gte", "lt", "lte"];

/** Checks what a query's `where` has for the field `name`. */
export function conditionsOn(name: string, given: unknown, defaults?: JsonObject): Condition[] {
  const comparison: Record<string, unknown> = isPlainObject(given) ? given : { in: [given] };
  const { in: list, ...rest } = comparison;
  const [field, fields] = [sortField(name, false, defaults), [name]];
  const conditions: Condition[] = [];
  if (list !== undefined) {
    if (!Array.isArray(list)) throw invalidQuery(`"in" needs an array: got ${quote(list)}`);
    const keys = new Set(list.map((value) => operandKey(name, value)));
    const equal = { field, keys: [...keys] };
    conditions.push({ fields, equal, matches: (item) => keys.has(fieldKey(item, field)) });
  }
  const bounds = boundsOf(name, rest);
  if (bounds.length > 0) {
    const range = rangeOf(bounds, false);
    conditions.push({ fields, bounds, matches: (item) => isWithin(fieldKey(item, field), range) });
  }
  if (conditions.length === 0) throw invalidQuery(`the condition on ${quote(name)} is empty`);
  return conditions;
}

function operandKey(name: string, value: unknown): string {
  if (value === null || ["string", "boolean"].includes(typeof value) || Number.isFinite(value)) {
    return sortKey(value as Scalar);
  }
  throw invalidQuery(
    `${quote(name)} can be compared with a string, a number, a boolean or null: got ${
      quote(value)
    }`,
  );
}

function boundsOf(name: string, given: Record<string, unknown>): Bounds {
  const bounds = Object.entries(given).map(([operator, value]) => {
    if (!BOUNDS.includes(operator)) {
      throw invalidQuery(`${quote(operator)} is not one of in, gt, gte, lt and lte`);
    }
    const key = operandKey(name, value);
    if (typeof value === "number" || (typeof value === "string" && sortsExactly(value))) {
      return [operator, key] as const;
    }
    throw invalidQuery(
      `a bound on ${quote(name)} must be a number or a short string: got ${quote(value)}`,
    );
  });
  if (bounds.some(([, key]) => key[0] !== bounds[0][1][0])) {
    throw invalidQuery(`the bounds on ${quote(name)} must have one type`);
  }
  return bounds;
}
