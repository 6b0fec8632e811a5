import { directoryOf } from "../../../protocol/access/directory.ts";
import { serverCall } from "../../../protocol/wire/server_calls.ts";
import type { CallTable } from "../calls/call_table.ts";
import { callerOf, jsonOf, SMALL_BODY } from "./exchange.ts";
import type { Route } from "./route.ts";

/** The routes of the calls that have any. */
export function callRoutes(calls: CallTable): Route[] {
  return [...calls.rows].flatMap(({ kind, http = [] }) =>
    http.map((route): Route => ({
      ...route,
      async handle(exchange) {
        const { req } = exchange;
        const { principal } = exchange.get("bearer");
        const params: Record<string, string> = req.param();
        const space = "space" in params ? callerOf(exchange).space : directoryOf(principal);
        const args = await route.arguments({
          params,
          query: req.query(),
          json: () => jsonOf(exchange, SMALL_BODY),
        });
        const result = await calls.answer(serverCall(kind, args), { principal, space });
        return result === undefined ? exchange.body(null, 204) : Response.json(result);
      },
    }))
  );
}
