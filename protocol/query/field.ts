// How a query reads one field of an item. Catalogs store these descriptions, and an index's name is
// a hash of them.
import { isJsonObject, type Json, type JsonObject, memberOf } from "../json/json.ts";
import { schemaVersionOf, VERSION_FIELD } from "../schema/schema_version.ts";
import { MISSING, reversed, sortKey } from "./sort_key.ts";

export const ID_FIELD = "$id";

/** With a schema version after it, this names a field that says whether an item is at that version. */
export const AT_VERSION: string = `${VERSION_FIELD}=`;

/** An item that is being tested or sorted. */
export interface Subject {
  readonly id: string;
  readonly value: Json | undefined;
  /** Remembers what `make` derives from the item, unless it is `undefined`, for other queries. */
  once?<T>(name: string, make: () => T): T;
}

export function once<T>(item: Subject, name: string, make: () => T): T {
  return item.once ? item.once(name, make) : make();
}

/** Where a field is in an item. */
export type FieldPath = {
  readonly path: readonly string[];
  /** For each step of the path, the field's value in an item that lacks that step. */
  readonly defaults?: readonly Json[];
};

/** A field, whether it sorts downwards, and the sort key of its default if it has one. */
export type SortField =
  | readonly [field: string, descending: boolean]
  | readonly [field: string, descending: boolean, fallback: string];

/** The path of the field `name`, given the `defaults` of a query. */
export function fieldPath(name: string, defaults?: JsonObject): FieldPath {
  const fallback = memberOf(defaults, name);
  return { path: [name], ...fallback != null && { defaults: [fallback] } };
}

export function sortField(name: string, descending: boolean, defaults?: JsonObject): SortField {
  const fallback = sortKey(memberOf(defaults, name));
  return fallback === MISSING ? [name, descending] : [name, descending, fallback];
}

function topLevel({ id, value }: Subject, name: string): Json | undefined {
  if (name.startsWith(AT_VERSION)) return name === AT_VERSION + schemaVersionOf(value);
  return name === ID_FIELD ? id : Array.isArray(value) ? undefined : memberOf(value, name);
}

/** What an item has at a path, or else the default. */
export function valueAt(item: Subject, { path, defaults }: FieldPath): Json | undefined {
  let value = topLevel(item, path[0]);
  let step = 0;
  while (value !== undefined && ++step < path.length) {
    if (!isJsonObject(value)) return undefined;
    value = memberOf(value, path[step]);
  }
  return value === undefined ? defaults?.[step] : value;
}

/** The sort key of an item's field, in ascending order. */
export function fieldKey(item: Subject, [name, , fallback = MISSING]: SortField): string {
  return once(item, `key ${name}`, () => {
    const value = topLevel(item, name);
    return value === undefined ? undefined : sortKey(value);
  }) ?? fallback;
}

/** An item's key in an order. */
export function joinKeys(fields: readonly SortField[], item: Subject): string {
  let key = "";
  for (const field of fields) {
    const part = fieldKey(item, field);
    key += field[1] ? reversed(part) : part;
  }
  return key;
}

export function keyOfItem(
  fields: readonly SortField[],
  id: string,
  value: Json | undefined,
): string {
  return joinKeys(fields, { id, value });
}
