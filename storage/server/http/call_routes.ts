import { directoryOf } from "../../../protocol/access/directory.ts";
import { serverCall } from "../../../protocol/wire/server_calls.ts";
import type { CallTable } from "../calls/call_table.ts";
import { callerOf, jsonOf, type Routes, SMALL_BODY } from "./exchange.ts";
import { onlyParameters } from "./parameters.ts";

/** Adds the route of each call that has one. */
export function addCallRoutes(routes: Routes, calls: CallTable): void {
  for (const { kind, http } of calls.rows) {
    if (!http) continue;
    const parameters = onlyParameters(...http.parameters ?? []);
    routes.on([...http.methods], http.path, parameters, async (exchange) => {
      const { req } = exchange;
      const { principal } = exchange.get("bearer");
      const params: Record<string, string> = req.param();
      const space = "space" in params ? callerOf(exchange).space : directoryOf(principal);
      const args = await http.arguments({
        method: req.method,
        params,
        query: req.query(),
        json: () => jsonOf(exchange, SMALL_BODY),
      });
      const result = await calls.answer(serverCall(kind, args), { principal, space });
      return result === undefined ? exchange.body(null, 204) : Response.json(result);
    });
  }
}
