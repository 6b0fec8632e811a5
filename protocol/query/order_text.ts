import type { Direction } from "./types.ts";

/**
 * Parses an `orderBy` as a URL or a command line gives it: `due:desc,title`. `due desc` and `-due`
 * mean `due:desc`. The result is not checked until a `Plan` is made of it.
 */
export function orderFromText(text: string): Record<string, Direction> {
  return Object.fromEntries(text.split(",").map(sortFieldFromText)) as Record<
    string,
    Direction
  >;
}

function sortFieldFromText(text: string): [field: string, direction: string] {
  const part = text.trim();
  const [, field, direction] = /^([^]*):([^:]*)$/.exec(part) ??
    /^([^]*)\s((?:asc|desc)(?:-folded)?)$/i.exec(part) ?? [];
  if (field !== undefined) return [field.trim(), direction];
  return part.startsWith("-") ? [part.slice(1), "desc"] : [part, "asc"];
}
