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

/** A room's peers by session, each with its value as JSON. */
type Peers = Map<string, { readonly principal: string; readonly text: string }>;

function peersIn(document: Draft): Peers {
  const { members, values } = document.peek([]) as RoomDocument;
  const peers: Peers = new Map();
  values.forEach((text, seat) => {
    if (text !== null) peers.set(members[seat]![0], { principal: members[seat]![1], text });
  });
  return peers;
}

function listOf(peers: Peers, except?: Peers): object[] {
  return [...peers].filter(([session, { text }]) => except?.get(session)?.text !== text)
    .map(([session, { principal, text }]) => ({ principal, session, value: JSON.parse(text) }));
}

/** Makes one stream's events. A change names only the sessions that differ from the event before it. */
function presenceEvents() {
  let last: Peers | undefined;
  return (document: Draft, patch: Patch | undefined) => {
    const [before, now] = [patch && last, last = peersIn(document)];
    const peers = listOf(now, before);
    if (!before) return { type: "peers", data: JSON.stringify({ peers }) };
    const removed = [...before.keys()].filter((session) => !now.has(session));
    if (removed.length + peers.length === 0) return undefined;
    return { type: "change", data: JSON.stringify({ removed, peers }) };
  };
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
      firstAnswer(server, exchange, nameOf(exchange), (room) => ({ peers: listOf(peersIn(room)) })),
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
    handle: (exchange, api) => follow(exchange, api, nameOf(exchange), presenceEvents()),
  }),
];
