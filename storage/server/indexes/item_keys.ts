// The keys that an item has in an index: one, one for each member of an array, or none.
import {
  fieldKey,
  joinKeys,
  type SortField,
  type Subject,
  valueAt,
} from "../../../protocol/query/field.ts";
import {
  type Exclusion,
  type IndexField,
  isSetField,
  MANY,
  type Members,
} from "../../../protocol/query/index_field.ts";
import { sortKey } from "../../../protocol/query/sort_key.ts";

/** The most entries that one item has in an index, and the most characters of their keys. */
export const MAX_MEMBERS = 100;
const MAX_KEYS_LENGTH = 2 ** 14;

/** A partial index starts with the conditions that leave items out of it. */
export type CatalogField = IndexField | Exclusion;

export function isExcluded({ field, keys }: Exclusion, item: Subject): boolean {
  return keys.includes(fieldKey(item, field));
}

/** An item's distinct keys in an index of `fields`. An absent item has none. */
export function keysOfItem(fields: readonly CatalogField[], item: Subject): readonly string[] {
  if (item.value === undefined) return [];
  const [first] = fields;
  if (first && "field" in first) {
    return isExcluded(first, item) ? [] : keysOfItem(fields.slice(1), item);
  }
  const at = (fields as readonly IndexField[]).findIndex(isSetField);
  const others = fields as readonly SortField[];
  if (at < 0) return [joinKeys(others, item)];
  const [before, after] = [others.slice(0, at), others.slice(at + 1)]
    .map((part) => joinKeys(part, item));
  const keys = memberKeys(fields[at] as Members, item).map((key) => before + key + after);
  const length = keys.reduce((sum, { length }) => sum + length, 0);
  return length > MAX_KEYS_LENGTH ? [before + MANY + after] : keys;
}

function memberKeys(field: Members, item: Subject): readonly string[] {
  const members = valueAt(item, field);
  if (!Array.isArray(members)) return [];
  if (members.length > MAX_MEMBERS) return [MANY];
  const scalars = members.filter((member) => member === null || typeof member !== "object");
  return [...new Set(scalars.map(sortKey))];
}
