// A caller over HTTP can see who is in a room, and is not listed there itself.
import * as z from "zod/mini";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import type { Draft } from "../../../protocol/json/draft.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import { presenceName, type RoomDocument } from "../../../protocol/presence/room.ts";
import { described, type Schema, type Schemas } from "../calls/route_description.ts";
import { type Exchange, SPACE } from "./exchange.ts";
import { type Route, streamRoute } from "./route.ts";
import { follow } from "./streams.ts";
import { firstAnswer } from "./watch.ts";

const ROOM: Schemas = { name: described(z.string(), "The room, if the space has several") };

function peersSchema(principal: Schema, value: Schema): Schema {
  return z.array(z.object({ principal, session: z.string(), value }));
}

function nameOf({ req }: Exchange): DocumentName {
  return presenceName(req.query("name"));
}

function peersOf({ principals, values }: RoomDocument, sessions = Object.keys(values)): object[] {
  return sessions.map((session) => ({
    principal: principals[session],
    session,
    value: values[session],
  }));
}

const roomIn = (document: Draft) => document.peek([]) as RoomDocument;

/** A change names only the sessions that its patch does, so its cost does not grow with the room. */
function eventOf(document: Draft, patch: Patch | undefined) {
  const room = roomIn(document);
  if (!patch || patch.some(([, path]) => path.length < 2)) {
    return { type: "peers", data: JSON.stringify({ peers: peersOf(room) }) };
  }
  const sessions = new Set(patch.map(([, path]) => path[1] as string));
  const { present = [], removed = [] } = Object.groupBy(
    sessions,
    (session) => Object.hasOwn(room.values, session) ? "present" : "removed",
  );
  if (sessions.size === 0) return undefined;
  return { type: "change", data: JSON.stringify({ removed, peers: peersOf(room, present) }) };
}

export const PRESENCE_ROUTES: readonly Route[] = [
  {
    name: "getPresence",
    method: "GET",
    path: `${SPACE}/presence`,
    summary: "List who is present in a room. Needs READ",
    query: ROOM,
    schemas: ({ ok, did, value }) => ({
      responses: ok("The peers", z.object({ peers: peersSchema(did, value) })),
    }),
    handle: (exchange, { server }) =>
      firstAnswer(server, exchange, nameOf(exchange), (room) => ({ peers: peersOf(roomIn(room)) })),
  },
  streamRoute({
    name: "followPresence",
    path: `${SPACE}/presence/events`,
    summary: "Follow who is present in a room. Needs READ",
    query: ROOM,
    schemas: ({ did, value, error }) => ({
      responses: {
        200: {
          description: "The peers, and then what changes among them",
          events: {
            peers: z.object({ peers: peersSchema(did, value) }),
            change: described(
              z.object({ removed: z.array(z.string()), peers: peersSchema(did, value) }),
              "Drop the sessions in `removed`, and add or replace each of `peers` by its session",
            ),
            denied: error,
            failed: error,
          },
        },
      },
    }),
    handle: (exchange, api) => follow(exchange, api, nameOf(exchange), eventOf),
  }),
];
