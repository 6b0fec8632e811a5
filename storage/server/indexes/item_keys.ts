// The keys that an item has in an index: one, or one for each value of the index's set field.
import { joinKeys, type SortField, type Subject, valueAt } from "../../../protocol/query/field.ts";
import {
  type IndexField,
  isSetField,
  MANY,
  type Members,
  type SetField,
} from "../../../protocol/query/index_field.ts";
import { sortKey } from "../../../protocol/query/sort_key.ts";

/** The most entries that one array has in an index. It bounds what a write costs. */
export const MAX_MEMBERS = 256;

/** The distinct keys of a set field's values. None is a prefix of another. */
function keysIn(field: SetField, item: Subject): readonly string[] {
  switch (field.each) {
    case "member":
      return memberKeys(field, item);
  }
}

function memberKeys(field: Members, item: Subject): readonly string[] {
  const members = valueAt(item, field);
  if (!Array.isArray(members)) return [];
  if (members.length > MAX_MEMBERS) return [MANY];
  const scalars = members.filter((member) => member === null || typeof member !== "object");
  return [...new Set(scalars.map(sortKey))];
}

/** An item's distinct keys in an index of `fields`. An absent item has none. */
export function keysOfItem(fields: readonly IndexField[], item: Subject): readonly string[] {
  if (item.value === undefined) return [];
  const at = fields.findIndex(isSetField);
  const others = fields as readonly SortField[];
  if (at < 0) return [joinKeys(others, item)];
  const [before, after] = [others.slice(0, at), others.slice(at + 1)]
    .map((part) => joinKeys(part, item));
  return keysIn(fields[at] as SetField, item).map((key) => before + key + after);
}
