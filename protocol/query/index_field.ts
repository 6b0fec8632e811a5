import type { FieldPath, SortField } from "./field.ts";

/** The distinct members of an array. An item has an entry for each, so an index has at most one such field. */
export type Members = FieldPath & { readonly each: "member" };

export type IndexField = SortField | Members;

/** The items that have one of `keys` in a field. */
export type Exclusion = { readonly field: SortField; readonly keys: readonly string[] };

export function isSetField(field: IndexField): field is Members {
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
