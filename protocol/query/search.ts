import { quote } from "../errors/errors.ts";
import { checkOptions } from "../input/options.ts";
import { isPlainObject, type JsonObject } from "../json/json.ts";
import type { Condition } from "./conditions.ts";
import { type FieldPath, fieldPath, once, type Subject } from "./field.ts";
import { invalidQuery } from "./invalid_query.ts";
import { pieceTest, searchedParts } from "./searched_text.ts";
import { TypedRun } from "./typed_run.ts";
import { runsOf } from "./words.ts";

const MAX_FIELDS = 8;

/** A query's `search`, checked. It holds if its fields have each run of its text. */
export class SearchCondition implements Condition {
  readonly text: string;
  /** Distinct, and sorted. */
  readonly fields: readonly string[];
  readonly paths: readonly FieldPath[];
  /** Distinct. With none, every item matches. */
  readonly runs: readonly TypedRun[];
  /** How many words the runs count as. */
  readonly weight: number;
  /** In how many places they can be cut. Each may add to the work of testing an item. */
  readonly cuts: number;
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
    this.runs = Array.from(new Set(runsOf(text)), (run) => new TypedRun(run));
    this.weight = this.runs.reduce((sum, { weight }) => sum + weight, 0);
    this.cuts = this.runs.reduce((sum, { starts }) => sum + starts.length - 1, 0);
    this.source = `words ${JSON.stringify(this.paths)}`;
  }

  matches(item: Subject): boolean {
    const has = once(item, this.source, () => pieceTest(searchedParts(item, this.paths)));
    return this.runs.every((run) => run.isMadeOf(has));
  }
}
