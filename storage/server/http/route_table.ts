import type { CallTable } from "../calls/call_table.ts";
import { BLOB_ROUTES } from "./blob_routes.ts";
import { callRoutes } from "./call_routes.ts";
import { CHANGE_ROUTES } from "./change_streams.ts";
import { COLLECTION_ROUTES } from "./collections.ts";
import { COUNT_ROUTES } from "./count_routes.ts";
import { COMMIT_ROUTE } from "./commit_route.ts";
import { DOCUMENT_ROUTES } from "./documents.ts";
import { EVENT_ROUTES } from "./piece_events.ts";
import { OUTPUT_ROUTES } from "./piece_outputs.ts";
import { openApiRoute } from "./openapi_route.ts";
import { PATCH_ROUTES } from "./patch_routes.ts";
import { PRESENCE_ROUTES } from "./presence_routes.ts";
import { PROBE_ROUTES } from "./probes.ts";
import type { Route } from "./route.ts";
import { SHARING_ROUTES } from "./sharing.ts";
import { SPACE_ROUTES } from "./spaces.ts";
import { STREAM_ROUTES } from "./streams.ts";
import { SUBTREE_ROUTES } from "./subtree_routes.ts";
import { TOKEN_ROUTES } from "./token_routes.ts";

/** Every route of the HTTP API. The server answers these, and its OpenAPI document lists them. */
export function routeTable(calls: CallTable): readonly Route[] {
  const routes = [
    ...PROBE_ROUTES,
    ...TOKEN_ROUTES,
    ...SPACE_ROUTES,
    ...DOCUMENT_ROUTES,
    ...PATCH_ROUTES,
    COMMIT_ROUTE,
    ...COLLECTION_ROUTES,
    ...COUNT_ROUTES,
    ...SUBTREE_ROUTES,
    ...PRESENCE_ROUTES,
    ...EVENT_ROUTES,
    ...OUTPUT_ROUTES,
    ...SHARING_ROUTES,
    ...callRoutes(calls),
    ...BLOB_ROUTES,
    ...STREAM_ROUTES,
    ...CHANGE_ROUTES,
  ];
  return [...routes, openApiRoute(routes)];
}
