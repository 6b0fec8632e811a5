// The change feed as server-sent events. It reads the same pages, on the same signal, as a client does.
import * as z from "zod/mini";
import { directoryOf } from "../../../protocol/access/directory.ts";
import { fromErrorData, toErrorData } from "../../../protocol/errors/error_data.ts";
import { ClosedError, isDenial, PosternError } from "../../../protocol/errors/errors.ts";
import { type ChangePage, signalName } from "../../../protocol/feed/page.ts";
import { PageReader, type ReadPage } from "../../../protocol/feed/page_reader.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { serverCall } from "../../../protocol/wire/server_calls.ts";
import type { ApiSchemas } from "../calls/api_schemas.ts";
import { described, type RouteSchemas } from "../calls/route_description.ts";
import { MemoryCharge } from "../views/memory_charge.ts";
import { lastEventId, openStream, type ServerEvent } from "./event_stream.ts";
import { callerOf, type Exchange } from "./exchange.ts";
import { InProcessConnection } from "./in_process_connection.ts";
import { type Api, type Route, streamRoute } from "./route.ts";

/** Answers once the first page is read, so that a refusal or an expired cursor is a status. */
async function streamChanges(
  exchange: Exchange,
  api: Api,
  { kind, caller }: { kind: "changes" | "allChanges"; caller: { principal: DID; space: DID } },
): Promise<Response> {
  const { server } = api;
  const collection = exchange.req.query("collection");
  const stream = openStream(exchange, api);
  const signal = crypto.randomUUID();
  const charge = new MemoryCharge(server.context.views.memory, caller.principal, () => {
    exchange.env.outgoing.destroy();
  });
  const reader = new PageReader(async (after) => {
    const call = serverCall(kind, { after, collection, signal });
    const page = await server.parts.calls.answer(call, caller) as ChangePage;
    const bytes = page.changes.reduce((sum, [, json]) => sum + json.length, stream.backlog);
    if (charge.isOpen) charge.set(bytes);
    return page;
  });
  const watch = { type: "watch", watches: [[1, 1, signalName(signal)]] } as const;
  const connection = new InProcessConnection(server, { ...caller, requests: [watch] }, {
    message(message) {
      if (message.type === "watch/refused") reader.end(fromErrorData(message.error));
      else if ("watch" in message) reader.notify();
    },
    ended: (error) => reader.end(error),
  });
  stream.onEnd(() => {
    reader.end(new ClosedError("The stream has ended"));
    charge[Symbol.dispose]();
    queueMicrotask(() => connection.close());
  });

  const pages = reader.pages(lastEventId(exchange));
  const sendPage = async () => stream.sendAll(eventsOf((await pages.next()).value));
  await sendPage().catch((error) => {
    stream.end();
    throw error;
  });
  const sendTheRest = async (): Promise<never> => {
    while (true) await stream.whenTaken().then(sendPage);
  };
  sendTheRest().catch((error) => {
    // After a failure that will pass the stream just ends, and the client resumes it.
    if (error instanceof PosternError && !error.retriable) {
      const type = isDenial(error) ? "denied" : "failed";
      stream.send({ type, data: JSON.stringify(toErrorData(error)) });
    }
    stream.end();
  });
  return stream.response;
}

function eventsOf({ changes, cursor, announcesCaughtUp }: ReadPage): ServerEvent[] {
  const events = changes.map(([id, data]) => ({ type: "change", id, data }));
  if (announcesCaughtUp) events.push({ type: "caughtUp", id: cursor, data: "null" });
  return events;
}

const query = {
  collection: described(z.string(), "Leaves out the documents that are not its items"),
};

function schemas({ did, error, value }: ApiSchemas): RouteSchemas {
  const common = { space: did, by: z.optional(did), via: z.optional(did) };
  const change = z.discriminatedUnion("kind", [
    z.object({
      kind: z.literal("document"),
      ...common,
      collection: z.optional(z.string()),
      id: z.string(),
      value: z.optional(value),
    }),
    z.object({
      kind: z.literal("access"),
      ...common,
      parent: z.optional(did),
      value: z.record(z.string(), z.enum(["OWNER", "WRITE", "READ", "NONE"])),
    }),
    z.object({ kind: z.literal("spaceDeleted"), ...common }),
  ]);
  const description = "Each change in commit order. An event's id is its cursor";
  const events = { change, caughtUp: z.null(), denied: error, failed: error };
  return { responses: { 200: { description, events } } };
}

export const CHANGE_ROUTES: readonly Route[] = [
  streamRoute({
    name: "followChanges",
    path: "/api/spaces/:space/changes/events",
    summary: "Follow the changes of a space and its descendants. Needs OWNER",
    query,
    schemas,
    handle: (exchange, api) =>
      streamChanges(exchange, api, { kind: "changes", caller: callerOf(exchange) }),
  }),
  streamRoute({
    name: "followAllChanges",
    path: "/api/changes/events",
    summary: "Follow the changes of the whole store. Needs a service DID",
    query,
    schemas,
    handle(exchange, api) {
      const { principal } = exchange.get("bearer");
      const caller = { principal, space: directoryOf(principal) };
      return streamChanges(exchange, api, { kind: "allChanges", caller });
    },
  }),
];
