import { quote } from "../errors/errors.ts";
import { isPlainObject } from "../json/json.ts";
import { invalidQuery } from "./invalid_query.ts";
import type { Direction } from "./types.ts";

const MAX_ORDER = 2;

/** Checks a query's `orderBy`. */
export function orderOf(orderBy: unknown): [field: string, direction: Direction][] {
  // Text such as "-due" would be taken for a field that no item has, and silently sort by id.
  if (typeof orderBy === "string" && /^-|[:\s](asc|desc)(-folded)?\s*$/i.test(orderBy)) {
    throw invalidQuery(`give a direction as in { due: "desc" }: got ${quote(orderBy)}`);
  }
  const entries: [string, unknown][] = typeof orderBy === "string"
    ? [[orderBy, "asc"]]
    : isPlainObject(orderBy)
    ? Object.entries(orderBy)
    : [];
  if (entries.length < 1 || entries.length > MAX_ORDER) {
    throw invalidQuery(
      `orderBy must be a field, or up to ${MAX_ORDER} fields with directions, as in { due: "desc" }`,
    );
  }
  return entries.map(([field, given]) => {
    const direction = String(given).trim().toLowerCase();
    if (/^(asc|desc)(-folded)?$/.test(direction)) return [field, direction as Direction];
    throw invalidQuery(
      `the direction of ${quote(field)} must be "asc" or "desc", with or without "-folded": got ${
        quote(given)
      }`,
    );
  });
}
