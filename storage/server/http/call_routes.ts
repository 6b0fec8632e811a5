import { directoryOf } from "../../../protocol/access/directory.ts";
import { serverCall } from "../../../protocol/wire/server_calls.ts";
import type { CallTable } from "../calls/call_table.ts";
import { actorIn, callerOf, jsonOf, SMALL_BODY } from "./exchange.ts";
import { actOnce } from "./act_once.ts";
import type { Route } from "./route.ts";

/** The routes of the calls that have any. */
export function callRoutes(calls: CallTable): Route[] {
  return [...calls.rows].flatMap(({ kind, http = [] }) =>
    http.map((route): Route => ({
      ...route,
      async handle(exchange, { server }) {
        const { req } = exchange;
        const actor = actorIn(exchange);
        const params: Record<string, string> = req.param();
        const named = "space" in params ? callerOf(exchange).space : undefined;
        const space = named ?? directoryOf(actor.principal);
        const args = await route.arguments({
          params,
          query: req.query(),
          json: () => jsonOf(exchange, SMALL_BODY),
        });
        const act = () => calls.answer(serverCall(kind, args), { ...actor, space });
        const caller = { ...actor, space: named ?? actor.principal };
        const write = { caller, act, changesAccess: route.changesAccess };
        const result = await (route.method === "GET" ? act() : actOnce(server, exchange, write));
        return result === undefined ? exchange.body(null, 204) : Response.json(result);
      },
    }))
  );
}
