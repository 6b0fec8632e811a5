import { type DocumentName, viewName } from "../document/document_name.ts";
import { quote } from "../errors/errors.ts";
import { checkOptions } from "../input/options.ts";
import { isPlainObject, type Json, type JsonObject } from "../json/json.ts";
import { type FieldPath, fieldPath, ID_FIELD, type Subject, valueAt } from "../query/field.ts";
import { invalidQuery } from "../query/invalid_query.ts";
import { Plan } from "../query/plan.ts";
import { checkCountedBy } from "../query/schema_operands.ts";
import { planOf } from "../query/schema_plan.ts";
import type { Schema } from "../schema/parts.ts";
import { currentSchema } from "../schema/schema_version.ts";

/** The one group of a count that has no `by`. No value's JSON text is empty. */
export const TOTAL = "";

/** The most groups that a count can have. */
export const MAX_GROUPS = 10_000;

const ONLY_TOTAL: readonly string[] = [TOTAL];

/** A checked count: which items it counts, and in which groups. A group is named by its value's JSON text. */
export class CountPlan {
  /** The query whose items are counted. Its limit means nothing. */
  readonly filter: Plan;
  readonly by: string | undefined;
  /** The fields that it tests or counts by. */
  readonly fields: readonly string[];
  /** The count as JSON, the same for all ways of writing it that differ only in the order of `where`. */
  readonly query: JsonObject;
  readonly #path: FieldPath | undefined;

  /** The plan whose `query` is `json`. */
  static from(json: unknown): CountPlan {
    if (!isPlainObject(json)) throw invalidQuery(`a count must be an object: got ${quote(json)}`);
    const { defaults: _, migrating: __, ...options } = json;
    const { by, ...filter } = json;
    checkCountQuery(options);
    return new CountPlan(Plan.from(filter), by as string | undefined);
  }

  constructor(filter: Plan, by: string | undefined) {
    const { orderBy: _, limit: __, ...query } = filter.query as JsonObject;
    this.filter = filter;
    this.by = by;
    this.fields = filter.fields.concat(by ?? []);
    this.query = by === undefined ? query : { ...query, by };
    this.#path = by === undefined ? by : fieldPath(by, filter.reading.defaults);
  }

  /** The name of its view. */
  nameIn(collection: DocumentName): DocumentName {
    return viewName("count", collection, this.query);
  }

  /** The groups in which an item counts once it is migrated. One that is absent or can't be migrated has none. */
  groupsOf(id: string, stored: Json | undefined): readonly string[] {
    if (stored === undefined) return [];
    try {
      const { versioning } = this.filter.reading;
      return this.groupsFrom({ id, value: versioning ? versioning.upgrade(stored) : stored });
    } catch {
      return [];
    }
  }

  /** The distinct groups in which an item counts as it is. */
  groupsFrom(item: Subject): readonly string[] {
    if (!this.filter.conditions.every((condition) => condition.matches(item))) return [];
    if (!this.#path) return ONLY_TOTAL;
    const value = valueAt(item, this.#path) ?? null;
    const scalars = new Set<Json>();
    for (const member of Array.isArray(value) ? value : [value]) {
      if (member === null || typeof member !== "object") scalars.add(member);
      // The count fails with so many, so the rest need no time.
      if (scalars.size > MAX_GROUPS) break;
    }
    return Array.from(scalars, (scalar) => JSON.stringify(scalar));
  }
}

function checkCountQuery(query: unknown): asserts query is { by?: string } {
  checkOptions(query, ["where", "search", "by"], "count");
  const { by } = query as { by?: unknown };
  // As in `where`, a missing variable must not silently give another answer.
  if ((typeof by !== "string" || !by) && Object.hasOwn(query as object, "by")) {
    throw invalidQuery(`by must be the name of a field: got ${quote(by)}`);
  }
}

/** The plan of a count whose items are read through `schema`. */
export function countPlanOf(query: unknown = {}, schema?: Schema): CountPlan {
  checkCountQuery(query);
  const { by, ...filter } = query;
  const others = by === undefined || by === ID_FIELD ? [] : [by];
  if (schema) others.forEach((field) => checkCountedBy(currentSchema(schema), field));
  return new CountPlan(planOf(filter, schema, others), by);
}
