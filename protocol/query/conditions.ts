// What an item must meet to be in a query's result.
import { quote } from "../errors/errors.ts";
import { isPlainObject, type JsonObject } from "../json/json.ts";
import { derive, fieldKey, fieldPath, sortField, type Subject } from "./field.ts";
import type { Exclusion, IndexField } from "./index_field.ts";
import { invalidQuery } from "./invalid_query.ts";
import { type Bounds, isWithin, rangeOf } from "./key_range.ts";
import { sortKey, sortsExactly } from "./sort_key.ts";
import type { Scalar } from "./types.ts";

/** One test of an item. Its optional parts say how an index can decide it. */
export interface Condition {
  /** The fields that it reads. */
  readonly fields: readonly string[];
  matches(item: Subject): boolean;
  /** It holds exactly for the items that have one of `keys` in this field of an index. */
  readonly equal?: { readonly field: IndexField; readonly keys: readonly string[] };
  /** It holds exactly for the items other than these. */
  readonly excluded?: Exclusion;
  /** It holds exactly for the items whose field is within these. */
  readonly bounds?: Bounds;
}

const BOUNDS = ["gt", "gte", "lt", "lte"];

/** Checks what a query's `where` has for the field `name`. */
export function conditionsOn(name: string, given: unknown, defaults?: JsonObject): Condition[] {
  const comparison: Record<string, unknown> = isPlainObject(given) ? given : { in: [given] };
  const { in: list, ne, notIn, contains, ...rest } = comparison;
  const has = (operator: string) => Object.hasOwn(comparison, operator);
  const [field, fields] = [sortField(name, "asc", defaults), [name]];
  const conditions: Condition[] = [];
  if (has("in")) {
    const keys = operandKeys(name, "in", list);
    const equal = { field, keys: [...keys] };
    conditions.push({ fields, equal, matches: (item) => keys.has(fieldKey(item, field)) });
  }
  if (has("ne") || has("notIn")) {
    const keys = operandKeys(name, "notIn", has("notIn") ? notIn : []);
    if (has("ne")) keys.add(operandKey(name, ne));
    const excluded = { field, keys: [...keys].sort() };
    conditions.push({ fields, excluded, matches: (item) => !keys.has(fieldKey(item, field)) });
  }
  if (has("contains")) conditions.push(...containing(name, contains, defaults));
  const bounds = boundsOf(name, rest);
  if (bounds.length > 0) {
    const range = rangeOf(bounds, false);
    conditions.push({ fields, bounds, matches: (item) => isWithin(fieldKey(item, field), range) });
  }
  if (conditions.length === 0) throw invalidQuery(`the condition on ${quote(name)} is empty`);
  return conditions;
}

/** An index finds the items that have the first member, and the others are checked item by item. */
function containing(name: string, given: unknown, defaults?: JsonObject): Condition[] {
  const wanted: unknown[] = Array.isArray(given) ? given : [given];
  const [key] = operandKeys(name, "contains", wanted);
  if (!key) throw invalidQuery(`the condition on ${quote(name)} is empty`);
  const field = { each: "member", ...fieldPath(name, defaults) } as const;
  const withAll = (members: unknown[]): Condition => ({
    fields: [name],
    matches(item) {
      const held = derive(item, field, `members ${name}`, setOfMembers);
      return members.every((member) => held.has(member));
    },
  });
  const first = { ...withAll(wanted.slice(0, 1)), equal: { field, keys: [key] } };
  return wanted.length > 1 ? [first, withAll(wanted.slice(1))] : [first];
}

function setOfMembers(value: unknown): Set<unknown> {
  return new Set(Array.isArray(value) ? value : []);
}

function operandKeys(name: string, operator: string, list: unknown): Set<string> {
  if (Array.isArray(list)) return new Set(Array.from(list, (value) => operandKey(name, value)));
  throw invalidQuery(`"${operator}" needs an array: got ${quote(list)}`);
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
      throw invalidQuery(
        `${
          quote(operator)
        } is not one of in, gt, gte, lt, lte, ne, notIn and contains. A nested field is named as in "$.a.b"`,
      );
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
