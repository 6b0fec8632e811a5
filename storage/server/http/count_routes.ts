import * as z from "zod/mini";
import { countOf } from "../../../protocol/count/count_of.ts";
import { type CountPlan, countPlanOf } from "../../../protocol/count/count_plan.ts";
import type { Counts } from "../../../protocol/count/types.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import type { Draft } from "../../../protocol/json/draft.ts";
import { described, type Schema, type Schemas } from "../calls/route_description.ts";
import { FILTER, filterOf } from "./collections.ts";
import { COLLECTION, collectionOf, type Exchange, SCOPE } from "./exchange.ts";
import { type Route, streamRoute } from "./route.ts";
import { follow } from "./streams.ts";
import { firstAnswer } from "./watch.ts";

export const COUNT: Schemas = {
  ...FILTER,
  by: described(z.string(), "A field, for one count of each of its values or members"),
  ...SCOPE,
};

export const answerSchema = (): Schema =>
  z.union([
    z.object({ count: z.int() }),
    z.object({
      counts: z.array(
        z.object({
          value: z.union([z.string(), z.number(), z.boolean(), z.null()]),
          count: z.int(),
        }),
      ),
    }),
  ]);

export function countPlanIn(exchange: Exchange): CountPlan {
  const by = exchange.req.query("by")?.trim();
  return countPlanOf({ ...filterOf(exchange), ...by !== undefined && { by } });
}

export function countAnswer(count: number | Counts): object {
  return typeof count === "number" ? { count } : { counts: count };
}

/** The view that a request asks for, and the answer that a state of it gives once it is final. */
function requestedCount(
  exchange: Exchange,
): { name: DocumentName; answerOf(document: Draft): object | undefined } {
  const plan = countPlanIn(exchange);
  return {
    name: plan.nameIn(collectionOf(exchange)),
    answerOf(document) {
      const [count, isBehind] = countOf(plan, document.peek([]));
      return isBehind ? undefined : countAnswer(count);
    },
  };
}

export const COUNT_ROUTES: readonly Route[] = [
  {
    name: "countItems",
    method: "GET",
    path: `${COLLECTION}/count`,
    summary: "Count the items that meet some conditions. Needs READ",
    query: COUNT,
    schemas: ({ ok }) => ({ responses: ok("The count, or with `by` the counts", answerSchema()) }),
    handle(exchange, { server }) {
      const { name, answerOf } = requestedCount(exchange);
      return firstAnswer(server, exchange, name, answerOf);
    },
  },
  streamRoute({
    name: "followCount",
    path: `${COLLECTION}/count/events`,
    summary: "Follow a count. Needs READ",
    query: COUNT,
    schemas: ({ error }) => ({
      responses: {
        200: {
          description: "The count at the start, and on each change",
          events: { count: answerSchema(), denied: error, failed: error },
        },
      },
    }),
    handle(exchange, api) {
      const { name, answerOf } = requestedCount(exchange);
      return follow(exchange, api, name, (document) => {
        const answer = answerOf(document);
        return answer && { type: "count", data: JSON.stringify(answer) };
      });
    },
  }),
];
