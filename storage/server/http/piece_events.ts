import * as z from "zod/mini";
import { documentName } from "../../../protocol/document/document_name.ts";
import { quote, ValidationError } from "../../../protocol/errors/errors.ts";
import { checkOptions } from "../../../protocol/input/options.ts";
import { type Json, memberOf } from "../../../protocol/json/json.ts";
import type { PieceAction } from "../../../protocol/pieces/pieces.ts";
import { described } from "../calls/route_description.ts";
import type { MemoryServer } from "../memory_server.ts";
import { type Exchange, jsonOf, largeBody, optionalJsonOf } from "./exchange.ts";
import { sendCall } from "./one_shot.ts";
import type { Route } from "./route.ts";
import { PIECE, pieceRoute, PIECES } from "./piece_route.ts";

/** Sends the event that a client without the pattern would send. Returns its result. */
async function perform(
  server: MemoryServer,
  exchange: Exchange,
  call: readonly [piece: string, action: PieceAction],
): Promise<Json | undefined> {
  // Refuses an id that no document can have, as a client does before it sends anything.
  documentName(call[0]);
  return await sendCall(server, exchange, call);
}

const createPiece = pieceRoute({
  name: "createPiece",
  method: "POST",
  path: PIECES,
  summary: "Create a piece of a pattern that the server runs. Needs WRITE",
  schemas: ({ value }) => ({
    json: z.strictObject({
      pattern: described(z.string(), "The pattern's name"),
      id: z.optional(described(z.string(), "By default, the server makes one")),
      state: z.optional(described(value, "The input of the pattern's `start` schema")),
    }),
    responses: { 201: { description: "Created", json: z.object({ id: z.string() }) } },
  }),
  async handle(exchange, { server }) {
    const { clock, settings } = server.context;
    const body = await jsonOf(exchange, largeBody(settings.limits));
    checkOptions(body, ["pattern", "id", "state"], "a new piece");
    const [pattern, id = clock.token(12), state] = ["pattern", "id", "state"]
      .map((key) => memberOf(body, key));
    if (typeof pattern !== "string") {
      throw new ValidationError(`A new piece needs the name of a pattern: got ${quote(pattern)}`, {
        code: "pattern",
      });
    }
    // For a repeated request, the result is the id that the first one made.
    const made = await perform(server, exchange, [id as string, { pattern, state }]);
    return Response.json({ id: made }, { status: 201 });
  },
}, { "ValidationError piece": 409 });

const callHandler = pieceRoute({
  name: "callHandler",
  method: "POST",
  path: `${PIECE}/handlers/:name`,
  summary: "Call a piece's handler. Needs the level that the handler states, by default WRITE",
  schemas: ({ ok, value }) => ({
    json: z.optional(described(value, "The event. An empty body is none")),
    responses: ok(
      "What the handler wrote is durable",
      z.object({ result: z.optional(described(value, "What the handler returned")) }),
    ),
  }),
  async handle(exchange, { server }) {
    const { piece, name: handler } = exchange.req.param();
    const event = await optionalJsonOf(exchange, largeBody(server.context.settings.limits));
    return Response.json({ result: await perform(server, exchange, [piece, { handler, event }]) });
  },
});

/** The routes that send the serving runtime an event. */
export const EVENT_ROUTES: readonly Route[] = [createPiece, callHandler];
