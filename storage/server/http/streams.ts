import { ABSENT } from "../../../protocol/document/commit.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import { Draft } from "../../../protocol/json/draft.ts";
import { fromErrorData, toErrorData } from "../../../protocol/errors/error_data.ts";
import { isDenial, type PosternError } from "../../../protocol/errors/errors.ts";
import type { MemoryServer } from "../memory_server.ts";
import { refuseBarred } from "../access/policy.ts";
import { AccessStream, resumePoint } from "./access_stream.ts";
import { QUERY_PARAMETERS, queryOf } from "./collections.ts";
import { EventStream } from "./event_stream.ts";
import { callerOf, COLLECTION, DOCUMENTS, type Exchange, nameOf, type Routes } from "./exchange.ts";
import type { Transfers } from "./transfers.ts";
import { InProcessConnection } from "./in_process_connection.ts";
import { onlyParameters } from "./parameters.ts";

/** A new `EventSource` can't set the header, so a query can stand in for it. */
const lastEventId = ({ req }: Exchange): string | undefined =>
  req.header("last-event-id") ?? req.query("lastEventId");

const streamParameters = (...own: readonly string[]) =>
  onlyParameters(...own, "ticket", "lastEventId");

/** Without a `type` the stream just ends, and the client resumes it. */
function endWith(stream: EventStream, error: unknown, type: string | false): void {
  if (type) stream.send({ type, data: JSON.stringify(toErrorData(error)) });
  stream.end();
}

export function addStreamRoutes(routes: Routes, server: MemoryServer, transfers: Transfers): void {
  function open(exchange: Exchange): EventStream {
    const end = transfers.begin(exchange.get("bearer").principal);
    const stream = new EventStream(exchange, server.context);
    stream.onEnd(end);
    return stream;
  }

  /** Streams a document's states, each as `eventOf` shows it, if it does. */
  function follow(
    exchange: Exchange,
    name: DocumentName,
    eventOf: (draft: Draft) => { type: string; data: string } | undefined,
  ): Promise<Response> {
    const what = {
      ...callerOf(exchange),
      requests: [{ type: "watch" as const, watches: [[1, 1, name] as const] }],
    };
    const stream = open(exchange);
    let [draft, sent] = [new Draft(undefined), lastEventId(exchange)];
    return new Promise<Response>((resolve, reject) => {
      const end = (error: PosternError, type: string | false) => {
        endWith(stream, error, type);
        reject(error);
      };
      const connection = new InProcessConnection(server, what, {
        backlog: () => stream.backlog,
        message(message) {
          if (message.type === "watch/refused") return end(fromErrorData(message.error), "failed");
          if (message.type === "watch/document") draft = new Draft(message.value);
          else if (message.type === "watch/change") draft.apply(message.patch);
          else return;
          // An empty id would make a browser forget the last one.
          const id = message.version === ABSENT ? "absent" : message.version;
          const event = id !== sent && eventOf(draft);
          if (event) stream.send({ ...event, id: sent = id });
          resolve(stream.response);
        },
        ended: (error) => end(error, isDenial(error) && "denied"),
      });
      stream.onEnd(() => queueMicrotask(() => connection.close()));
    });
  }

  routes.on(
    "GET",
    DOCUMENTS.map((path) => `${path}/events`),
    streamParameters("scope"),
    (exchange) =>
      follow(
        exchange,
        nameOf(exchange),
        (draft) =>
          draft.exists
            ? { type: "document", data: draft.stringify() }
            : { type: "absent", data: "null" },
      ),
  );

  routes.get(`${COLLECTION}/query/events`, streamParameters(...QUERY_PARAMETERS), (exchange) => {
    const { name, pageIn } = queryOf(exchange);
    return follow(
      exchange,
      name,
      (draft) => {
        const page = pageIn(draft.value);
        return page && { type: "page", data: JSON.stringify(page) };
      },
    );
  });

  routes.get("/api/events", streamParameters(), async (exchange) => {
    const { principal } = exchange.get("bearer");
    refuseBarred(server.context.settings, principal);
    const given = lastEventId(exchange);
    const from = given === undefined ? given : resumePoint(given, server.facade.generation);
    const stream = open(exchange);
    await new AccessStream(server, stream, principal).start(from);
    return stream.response;
  });
}
