import * as z from "zod/mini";
import type { Route } from "./route.ts";

/** The route that serves the OpenAPI document of `others` and of itself. */
export function openApiRoute(others: readonly Route[]): Route {
  let text: Promise<string> | undefined;
  const route: Route = {
    name: "getOpenApi",
    kind: "public",
    method: "GET",
    path: "/api/openapi.json",
    summary: "Read this document",
    schemas: ({ ok }) => ({ responses: ok("OpenAPI 3.1", z.record(z.string(), z.unknown())) }),
    async handle(exchange) {
      text ??= import("./openapi_document.ts").then(({ openApiDocument }) =>
        JSON.stringify(openApiDocument([...others, route]))
      );
      return exchange.body(await text, 200, { "content-type": "application/json" });
    },
  };
  return route;
}
