// Which indexes in memory a search needs, and how it finds its items in them.
import { LimitError } from "../../../protocol/errors/errors.ts";
import type { Condition } from "../../../protocol/query/conditions.ts";
import { isSetField, MANY } from "../../../protocol/query/index_field.ts";
import type { KeyRange } from "../../../protocol/query/key_range.ts";
import type { Plan } from "../../../protocol/query/plan.ts";
import type { SearchCondition } from "../../../protocol/query/search.ts";
import { searchedParts } from "../../../protocol/query/searched_text.ts";
import type { TypedRun } from "../../../protocol/query/typed_run.ts";
import { wordsOf } from "../../../protocol/query/words.ts";
import { keysOfItem } from "../indexes/item_keys.ts";
import type { CollectionIndexes } from "./collection_indexes.ts";
import type { Recipe } from "./memory_index.ts";
import { OrderIndex } from "./order_index.ts";
import { type Matches, TermIndex } from "./term_index.ts";

const MAX_WORDS = 64;
/** Equalities and exclusions beyond these are checked item by item. */
const MOST_KEYED = 6;
/** An index has only the start of a longer word, so it may find items that do not match. */
const LONGEST_TERM = 64;

/** An item passes if it has a term in that index which starts with one of the prefixes. */
interface Test {
  readonly recipe: Recipe<TermIndex>;
  readonly prefixes: readonly string[];
}

/** An item passes if its words in that index make up the run. */
interface RunTest {
  readonly recipe: Recipe<TermIndex>;
  readonly run: TypedRun;
}

const termOf = (word: string): string => word.slice(0, LONGEST_TERM);

function runTests({ runs, paths, source }: SearchCondition): RunTest[] {
  const make = () =>
    new TermIndex({
      partsOf: (item) => searchedParts(item, paths),
      termsIn: (text) => wordsOf(text).map(termOf),
    });
  // Longer words are rarer, and the first test that leaves no item ends the search.
  return runs.toSorted((a, b) => b.text.length - a.text.length).map((run) => {
    const nextStep = ({ postings }: TermIndex) => {
      const prefix = run.starts.flatMap((_, i) => run.prefixesFrom(i))
        .map(({ text }) => termOf(text)).find((prefix) => postings.needsMerging(prefix));
      return prefix === undefined ? undefined : () => postings.mergeSome(prefix);
    };
    return { recipe: { name: source, make, nextStep }, run };
  });
}

/** A field's terms are its sort keys, none of which has a space or is a prefix of another. */
function keyTest({ field, keys }: NonNullable<Condition["equal"]>): Test {
  const make = () =>
    new TermIndex({
      partsOf: (item) => [keysOfItem([field], item).join(" ")],
      termsIn: (text) => text ? text.split(" ") : [],
    });
  return {
    recipe: { name: `keys ${JSON.stringify(field)}`, make },
    prefixes: isSetField(field) ? [...keys, MANY] : keys,
  };
}

/** How the server runs a query that has a search. */
export class SearchPlan {
  readonly recipes: readonly Recipe[];
  /** Whether nearly every item that `find` gives meets all of the query's conditions. */
  readonly isDecided: boolean;
  /** Whether every one does, so that they can be counted without being loaded. */
  readonly isExact: boolean;
  /** The search, if every item that `find` gives is sure to meet it. */
  readonly met: Condition | undefined;
  readonly #runs: readonly RunTest[];
  readonly #tests: readonly Test[];
  readonly #exclusions: readonly Test[];
  readonly #order: Recipe<OrderIndex>;

  /** A client does not check the number of words, so that nothing a person types makes it throw. */
  constructor({ search, conditions, indexed, unindexed, order }: Plan) {
    if (search!.weight > MAX_WORDS) {
      const message = `A search can have at most ${MAX_WORDS} different words: shorten its text`;
      throw new LimitError(message, { code: "searchWords", max: MAX_WORDS });
    }
    const keyed = conditions.filter(({ equal, excluded }) => equal ?? excluded).slice(
      0,
      MOST_KEYED,
    );
    this.#runs = runTests(search!);
    this.#tests = keyed.flatMap(({ equal }) => equal ? keyTest(equal) : []);
    this.#exclusions = keyed.flatMap(({ excluded }) => excluded ? keyTest(excluded) : []);
    this.#order = { name: `order ${JSON.stringify(order)}`, make: () => new OrderIndex(order) };
    this.recipes = [
      this.#order,
      ...[...this.#runs, ...this.#tests, ...this.#exclusions].map(({ recipe }) => recipe),
    ];
    this.met = search!.runs.every(({ text }) => text === termOf(text)) ? search : undefined;
    this.isDecided = [...indexed, ...unindexed].every((one) =>
      one === search || keyed.includes(one)
    );
    this.isExact = this.isDecided && !!this.met &&
      !keyed.some(({ equal }) => equal && isSetField(equal.field));
  }

  /** The first `count` items in a range of the order that may match. Its indexes must be ready. */
  find(
    indexes: CollectionIndexes,
    range: KeyRange,
    count: number,
  ): { item: string; key: string }[] {
    const { slots } = indexes;
    const matches: Matches = { passed: new Uint8Array(slots.end), tests: 0, size: slots.end };
    for (const { recipe, run } of this.#runs) {
      if (matches.size > 0) indexes.get(recipe).narrowToRun(matches, run, termOf);
    }
    for (const { recipe, prefixes } of this.#tests) {
      if (matches.size > 0) indexes.get(recipe).narrow(matches, prefixes);
    }
    for (const { recipe, prefixes } of this.#exclusions) {
      indexes.get(recipe).exclude(matches, prefixes);
    }
    const order = indexes.get(this.#order);
    return order.first(matches, range, count)
      .map((slot) => ({ item: slots.idOf(slot), key: order.keyOf(slot) }));
  }
}
