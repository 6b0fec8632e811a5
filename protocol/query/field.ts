// How a query reads one field of an item. Catalogs store these descriptions, and an index's name is
// a hash of them.
import { quote } from "../errors/errors.ts";
import { isJsonObject, type Json, type JsonObject, memberOf } from "../json/json.ts";
import { schemaVersionOf, VERSION_FIELD } from "../schema/schema_version.ts";
import { fold } from "./fold.ts";
import { invalidQuery } from "./invalid_query.ts";
import { MISSING, reversed, sortKey } from "./sort_key.ts";
import type { Direction } from "./types.ts";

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

/**
 * A field, and whether it sorts downwards. A third part is the sort key of its default, or else says
 * how to read a field that is nested or folded.
 */
export type SortField =
  | readonly [field: string, descending: boolean]
  | readonly [field: string, descending: boolean, how: string | Reading];

type Reading = FieldPath & { readonly folded: boolean };

/** A step in the name of a nested field. A backslash takes the next character as it is. */
const STEP = /\.(?:[^.\\]|\\[^])+/g;
/** A folded string sorts by no more than this many of its characters. */
const LONGEST_FOLDED = 1_024;

export function isNested(name: string): boolean {
  return name.startsWith("$.");
}

/** The path of the field `name`, given the `defaults` of a query. A nested field has one for each step. */
export function fieldPath(name: string, defaults?: JsonObject): FieldPath {
  const given = memberOf(defaults, name);
  if (!isNested(name)) return { path: [name], ...given != null && { defaults: [given] } };
  const steps = name.match(STEP) ?? [];
  if (steps.join("") !== name.slice(1)) {
    throw invalidQuery(`a nested field is named as in "$.address.city": got ${quote(name)}`);
  }
  const path = steps.map((step) => step.slice(1).replace(/\\([^])/g, "$1"));
  return { path, ...Array.isArray(given) && { defaults: given } };
}

export function sortField(name: string, direction: Direction, defaults?: JsonObject): SortField {
  const [descending, folded] = [direction.startsWith("desc"), direction.endsWith("folded")];
  if (folded || isNested(name)) return [name, descending, { ...fieldPath(name, defaults), folded }];
  const fallback = sortKey(memberOf(defaults, name));
  return fallback === MISSING ? [name, descending] : [name, descending, fallback];
}

export function isFolded([, , how]: SortField): boolean {
  return typeof how === "object" && how.folded;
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

/** What `make` derives from a field. It is remembered under `name` if the item has the field. */
export function derive<T>(
  item: Subject,
  field: FieldPath,
  name: string,
  make: (value: Json | undefined) => T,
): T {
  return once(item, name, () => {
    const stored = valueAt(item, { path: field.path });
    return stored === undefined ? undefined : make(stored);
  }) ?? make(valueAt(item, field));
}

function foldedKey(value: Json | undefined): string {
  return sortKey(typeof value === "string" ? fold(value.slice(0, LONGEST_FOLDED)) : value);
}

/** The sort key of an item's field, in ascending order. */
export function fieldKey(item: Subject, [name, , how = MISSING]: SortField): string {
  if (typeof how === "object") {
    return derive(
      item,
      how,
      `${how.folded ? "folded" : "nested"} ${name}`,
      how.folded ? foldedKey : sortKey,
    );
  }
  return once(item, `key ${name}`, () => {
    const value = topLevel(item, name);
    return value === undefined ? undefined : sortKey(value);
  }) ?? how;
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
