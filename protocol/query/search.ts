import { quote } from "../errors/errors.ts";
import { checkOptions } from "../input/options.ts";
import { isPlainObject, type JsonObject } from "../json/json.ts";
import type { Condition } from "./conditions.ts";
import { type FieldPath, fieldPath, once, type Subject, valueAt } from "./field.ts";
import { invalidQuery } from "./invalid_query.ts";
import { hasPrefix, separated, wordsOf } from "./words.ts";

const MAX_FIELDS = 8;
/** How many characters of a field are searched. It bounds what one item costs a commit. */
export const SEARCHED_LENGTH = 100_000;

/** A query's `search`, checked. It holds if each of its words starts some word in its fields. */
export class SearchCondition implements Condition {
  readonly text: string;
  /** Distinct, and sorted. */
  readonly fields: readonly string[];
  readonly paths: readonly FieldPath[];
  /** Distinct. With none, every item matches. */
  readonly words: readonly string[];
  /** The same for all searches that read the same text of an item. */
  readonly source: string;

  constructor(search: unknown, defaults?: JsonObject) {
    if (!isPlainObject(search)) {
      throw invalidQuery(`search must be { text, fields }: got ${quote(search)}`);
    }
    checkOptions(search, ["text", "fields"], "search");
    const { text, fields } = search;
    if (typeof text !== "string") {
      throw invalidQuery(`the text of a search must be a string: got ${quote(text)}`);
    }
    if (
      !Array.isArray(fields) || fields.length < 1 || fields.length > MAX_FIELDS ||
      fields.some((field) => typeof field !== "string")
    ) throw invalidQuery(`a search needs a list of 1 to ${MAX_FIELDS} fields, such as ["title"]`);
    this.text = text.trim();
    this.fields = [...new Set(fields as string[])].sort();
    this.paths = this.fields.map((field) => fieldPath(field, defaults));
    this.words = [...new Set(wordsOf(text))];
    this.source = `words ${JSON.stringify(this.paths)}`;
  }

  matches(item: Subject): boolean {
    const text = once(item, this.source, () => separated(searchedText(item, this.paths)));
    return this.words.every((word) => hasPrefix(text, word));
  }
}

/** The text of an item's fields: their strings, and the strings in their arrays. */
export function searchedText(item: Subject, paths: readonly FieldPath[]): string {
  let all = "";
  for (const path of paths) {
    const value = valueAt(item, path);
    let text = "";
    for (const part of Array.isArray(value) ? value.slice(0, SEARCHED_LENGTH) : [value]) {
      if (typeof part === "string") text += `${part.slice(0, SEARCHED_LENGTH - text.length)} `;
      if (text.length >= SEARCHED_LENGTH) break;
    }
    all += text;
  }
  return all;
}
