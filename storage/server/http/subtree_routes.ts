// The routes that query and count a collection across a space and its descendants.
import * as z from "zod/mini";
import { CountSum } from "../../../protocol/across/count_sum.ts";
import { listingName, type Subtree } from "../../../protocol/across/listing.ts";
import { mergedPage } from "../../../protocol/across/merged_page.ts";
import { SpacePlans } from "../../../protocol/across/space_plans.ts";
import { countOf } from "../../../protocol/count/count_of.ts";
import { isDenial, type PosternError } from "../../../protocol/errors/errors.ts";
import type { Draft } from "../../../protocol/json/draft.ts";
import { WindowRows } from "../../../protocol/query/window_rows.ts";
import type { ApiSchemas } from "../calls/api_schemas.ts";
import type { Schema, Schemas } from "../calls/route_description.ts";
import { QUERY, queryOf } from "./collections.ts";
import { answerSchema, COUNT, countAnswer, countPlanIn } from "./count_routes.ts";
import { openStream } from "./event_stream.ts";
import { callerOf, collectionOf, type Exchange, SPACE } from "./exchange.ts";
import { type Api, type Route, streamRoute } from "./route.ts";
import { endWith } from "./streams.ts";
import { type SubtreeValue, SubtreeWatch } from "./subtree_watch.ts";

function subtreeOf(exchange: Exchange): Subtree {
  return { under: callerOf(exchange).space, collection: collectionOf(exchange) };
}

function requestedPage(exchange: Exchange): SubtreeValue {
  const [subtree, { plan }] = [subtreeOf(exchange), queryOf(exchange)];
  const plans = new SpacePlans(plan);
  const sorted = new WeakMap<Draft, WindowRows>();
  return {
    listing: listingName(subtree, plan),
    viewIn: (space, count) => plans.nameOf(subtree.collection, plans.of(space, count)),
    of(listing, views) {
      const windows = new Map(
        views.entries().map(([space, window]) => {
          const asked = plans.of(space, listing.counts[space]);
          if (!sorted.has(window)) sorted.set(window, new WindowRows(asked, window));
          return [space, sorted.get(window)!];
        }),
      );
      const [page, isShort] = mergedPage(windows, { plan, listing });
      return isShort ? undefined : page;
    },
  };
}

function requestedCount(exchange: Exchange): SubtreeValue {
  const [subtree, plan] = [subtreeOf(exchange), countPlanIn(exchange)];
  const name = plan.nameIn(subtree.collection);
  return {
    listing: listingName(subtree, name),
    viewIn: () => name,
    of(_, views) {
      const sum = new CountSum(plan);
      for (const [space, document] of views) {
        const [count, isBehind] = countOf(plan, document.peek([]));
        if (isBehind) return undefined;
        sum.set(space, count);
      }
      return countAnswer(sum.value);
    },
  };
}

async function answer(exchange: Exchange, { server }: Api, value: SubtreeValue): Promise<Response> {
  const { promise, resolve, reject } = Promise.withResolvers<object>();
  const watcher = { changed: resolve, refused: reject, ended: reject };
  const { stop } = new SubtreeWatch(server, exchange, value, watcher);
  return Response.json(await promise.finally(stop));
}

/** Sends the whole value whenever it differs. */
function stream(
  exchange: Exchange,
  api: Api,
  type: string,
  value: SubtreeValue,
): Promise<Response> {
  const events = openStream(exchange, api);
  let sent: string | undefined;
  return new Promise((resolve, reject) => {
    const end = (error: PosternError, type: string | false) => {
      endWith(events, error, type);
      reject(error);
    };
    const { stop } = new SubtreeWatch(api.server, exchange, value, {
      backlog: () => events.backlog,
      changed(value) {
        const data = JSON.stringify(value);
        if (data !== sent) events.send({ type, data: sent = data });
        resolve(events.response);
      },
      refused: (error) => end(error, "failed"),
      ended: (error) => end(error, isDenial(error) && "denied"),
    });
    events.onEnd(stop);
  });
}

interface Kind {
  readonly names: readonly [read: string, follow: string];
  /** The last step of its path, and the type of its events. */
  readonly step: string;
  readonly event: string;
  readonly what: string;
  readonly query: Schemas;
  schema(schemas: ApiSchemas): Schema;
  requested(exchange: Exchange): SubtreeValue;
}

const KINDS: readonly Kind[] = [{
  names: ["querySubtree", "followSubtreeQuery"],
  step: "query",
  event: "page",
  what: "a page of a query",
  query: QUERY,
  schema: ({ did, item, page }) => page(z.extend(item, { space: did })),
  requested: requestedPage,
}, {
  names: ["countSubtree", "followSubtreeCount"],
  step: "count",
  event: "count",
  what: "a count",
  query: COUNT,
  schema: answerSchema,
  requested: requestedCount,
}];

export const SUBTREE_ROUTES: readonly Route[] = KINDS.flatMap((kind): Route[] => {
  const { names, event, query, schema, requested } = kind;
  const path = `${SPACE}/subtree/collections/:collection/${kind.step}`;
  const what =
    `${kind.what} across a space and its descendants, as far as the caller can read them`;
  return [
    {
      name: names[0],
      method: "GET",
      path,
      summary: `Read ${what}`,
      query,
      schemas: (schemas) => ({ responses: schemas.ok(`The ${event}`, schema(schemas)) }),
      handle: (exchange, api) => answer(exchange, api, requested(exchange)),
    },
    streamRoute({
      name: names[1],
      path: `${path}/events`,
      summary: `Follow ${what}`,
      query,
      schemas: (schemas) => ({
        responses: {
          200: {
            description: `The whole ${event} at the start, and on each change`,
            events: { [event]: schema(schemas), denied: schemas.error, failed: schemas.error },
          },
        },
      }),
      handle: (exchange, api) => stream(exchange, api, event, requested(exchange)),
    }),
  ];
});
