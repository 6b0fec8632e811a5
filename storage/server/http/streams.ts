import * as z from "zod/mini";
import { ABSENT } from "../../../protocol/document/commit.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import type { Draft } from "../../../protocol/json/draft.ts";
import { toErrorData } from "../../../protocol/errors/error_data.ts";
import { isDenial, type PosternError } from "../../../protocol/errors/errors.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import { described } from "../calls/route_description.ts";
import { refuseBarred } from "../access/policy.ts";
import { AccessStream, resumePoint } from "./access_stream.ts";
import { QUERY, queryOf } from "./collections.ts";
import { type EventStream, lastEventId, openStream } from "./event_stream.ts";
import { callerOf, COLLECTION, DOCUMENTS, type Exchange, nameOf, SCOPE } from "./exchange.ts";
import { flagOf } from "./parameters.ts";
import { QueryEvents } from "./query_events.ts";
import { type Api, type Route, streamRoute } from "./route.ts";
import { watch } from "./watch.ts";

/** Without a `type` the stream just ends, and the client resumes it. */
export function endWith(stream: EventStream, error: unknown, type: string | false): void {
  if (type) stream.send({ type, data: JSON.stringify(toErrorData(error)) });
  stream.end();
}

/**
 * Streams a document's states, each as `eventOf` shows it, if it does. `eventOf` sees every state,
 * also the one that a resuming client has already.
 */
export function follow(
  exchange: Exchange,
  api: Api,
  name: DocumentName,
  eventOf: (draft: Draft, patch: Patch | undefined) => { type: string; data: string } | undefined,
): Promise<Response> {
  // A malformed space is refused before the stream counts as a transfer.
  callerOf(exchange);
  const stream = openStream(exchange, api);
  let sent = lastEventId(exchange);
  return new Promise<Response>((resolve, reject) => {
    const end = (error: PosternError, type: string | false) => {
      endWith(stream, error, type);
      reject(error);
    };
    stream.onEnd(watch(api.server, exchange, name, {
      backlog: () => stream.backlog,
      whenDrained: (callback) => stream.whenTaken().then(callback),
      changed(draft, { version, patch }) {
        // An empty id would make a browser forget the last one.
        const id = version === ABSENT ? "absent" : version;
        const event = eventOf(draft, patch);
        if (event && id !== sent) stream.send({ ...event, id: sent = id });
        resolve(stream.response);
      },
      refused: (error) => end(error, "failed"),
      ended: (error) => end(error, isDenial(error) && "denied"),
    }));
  });
}

const documentStreams = DOCUMENTS.map(({ noun, phrase, path }) =>
  streamRoute({
    name: `follow${noun}`,
    path: `${path}/events`,
    summary: `Follow ${phrase}. Needs READ`,
    query: SCOPE,
    schemas: ({ error, value }) => ({
      responses: {
        200: {
          description: "Its value at the start, and on each change",
          events: { document: value, absent: z.null(), denied: error, failed: error },
        },
      },
    }),
    handle: (exchange, api) =>
      follow(exchange, api, nameOf(exchange), (draft) =>
        draft.exists
          ? { type: "document", data: draft.stringify() }
          : { type: "absent", data: "null" }),
  })
);

const queryStream = streamRoute({
  name: "followQuery",
  path: `${COLLECTION}/query/events`,
  summary: "Follow a page of a query. Needs READ",
  query: { ...QUERY, whole: described(z.boolean(), "Send the page again in place of each change") },
  schemas: ({ error, item, page }) => ({
    responses: {
      200: {
        description: "The page, and then what changes in it",
        events: {
          page: page(item),
          change: described(
            z.object({
              removed: z.array(z.string()),
              items: z.array(z.extend(item, { index: z.int() })),
              next: z.optional(z.string()),
            }),
            "Drop the ids in `removed` and in `items`, then insert each of `items` at its `index`, in order",
          ),
          denied: error,
          failed: error,
        },
      },
    },
  }),
  handle(exchange, api) {
    const { name, plan } = queryOf(exchange);
    const events = new QueryEvents(plan, { whole: flagOf(exchange, "whole") });
    return follow(exchange, api, name, (window, patch) => events.eventFor(window, patch));
  },
});

const accessStream = streamRoute({
  name: "followAccess",
  path: "/api/events",
  summary: "Follow the caller's grants and revokes",
  schemas: ({ did, error, spaceEntry }) => ({
    responses: {
      200: {
        description: "Each change of their level in any space",
        events: {
          ready: z.null(),
          reset: z.null(),
          grant: spaceEntry,
          revoke: z.object({ space: did, level: z.null() }),
          denied: error,
        },
      },
    },
  }),
  async handle(exchange, api) {
    const { server } = api;
    const { principal } = exchange.get("bearer");
    refuseBarred(server.context.settings, principal);
    const given = lastEventId(exchange);
    const from = given === undefined ? given : resumePoint(given, server.facade.generation);
    const stream = openStream(exchange, api);
    await new AccessStream(server, stream, principal).start(from);
    return stream.response;
  },
});

export const STREAM_ROUTES: readonly Route[] = [...documentStreams, queryStream, accessStream];
