import { quote } from "../errors/errors.ts";
import { copyJson, isPlainObject, type Json, type JsonObject } from "../json/json.ts";
import { checkCount, checkOptions } from "../input/options.ts";
import type { Versioning } from "../schema/schema_version.ts";
import { type Condition, conditionsOn } from "./conditions.ts";
import { keyOfCursor } from "./cursor.ts";
import { ID_FIELD, isFolded, joinKeys, type SortField, sortField, type Subject } from "./field.ts";
import { chooseIndex } from "./index_choice.ts";
import type { IndexField } from "./index_field.ts";
import { invalidQuery } from "./invalid_query.ts";
import { isWithin, type KeyRange } from "./key_range.ts";
import { DEFAULT_LIMIT, longerLimit, MAX_LIMIT, MAX_LIST_LENGTH } from "./limits.ts";
import { orderOf } from "./order.ts";
import { SearchCondition } from "./search.ts";
import type { Query } from "./types.ts";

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

/** A checked query: how to tell whether an item is in it and where, and which index serves it. */
export class Plan {
  /** The query as JSON, the same for all ways of writing it that differ only in the order of `where`. */
  readonly query: Json;
  readonly limit: number;
  /** All must hold. */
  readonly conditions: readonly Condition[];
  /** The last of `conditions`, if the query searches for any word. */
  readonly search: SearchCondition | undefined;
  /** The fields with which the query's index starts, and their keys, as in `IndexChoice`. */
  readonly equal: readonly IndexField[];
  readonly prefixes: readonly string[];
  /** The sort fields, which follow `equal` in the index. The last is the id. */
  readonly order: readonly SortField[];
  /** The range of sort keys in which the query's items lie. */
  readonly range: KeyRange;
  /** The conditions that `equal` stands for, and those that the index does not decide. */
  readonly indexed: readonly Condition[];
  readonly unindexed: readonly Condition[];
  /** The fields that it tests or sorts by, other than the id. */
  readonly fields: readonly string[];
  readonly reading: Reading;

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
    checkOptions(query, ["where", "search", "orderBy", "limit", "after"], "query");
    const { where = {}, search: asked, orderBy, limit = DEFAULT_LIMIT, after } = query as Query;
    if (!isPlainObject(where)) throw invalidQuery(`where must be an object: got ${quote(where)}`);
    const tested = Object.keys(where).sort();
    const conditions = this.conditions = tested
      .flatMap((field) => conditionsOn(field, where[field], defaults));
    const search = asked === undefined ? undefined : new SearchCondition(asked, defaults);
    if (search) conditions.push(search);
    const sorted = orderOf(
      orderBy ?? conditions.find(({ bounds }) => bounds)?.fields[0] ?? ID_FIELD,
    );
    const order = sorted.map(([field, direction]) => sortField(field, direction, defaults));
    this.fields = [
      ...new Set([...conditions.flatMap(({ fields }) => fields), ...order.map(([field]) => field)]),
    ].filter((field) => field !== ID_FIELD);
    this.limit = checkCount(limit, "limit", maxLimit);
    const last = order.at(-1)!;
    this.order = last[0] === ID_FIELD && !isFolded(last) ? order : [...order, [ID_FIELD, last[1]]];

    // A search without words holds for every item, though its fields are still checked.
    this.search = search?.runs.length ? search : undefined;
    if (search && !this.search) conditions.pop();
    const index = chooseIndex(conditions, this.order);
    this.equal = index.equal;
    this.prefixes = index.prefixes;
    this.indexed = index.indexed;
    this.unindexed = index.unindexed;
    const [from, to] = index.range;
    const start = after === undefined ? "" : `${keyOfCursor(this.order, after)}!`;
    this.range = [start > from ? start : from, to];
    this.query = {
      where: Object.fromEntries(tested.map((field) => [field, copyJson(where[field], [])])),
      ...this.search && { search: { text: this.search.text, fields: this.search.fields } },
      orderBy: Object.fromEntries(sorted),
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
    const { defaults: _, migrating: __, ...query } = this.query as JsonObject;
    const limit = longerLimit(this.limit, count);
    return new Plan({ ...query, limit }, MAX_LIST_LENGTH, this.reading);
  }

  /** An item's sort key, or `undefined` if the item is absent or is not in the result. */
  keyOf(id: string, value: Json | undefined): string | undefined {
    return value === undefined ? undefined : this.keyFrom({ id, value });
  }

  /** As `keyOf`, for an item that exists, and that is known to meet the condition `met`. */
  keyFrom(item: Subject, met?: Condition): string | undefined {
    for (const condition of this.conditions) {
      if (condition !== met && !condition.matches(item)) return undefined;
    }
    const key = joinKeys(this.order, item);
    return isWithin(key, this.range) ? key : undefined;
  }
}
