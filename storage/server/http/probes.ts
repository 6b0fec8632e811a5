// The routes by which a load balancer or a supervisor checks the server.
import * as z from "zod/mini";
import type { Route } from "./route.ts";

const status = (value: string) => z.object({ status: z.literal(value) });

export const PROBE_ROUTES: readonly Route[] = [{
  name: "getHealth",
  kind: "probe",
  method: "GET",
  path: "/health",
  summary: "Tell whether the server is alive",
  schemas: () => ({
    responses: {
      200: { description: "It is alive", json: status("ok") },
      503: { description: "The patterns' thread is stuck", json: status("stalled") },
    },
  }),
  handle: (exchange, { server }) =>
    server.runtime?.stalled
      ? exchange.json({ status: "stalled" }, 503)
      : exchange.json({ status: "ok" }),
}, {
  name: "getReadiness",
  kind: "probe",
  method: "GET",
  path: "/ready",
  summary: "Tell whether the server can take requests",
  schemas: () => ({
    responses: {
      200: { description: "It can", json: status("ready") },
      503: { description: "It can't just now", json: status("unready") },
    },
  }),
  handle: async (exchange, { server }) =>
    await server.ready()
      ? exchange.json({ status: "ready" })
      : exchange.json({ status: "unready" }, 503),
}];
