import type { FieldPath, SortField } from "./field.ts";

/** The distinct members of an array. */
export type Members = FieldPath & { readonly each: "member" };

/** A field in which an item has any number of values, with an entry for each. An index has at most one. */
export type SetField = Members;

export type IndexField = SortField | SetField;

export function isSetField(field: IndexField): field is SetField {
  return "each" in field;
}

/**
 * An item with too many values in a set field has one entry, with this key in their place. No sort
 * key of an ascending field ends with it.
 */
export const MANY = "~";

/** Whether the entries under one of a plan's `prefixes` may be of items that lack the value asked for. */
export function isUndecided(prefix: string): boolean {
  return prefix.endsWith(MANY);
}
