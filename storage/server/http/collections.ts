import * as z from "zod/mini";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import { messageOf, ValidationError } from "../../../protocol/errors/errors.ts";
import { parseExactJson } from "../../../protocol/input/exact_json.ts";
import { orderedId } from "../../../protocol/query/items.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Page } from "../../../protocol/query/types.ts";
import { pageOf } from "../../../protocol/query/page.ts";
import { queryName } from "../../../protocol/query/query_name.ts";
import { Plan } from "../../../protocol/query/plan.ts";
import { orderFromText } from "../../../protocol/query/order_text.ts";
import { searchFromText } from "../../../protocol/query/search_text.ts";
import { WindowRows } from "../../../protocol/query/window_rows.ts";
import { described, PAGING, type Schemas } from "../calls/route_description.ts";
import { COLLECTION, collectionOf, type Exchange, jsonOf, largeBody, SCOPE } from "./exchange.ts";
import { commitOnce } from "./one_shot.ts";
import type { Route } from "./route.ts";
import { watch } from "./watch.ts";

/** The parameters that say which items are meant. */
export const FILTER: Schemas = {
  where: described(
    z.string(),
    'Conditions by field, in JSON, such as `{"due":{"gt":1},"labels":{"contains":"bug"},"$.owner.name":{"ne":"Al"}}`',
  ),
  search: described(z.string(), "Words, each of which must start a word in `searchFields`"),
  searchFields: described(z.string(), "The fields to search, such as `title,body`"),
};

export const QUERY: Schemas = {
  ...FILTER,
  orderBy: described(
    z.string(),
    "Fields, such as `due:desc,title`, `-due,title` or `title:asc-folded`",
  ),
  ...PAGING,
  ...SCOPE,
};

/** The routes that add to a collection and query it. A single item has a document's routes. */
export const COLLECTION_ROUTES: readonly Route[] = [{
  name: "addItem",
  method: "POST",
  path: `${COLLECTION}/items`,
  summary: "Add an item under a new id. Needs WRITE",
  query: SCOPE,
  schemas: ({ value, versioned }) => ({
    json: value,
    responses: {
      201: { description: "Added", json: z.object({ id: z.string() }), headers: versioned },
    },
  }),
  async handle(exchange, { server }) {
    const { clock, settings } = server.context;
    const value = await jsonOf(exchange, largeBody(settings.limits));
    const id = orderedId(clock);
    const { version, made } = await commitOnce(server, exchange, {
      commit: { writes: [[collectionOf(exchange) + id, [["set", [], value]]]] },
      made: { id },
    });
    return exchange.json(made, 201, { etag: `"${version}"` });
  },
}, {
  name: "queryItems",
  method: "GET",
  path: `${COLLECTION}/query`,
  summary: "Read a page of a query. Needs READ",
  query: QUERY,
  schemas: ({ item, ok, page }) => ({ responses: ok("The page", page(item)) }),
  async handle(exchange, { server }) {
    const { name, plan } = queryOf(exchange);
    const { promise, resolve, reject } = Promise.withResolvers<Page<Json>>();
    const stop = watch(server, exchange, name, {
      changed(window) {
        // A window that others have open may be short just now, and is about to be filled.
        const [page, isShort] = pageOf(new WindowRows(plan, window));
        if (!isShort) resolve(page);
      },
      refused: reject,
      ended: reject,
    });
    return Response.json(await promise.finally(stop));
  },
}];

/** The query that a request's parameters ask for, and the name of its view. */
export function queryOf(exchange: Exchange): { name: DocumentName; plan: Plan } {
  const { orderBy, limit, after } = exchange.req.query();
  const plan = new Plan({
    ...filterOf(exchange),
    orderBy: orderBy && orderFromText(orderBy),
    limit: limit && /^\s*\d+\s*$/.test(limit) ? Number(limit) : limit,
    after: after?.trim(),
  });
  return { name: queryName(collectionOf(exchange), plan), plan };
}

export function filterOf(exchange: Exchange): { where: unknown; search: unknown } {
  const { where, search, searchFields } = exchange.req.query();
  return { where: where && parseWhere(where), search: searchFromText(search, searchFields) };
}

function parseWhere(text: string): unknown {
  try {
    return parseExactJson(text, { uniqueKeys: true });
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new ValidationError(`where is not JSON: ${messageOf(error)}`, { code: "json" });
  }
}
