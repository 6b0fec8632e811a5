// Items of several spaces are ordered by their keys and then by their spaces, since ids can repeat.
import type { DocumentName } from "../document/document_name.ts";
import { quote } from "../errors/errors.ts";
import type { DID } from "../identity/did.ts";
import type { JsonObject } from "../json/json.ts";
import { cursorOf, keyOfCursor } from "../query/cursor.ts";
import { invalidQuery } from "../query/invalid_query.ts";
import { MAX_LIST_LENGTH } from "../query/limits.ts";
import { Plan } from "../query/plan.ts";
import { queryName } from "../query/query_name.ts";

/** A space is asked for at least this many items, so that most changes need no other query. */
const FEWEST_ASKED = 4;

/** An item's place among those of all spaces. No DID has a "!". */
export function mergedKey(key: string, space: DID): string {
  return `${key}!${space}`;
}

/** The text of a cursor from which a query starts with `key` itself. A key ends in "!", or reversed in "~". */
function justBefore(key: string): string {
  return key.slice(0, -1) + (key.endsWith("!") ? "" : "}~#");
}

/** The text of a cursor that means the same as `key`. Like `justBefore`, it does not end as a key does. */
function justAfter(key: string): string {
  return `${key}#`;
}

/** Whether a space's query starts at a cursor from across spaces, which may tell of another space's item. */
export function startsAcross({ query, order }: Plan): boolean {
  const { after } = query as JsonObject;
  return after !== undefined && !/[!~]$/.test(keyOfCursor(order, after));
}

/** The queries that the single spaces are asked, for one query across them. */
export class SpacePlans {
  readonly plan: Plan;
  readonly #after: { readonly key: string; readonly space: string } | undefined;
  readonly #made = new Map<string, Plan>();
  readonly #names = new Map<Plan, DocumentName>();

  /** Throws if the query's `after` is not from a query across spaces. */
  constructor(plan: Plan) {
    this.plan = plan;
    const { after } = plan.query as JsonObject;
    if (after === undefined) return;
    const [, key, space] = /^(.+)!(did:[^!]+)$/.exec(keyOfCursor(plan.order, after)) ?? [];
    if (!key) throw invalidQuery(`after must come from a query across spaces: got ${quote(after)}`);
    this.#after = { key, space };
  }

  /** The name of the view of one of these plans. */
  nameOf(collection: DocumentName, plan: Plan): DocumentName {
    if (!this.#names.has(plan)) this.#names.set(plan, queryName(collection, plan));
    return this.#names.get(plan)!;
  }

  /** The query for a space that has `count` of the page's items. Its limit changes only as that doubles. */
  of(space: DID, count: number = this.plan.limit): Plan {
    const { plan } = this;
    const after = this.#after;
    const limit = Math.min(plan.limit, Math.max(FEWEST_ASKED, 2 ** Math.ceil(Math.log2(count))));
    const isLater = !!after && space > after.space;
    const name = `${limit} ${isLater}`;
    let made = this.#made.get(name);
    if (made) return made;
    const { defaults: _, migrating: __, ...query } = plan.query as JsonObject;
    const start = after && cursorOf(plan.order, (isLater ? justBefore : justAfter)(after.key));
    made = new Plan({ ...query, limit, after: start }, MAX_LIST_LENGTH, plan.reading);
    this.#made.set(name, made);
    return made;
  }
}
