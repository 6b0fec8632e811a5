import { quote } from "../errors/errors.ts";
import { checkOptions } from "../input/options.ts";
import { isPlainObject, type JsonObject } from "../json/json.ts";
import type { Condition } from "./conditions.ts";
import { type FieldPath, fieldPath, once, type Subject } from "./field.ts";
import { invalidQuery } from "./invalid_query.ts";
import { prefixTest, searchedParts } from "./searched_text.ts";
import { wordsOf } from "./words.ts";

const MAX_FIELDS = 8;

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
    // A field has several names, such as "title" and "$.title", and is read once.
    const paths = this.fields.map((field) => fieldPath(field, defaults));
    this.paths = [...new Map(paths.map((one) => [JSON.stringify(one.path), one])).values()];
    this.words = [...new Set(wordsOf(text))];
    this.source = `words ${JSON.stringify(this.paths)}`;
  }

  matches(item: Subject): boolean {
    const has = once(item, this.source, () => prefixTest(searchedParts(item, this.paths)));
    return this.words.every((word) => has(word));
  }
}
