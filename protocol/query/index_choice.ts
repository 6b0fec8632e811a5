// Which index serves a query, and which parts of it the query reads.
import { LimitError } from "../errors/errors.ts";
import type { Condition } from "./conditions.ts";
import { isFolded, type SortField } from "./field.ts";
import { type IndexField, isSetField, MANY } from "./index_field.ts";
import { type KeyRange, rangeOf } from "./key_range.ts";
import { TOP } from "./sort_key.ts";

/** The most fields in an index, with the id. Index keys must fit PostgreSQL's limit on a key's size. */
export const MAX_INDEXED = 6;
/** The most combinations of values in a query's `in` lists. Each needs a scan of its own. */
const MAX_COMBINATIONS = 100;

export interface IndexChoice {
  /** The conditions that the index's first fields decide. One on a set field is last. */
  readonly indexed: readonly Condition[];
  /** The fields of `indexed`. The order follows them in the index. */
  readonly equal: readonly IndexField[];
  /** The joined keys of `equal`, for each combination of values asked for. See `isUndecided`. */
  readonly prefixes: readonly string[];
  /** The range of sort keys that a bound on the order's first field allows. */
  readonly range: KeyRange;
  /** The conditions that are left to be checked item by item. */
  readonly unindexed: readonly Condition[];
}

export function chooseIndex(
  conditions: readonly Condition[],
  order: readonly SortField[],
): IndexChoice {
  const equalities = conditions.filter(({ equal }) => equal);
  const onSet = equalities.filter(({ equal }) => isSetField(equal!.field)).slice(0, 1);
  const indexed = equalities.filter(({ equal }) => !isSetField(equal!.field))
    .slice(0, MAX_INDEXED - order.length - onSet.length).concat(onSet);
  const parts = indexed.map(({ equal }) => equal!);
  if (parts.reduce((product, { keys }) => product * keys.length, 1) > MAX_COMBINATIONS) {
    throw new LimitError(
      `The query's "in" lists make more than ${MAX_COMBINATIONS} combinations: shorten them, or split the query`,
      { code: "queryCombinations", max: MAX_COMBINATIONS },
    );
  }
  const [[first, descending]] = order;
  const leading = isFolded(order[0])
    ? undefined
    : conditions.find(({ fields, bounds }) => bounds && fields[0] === first);
  return {
    indexed,
    equal: parts.map(({ field }) => field),
    prefixes: parts.map(({ field, keys }) => isSetField(field) ? [...keys, MANY] : keys).reduce(
      (prefixes, keys) => prefixes.flatMap((prefix) => keys.map((key) => prefix + key)),
      [""],
    ),
    range: leading ? rangeOf(leading.bounds!, descending) : ["", TOP],
    unindexed: conditions.filter((one) => one !== leading && !indexed.includes(one)),
  };
}
