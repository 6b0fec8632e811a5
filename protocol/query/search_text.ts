import { invalidQuery } from "./invalid_query.ts";

/** A `search` as a URL or a command line gives it, with its fields as `title,body`. */
export function searchFromText(
  text: string | undefined,
  fields: string | undefined,
): { text: string; fields: string[] } | undefined {
  if (text === undefined && fields === undefined) return undefined;
  const names = fields?.split(",").map((field) => field.trim()).filter(Boolean) ?? [];
  if (names.length === 0) throw invalidQuery("a search needs its fields, such as title,body");
  if (text === undefined) throw invalidQuery("the fields of a search were given without its text");
  return { text, fields: names };
}
