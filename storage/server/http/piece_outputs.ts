import * as z from "zod/mini";
import { type DocumentName, viewName } from "../../../protocol/document/document_name.ts";
import { type ErrorData, fromErrorData } from "../../../protocol/errors/error_data.ts";
import { Draft } from "../../../protocol/json/draft.ts";
import { noSuchPiece } from "../../../protocol/pieces/pieces.ts";
import type { ServedOutput } from "../../../protocol/threads/serving_messages.ts";
import type { MemoryServer } from "../memory_server.ts";
import { callerOf, type Exchange } from "./exchange.ts";
import { InProcessConnection } from "./in_process_connection.ts";
import { type Route, streamRoute } from "./route.ts";
import { follow } from "./streams.ts";
import { PIECE, pieceRoute } from "./piece_route.ts";

const OUTPUT = `${PIECE}/outputs/:name`;

function viewOf({ req }: Exchange): DocumentName {
  const { piece, name } = req.param();
  return viewName("output", piece, name);
}

/**
 * The output as it is when the connection's `sync` is answered. Its first value would not do, since
 * the serving runtime may derive that before it has heard of the latest commits.
 */
function currentOutput(server: MemoryServer, exchange: Exchange): Promise<ServedOutput> {
  const watch = { type: "watch", watches: [[1, 1, viewOf(exchange)]] } as const;
  const what = { ...callerOf(exchange), requests: [watch] };
  const { promise, resolve, reject } = Promise.withResolvers<ServedOutput>();
  let draft: Draft;
  const connection = new InProcessConnection(server, what, {
    message(message) {
      if (message.type === "watch/document") draft = new Draft(message.value);
      else if (message.type === "watch/change") draft.apply(message.patch);
      else if (message.type === "watch/refused") reject(fromErrorData(message.error));
      else if (message.type === "synced") resolve(draft?.value as ServedOutput);
    },
    ended: reject,
  });
  return promise.finally(() => connection.close());
}

/** A pattern returns its collections among its outputs, but they have routes of their own. */
function withHint(error: ErrorData, { req }: Exchange): ErrorData {
  if (error.code !== "output") return error;
  const { piece, name } = req.param();
  const hint =
    `If it is one of the piece's collections, query …/collections/${piece}:${name}/query`;
  return { ...error, message: `${error.message}. ${hint}` };
}

const readOutput = pieceRoute({
  name: "readOutput",
  method: "GET",
  path: OUTPUT,
  summary: "Read a piece's output, as it is derived for the caller. Needs READ",
  schemas: ({ ok, value }) => ({
    responses: ok("Its value, unless that is undefined", z.object({ value: z.optional(value) })),
  }),
  async handle(exchange, { server }) {
    const { value, error, absent } = await currentOutput(server, exchange);
    if (error) throw fromErrorData(withHint(error, exchange));
    if (absent) throw noSuchPiece(callerOf(exchange).space, exchange.req.param("piece")!);
    return Response.json({ value });
  },
});

const followOutput = pieceRoute(streamRoute({
  name: "followOutput",
  path: `${OUTPUT}/events`,
  summary: "Follow a piece's output. Needs READ",
  schemas: ({ error, value }) => ({
    responses: {
      200: {
        description: "Its state at the start, and on each change. The stream outlasts `failing`",
        events: {
          output: z.object({ value: z.optional(value) }),
          absent: z.null(),
          failing: error,
          denied: error,
          failed: error,
        },
      },
    },
  }),
  handle: (exchange, api) =>
    follow(exchange, api, viewOf(exchange), (draft) => {
      const { error, absent } = draft.value as ServedOutput;
      if (error) return { type: "failing", data: JSON.stringify(error) };
      return absent
        ? { type: "absent", data: "null" }
        : { type: "output", data: draft.stringify() };
    }),
}));

/** The routes that read what the serving runtime derives. */
export const OUTPUT_ROUTES: readonly Route[] = [readOutput, followOutput];
