import { LimitError, quote } from "../errors/errors.ts";
import { copyJson, isPlainObject, type Json, type JsonObject, memberOf } from "../json/json.ts";
import { checkCount, checkOptions } from "../input/options.ts";
import type { Versioning } from "../schema/schema_version.ts";
import { keyOfCursor } from "./cursor.ts";
import { invalidQuery } from "./invalid_query.ts";
import {
  fieldKey,
  ID_FIELD,
  joinKeys,
  type KeyOfField,
  MISSING,
  reversed,
  type SortField,
  sortKey,
  sortsExactly,
  TOP,
} from "./sort_key.ts";
import type { Query, Scalar } from "./types.ts";

const DEFAULT_LIMIT = 100;
export const MAX_LIMIT = 1_000;
/** The most items that a live list can come to hold through `more()`. */
export const MAX_LIST_LENGTH = 10_000;

/** The limit of a live list that is `count` items longer. Throws if the list is as long as one can be. */
export function longerLimit(limit: number, count: number): number {
  if (limit < MAX_LIST_LENGTH) return Math.min(limit + count, MAX_LIST_LENGTH);
  const message = `A live list holds at most ${MAX_LIST_LENGTH} items: ` +
    "to go on, ask for a page whose after is this one's next";
  throw new LimitError(message, { code: "listLength", max: MAX_LIST_LENGTH });
}
/**
 * The most fields in an index, besides the id. Index keys must fit PostgreSQL's limit on a key's
 * size.
 */
const MAX_INDEXED = 5;
const MAX_ORDER = 2;
/**
 * The most combinations of values in a query's `in` lists. Each combination needs a scan of its
 * own.
 */
const MAX_COMBINATIONS = 100;

/** The sort keys from `from`, up to and not including `to`. */
export type KeyRange = readonly [from: string, to: string];

/** The most items of older schema versions that the window of a query has. */
export const MAX_OLDER_ITEMS = 10_000;

/**
 * Says that a query is about items as they are once migrated. Its window has the page of those that
 * are at `version`, and every older one that the conditions on the fields in `keeps` allow.
 */
export type Migrating = { readonly version: number; readonly keeps: readonly string[] };

/** How a query reads items through a schema. */
interface Reading {
  /** An item that lacks a field counts as having its value here. */
  readonly defaults?: JsonObject;
  readonly migrating?: Migrating;
  /** What migrates the items, if `migrating` is set. Only a client has this. */
  readonly versioning?: Versioning;
}

type Test = (key: string) => boolean;

/** A checked query: how to tell whether an item is in it and where, and which index serves it. */
export class Plan {
  /** The query as JSON, the same for all ways of writing it that differ only in the order of `where`. */
  readonly query: Json;
  readonly limit: number;
  /**
   * The fields tested for equality, with which the query's index starts. `prefixes` has their
   * joined sort keys for each combination of values that the query asks for.
   */
  readonly equal: readonly SortField[];
  readonly prefixes: readonly string[];
  /** The sort fields, which follow `equal` in the index. The last is the id. */
  readonly order: readonly SortField[];
  /** The range of sort keys in which the query's items lie. */
  readonly range: KeyRange;
  /** The fields whose conditions the index does not decide. */
  readonly unindexed: readonly string[];
  /** The fields that it tests or sorts by, other than the id. */
  readonly fields: readonly string[];
  readonly reading: Reading;
  readonly #tests: readonly (readonly [field: string, Test, fallback: string])[];

  /** The plan whose `query` is `json`. */
  static from(json: unknown): Plan {
    if (!isPlainObject(json)) return new Plan(json);
    const { defaults, migrating, ...query } = json;
    if (defaults === undefined || isPlainObject(defaults)) {
      return new Plan(query, MAX_LIST_LENGTH, { defaults, migrating: migrating as Migrating });
    }
    throw invalidQuery(`defaults must be an object: got ${quote(defaults)}`);
  }

  constructor(query: unknown = {}, maxLimit: number = MAX_LIMIT, reading: Reading = {}) {
    const { defaults, migrating } = this.reading = reading;
    checkOptions(query, ["where", "orderBy", "limit", "after"], "query");
    const { where = {}, orderBy, limit = DEFAULT_LIMIT, after } = query as Query;
    if (!isPlainObject(where)) throw invalidQuery(`where must be an object: got ${quote(where)}`);
    const conditions = Object.keys(where).sort().map((field) => conditionOf(field, where[field]));
    const order = orderOf(orderBy ?? conditions.find(({ bounds }) => bounds)?.field ?? ID_FIELD)
      .map(([field, descending]) => this.#sortField(field, descending));
    this.fields = [...new Set([...Object.keys(where).sort(), ...order.map(([field]) => field)])]
      .filter((field) => field !== ID_FIELD);
    this.limit = checkCount(limit, "limit", maxLimit);
    this.order = order.at(-1)![0] === ID_FIELD ? order : [...order, [ID_FIELD, order.at(-1)![1]]];
    this.#tests = conditions.map(({ field, test }) => [field, test, this.#fallback(field)]);

    const equal = conditions.filter(({ keys }) => keys).slice(
      0,
      MAX_INDEXED + 1 - this.order.length,
    );
    if (equal.reduce((product, { keys }) => product * keys!.length, 1) > MAX_COMBINATIONS) {
      throw new LimitError(
        `The query's "in" lists make more than ${MAX_COMBINATIONS} combinations: shorten them, or split the query`,
        { code: "queryCombinations", max: MAX_COMBINATIONS },
      );
    }
    this.equal = equal.map(({ field }) => this.#sortField(field, false));
    this.prefixes = equal.reduce(
      (prefixes, { keys }) => prefixes.flatMap((prefix) => keys!.map((key) => prefix + key)),
      [""],
    );

    const [[first, descending]] = order;
    const leading = conditions.find(({ field, bounds }) => field === first && bounds);
    const [from, to] = leading ? rangeOf(leading.bounds!, descending) : ["", TOP];
    const start = after === undefined ? "" : `${keyOfCursor(this.order, after)}!`;
    this.range = [start > from ? start : from, to];
    this.unindexed = conditions.filter((c) => !equal.includes(c) && (c !== leading || c.keys)).map((
      { field },
    ) => field);
    this.query = {
      where: Object.fromEntries(conditions.map(({ field }) => [field, copyJson(where[field], [])])),
      orderBy: Object.fromEntries(
        order.map(([field, descending]) => [field, descending ? "desc" : "asc"]),
      ),
      limit,
      ...after !== undefined && { after },
      ...defaults && { defaults },
      ...migrating && { migrating },
    };
  }

  /**
   * The same query, with room for `count` more items. Throws if the limit is already
   * `MAX_LIST_LENGTH`.
   */
  longer(count: number): Plan {
    const limit = longerLimit(this.limit, count);
    const { where, orderBy, after } = this.query as Query;
    return new Plan({ where, orderBy, after, limit }, MAX_LIST_LENGTH, this.reading);
  }

  /** An item's sort key, or `undefined` if the item is absent or is not in the result. */
  keyOf(id: string, value: Json | undefined): string | undefined {
    if (value === undefined) return undefined;
    return this.keyFrom((field) => fieldKey(id, value, field));
  }

  /** As `keyOf`, given the sort key of each of an item's fields. */
  keyFrom(keyOfField: KeyOfField): string | undefined {
    for (const [field, test, fallback] of this.#tests) {
      if (!test(keyOfField(field) ?? fallback)) return undefined;
    }
    const key = joinKeys(this.order, keyOfField);
    return isWithin(key, this.range) ? key : undefined;
  }

  /** A field that it names, and that compares differently in an item as it is stored and as it is shown. */
  changedField(stored: Json, shown: Json): string | undefined {
    return this.fields.find((field) =>
      (fieldKey("", stored, field) ?? this.#fallback(field)) !==
        (fieldKey("", shown, field) ?? MISSING)
    );
  }

  #fallback(field: string): string {
    return sortKey(memberOf(this.reading.defaults, field));
  }

  #sortField(field: string, descending: boolean): SortField {
    const fallback = this.#fallback(field);
    return fallback === MISSING ? [field, descending] : [field, descending, fallback];
  }
}

export function isWithin(key: string, [from, to]: KeyRange): boolean {
  return key >= from && key < to;
}

function orderOf(orderBy: unknown): SortField[] {
  // Text such as "-due" would be taken for a field that no item has, and silently sort by id.
  if (typeof orderBy === "string" && /^-|[:\s](asc|desc)\s*$/i.test(orderBy)) {
    throw invalidQuery(`give a direction as in { due: "desc" }: got ${quote(orderBy)}`);
  }
  const entries = typeof orderBy === "string"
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
    if (direction === "asc" || direction === "desc") return [field as string, direction === "desc"];
    throw invalidQuery(
      `the direction of ${quote(field)} must be "asc" or "desc": got ${quote(given)}`,
    );
  });
}

type Bounds = readonly (readonly [operator: string, key: string])[];

function conditionOf(
  field: string,
  given: unknown,
): { field: string; keys?: string[]; bounds?: Bounds; test: Test } {
  const keyOf = (value: unknown) => {
    if (value === null || ["string", "boolean"].includes(typeof value) || Number.isFinite(value)) {
      return sortKey(value as Scalar);
    }
    throw invalidQuery(
      `${quote(field)} can be compared with a string, a number, a boolean or null: got ${
        quote(value)
      }`,
    );
  };
  const { in: list, ...rest }: Record<string, unknown> = isPlainObject(given)
    ? given
    : { in: [given] };
  if (list !== undefined && !Array.isArray(list)) {
    throw invalidQuery(`"in" needs an array: got ${quote(list)}`);
  }
  const keys = list && [...new Set(list.map(keyOf))];
  const bounds = Object.entries(rest).map(([operator, value]) => {
    if (!["gt", "gte", "lt", "lte"].includes(operator)) {
      throw invalidQuery(`${quote(operator)} is not one of in, gt, gte, lt and lte`);
    }
    const key = keyOf(value);
    if (typeof value === "number" || (typeof value === "string" && sortsExactly(value))) {
      return [operator, key] as const;
    }
    throw invalidQuery(
      `a bound on ${quote(field)} must be a number or a short string: got ${quote(value)}`,
    );
  });
  if (!keys && bounds.length === 0) throw invalidQuery(`the condition on ${quote(field)} is empty`);
  if (bounds.some(([, key]) => key[0] !== bounds[0][1][0])) {
    throw invalidQuery(`the bounds on ${quote(field)} must have one type`);
  }
  const range = bounds.length > 0 ? rangeOf(bounds, false) : undefined;
  const accepted = keys && new Set(keys);
  return {
    field,
    keys,
    bounds: range && bounds,
    test: (key) => (!accepted || accepted.has(key)) && (!range || isWithin(key, range)),
  };
}

function rangeOf(bounds: Bounds, descending: boolean): KeyRange {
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
