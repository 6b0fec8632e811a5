import type { DocumentName } from "../../../protocol/document/document_name.ts";
import { messageOf, ValidationError } from "../../../protocol/errors/errors.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { parseExactJson } from "../../../protocol/input/exact_json.ts";
import { orderedId } from "../../../protocol/query/items.ts";
import { Draft } from "../../../protocol/json/draft.ts";
import { pageOf } from "../../../protocol/query/page.ts";
import { queryName } from "../../../protocol/query/query_name.ts";
import { Plan } from "../../../protocol/query/plan.ts";
import { orderFromText } from "../../../protocol/query/order_text.ts";
import type { Page } from "../../../protocol/query/types.ts";
import { WindowRows } from "../../../protocol/query/window_rows.ts";
import type { MemoryServer } from "../memory_server.ts";
import { COLLECTION, collectionOf, type Exchange, jsonOf, type Routes } from "./exchange.ts";
import { commit, read } from "./one_shot.ts";
import { onlyParameters } from "./parameters.ts";

export const QUERY_PARAMETERS: readonly string[] = ["where", "orderBy", "limit", "after", "scope"];

/** Adds the routes that add to a collection and query it. A single item has a document's routes. */
export function addCollectionRoutes(routes: Routes, server: MemoryServer): void {
  const { clock, settings } = server.context;

  routes.post(`${COLLECTION}/items`, onlyParameters("scope"), async (exchange) => {
    const value = await jsonOf(exchange, { name: "frameSize", max: settings.limits.frameSize });
    const id = orderedId(clock);
    const version = await commit(server, exchange, {
      writes: [[collectionOf(exchange) + id, [["set", [], value]]]],
    });
    return exchange.json({ id }, 201, { etag: `"${version}"` });
  });

  routes.get(`${COLLECTION}/query`, onlyParameters(...QUERY_PARAMETERS), async (exchange) => {
    const { name, pageIn } = queryOf(exchange);
    return Response.json(pageIn((await read(server, exchange, name)).value));
  });
}

/** The view that a request's parameters ask for, and how to read its page, unless that is short. */
export function queryOf(
  exchange: Exchange,
): { name: DocumentName; pageIn(window: Json | undefined): Page<Json> | undefined } {
  const { where, orderBy, limit, after } = exchange.req.query();
  const plan = new Plan({
    where: where && parseWhere(where),
    orderBy: orderBy && orderFromText(orderBy),
    limit: limit && /^\s*\d+\s*$/.test(limit) ? Number(limit) : limit,
    after: after?.trim(),
  });
  return {
    name: queryName(collectionOf(exchange), plan),
    pageIn(window) {
      const [page, isShort] = pageOf(new WindowRows(plan, new Draft(window)));
      return isShort ? undefined : page;
    },
  };
}

function parseWhere(text: string): unknown {
  try {
    return parseExactJson(text);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new ValidationError(`where is not JSON: ${messageOf(error)}`, { code: "json" });
  }
}
