import { reversed, TOP } from "./sort_key.ts";

/** The sort keys from `from`, up to and not including `to`. */
export type KeyRange = readonly [from: string, to: string];

/** Any of `gt`, `gte`, `lt` and `lte`, with sort keys of one type. */
export type Bounds = readonly (readonly [operator: string, key: string])[];

export function isWithin(key: string, [from, to]: KeyRange): boolean {
  return key >= from && key < to;
}

export function rangeOf(bounds: Bounds, descending: boolean): KeyRange {
  const directed = (key: string) => descending ? reversed(key) : key;
  // A key's first character is its type.
  let from = directed(bounds[0][1][0]);
  let to = from + TOP;
  for (const [operator, key] of bounds) {
    const isLower = operator.startsWith("g") !== descending;
    const edge = directed(key) + (operator.endsWith("e") === isLower ? "" : TOP);
    if (isLower && edge > from) from = edge;
    if (!isLower && edge < to) to = edge;
  }
  return [from, to];
}
