// The seam at which a feature adds a route that is not a call. `route_table.ts` lists the rows.
import * as z from "zod/mini";
import type { Hosts } from "../../endpoint/hosts.ts";
import { described, type RouteDescription } from "../calls/route_description.ts";
import type { MemoryServer } from "../memory_server.ts";
import type { Exchange } from "./exchange.ts";
import type { Tokens } from "./tokens.ts";
import type { Transfers } from "./transfers.ts";

/** What the routes of one server share. */
export interface Api {
  readonly server: MemoryServer;
  readonly tokens: Tokens;
  readonly transfers: Transfers;
  hosts(): Hosts;
}

/** One row of the table of routes. */
export interface Route extends RouteDescription {
  /**
   * By default a route needs a token.
   * - `"public"` needs none.
   * - `"probe"` needs none, and is answered also while the server shuts down.
   * - `"stream"` also takes a ticket, which a POST to its URL gives. `STREAM_PATH` must match it.
   */
  readonly kind?: "public" | "probe" | "stream";
  handle(exchange: Exchange, api: Api): Response | Promise<Response>;
}

export function needsToken({ kind }: Route): boolean {
  return kind !== "public" && kind !== "probe";
}

const STREAM_QUERY = {
  ticket: described(z.string(), "Stands in for a token. A POST to the stream's URL gives one"),
  lastEventId: described(z.string(), "Stands in for `Last-Event-ID`"),
};

/** The row of a stream of server-sent events. */
export function streamRoute(route: Omit<Route, "method" | "kind">): Route {
  return { ...route, method: "GET", kind: "stream", query: { ...route.query, ...STREAM_QUERY } };
}
