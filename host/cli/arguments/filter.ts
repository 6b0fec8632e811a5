// The options that say which items of a collection a verb is about.
import type { Command } from "commander";
import type { CountQuery } from "../../../protocol/count/types.ts";
import { searchFromText } from "../../../protocol/query/search_text.ts";
import { readJson } from "../terminal/input.ts";

export interface FilterFlags {
  readonly where?: string;
  readonly search?: string;
  readonly searchFields?: string;
}

export function withFilter(verb: Command): Command {
  return verb
    .option("--where <json>", "the conditions, as JSON, as @FILE, or as - for stdin")
    .option("--search <text>", "words, each of which must start a word in the item")
    .option("--search-fields <fields>", "the fields to search, such as title,body");
}

export async function filterOf({ where, search, searchFields }: FilterFlags): Promise<CountQuery> {
  return {
    where: where === undefined ? undefined : await readJson(where) as CountQuery["where"],
    search: searchFromText(search, searchFields),
  };
}
