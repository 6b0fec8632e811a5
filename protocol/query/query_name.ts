// A query is watched as a view, whose name holds the collection and the query's JSON.
import { type DocumentName, idOf, viewName } from "../document/document_name.ts";
import type { Plan } from "./plan.ts";

const PREFIX = 'view:["query",';

/** What a query's name says. */
export interface QueryName {
  readonly collection: DocumentName;
  readonly limit: number;
  /** A key that is the same for all queries of a collection that differ only in their limits. */
  readonly family: string;
}

export function queryName(collection: DocumentName, plan: Plan): DocumentName {
  return viewName("query", collection, plan.query);
}

export function isQueryName(name: DocumentName): boolean {
  return name.startsWith(PREFIX);
}

export function readQueryName(name: DocumentName): QueryName {
  const [, collection, { limit, ...rest }] = JSON.parse(idOf(name));
  return { collection, limit, family: JSON.stringify(rest) };
}

export function isCountName(name: DocumentName): boolean {
  return name.startsWith('view:["count",');
}

/** The collection that a query or a count is of. `undefined` for other documents. */
export function collectionOfView(name: DocumentName): DocumentName | undefined {
  return isQueryName(name) || isCountName(name) ? JSON.parse(idOf(name))[1] : undefined;
}
