import { parseGrant, parseLevel } from "../../../protocol/access/access_list.ts";
import { parseRevoked } from "../../../protocol/access/grantees.ts";
import type { Commit } from "../../../protocol/document/commit.ts";
import { levelViewName } from "../../../protocol/access/access_views.ts";
import { serverCall } from "../../../protocol/wire/server_calls.ts";
import { quote, ValidationError } from "../../../protocol/errors/errors.ts";
import { memberOf } from "../../../protocol/json/json.ts";
import { checkOptions } from "../../../protocol/input/options.ts";
import { type InviteOptions, newInvite, withdrawal } from "../../../protocol/access/invites.ts";
import type { MemoryServer } from "../memory_server.ts";
import { callerOf, type Exchange, jsonOf, notFound, type Routes, SMALL_BODY } from "./exchange.ts";
import { commit, read } from "./one_shot.ts";
import { NO_PARAMETERS, onlyParameters } from "./parameters.ts";

const SPACE = "/api/spaces/:space";
const ENTRY = `${SPACE}/access/:principal`;

/** Adds the routes that read a space's access list, and those that commit a change to it or its invites. */
export function addSharingRoutes(routes: Routes, server: MemoryServer): void {
  const change = (exchange: Exchange, what: Commit) =>
    commit(server, exchange, what).then(() => exchange.body(null, 204));

  routes.get(`${SPACE}/access`, NO_PARAMETERS, async (exchange) => {
    const caller = callerOf(exchange);
    // The read also makes the caller's home, if that is the space.
    const { value } = await read(server, exchange, levelViewName(caller.principal));
    if (!value) return notFound("The space has no access list");
    return Response.json(await server.parts.calls.answer(serverCall("members", {}), caller));
  });

  routes.put(ENTRY, NO_PARAMETERS, async (exchange) => {
    const grantee = granteeOf(exchange);
    const body = await jsonOf(exchange, SMALL_BODY);
    const level = parseLevel(memberOf(body, "level"));
    checkOptions(body, ["level", "until"], "a grant");
    return await change(exchange, {
      writes: [],
      access: [parseGrant(grantee, level, { until: memberOf(body, "until") })],
    });
  });

  routes.delete(ENTRY, onlyParameters("clear"), (exchange) => {
    const grantee = parseRevoked(granteeOf(exchange));
    const level = asksToClear(exchange) ? "CLEAR" : null;
    return change(exchange, { writes: [], access: [[grantee, level]] });
  });

  routes.post(`${SPACE}/invites`, NO_PARAMETERS, async (exchange) => {
    const [invite, making] = newInvite(
      callerOf(exchange).space,
      await jsonOf(exchange, SMALL_BODY) as InviteOptions,
    );
    await commit(server, exchange, making);
    return exchange.json(invite, 201);
  });

  routes.delete(
    `${SPACE}/invites/:id`,
    NO_PARAMETERS,
    (exchange) => change(exchange, withdrawal(exchange.req.param("id"), callerOf(exchange).space)),
  );
}

/** Whose entry a request changes. */
function granteeOf({ req }: Exchange): string | undefined {
  if (!req.header("if-match")) return req.param("principal");
  throw new ValidationError("A grant or a revoke changes one entry, and takes no If-Match", {
    code: "option",
  });
}

/** A clear can let someone in whom a revoke would keep out, so `?clear=false` must not count as one. */
function asksToClear({ req }: Exchange): boolean {
  const given = req.query("clear")?.trim().toLowerCase() ?? "false";
  if (["", "true", "false"].includes(given)) return given !== "false";
  throw new ValidationError(`clear must be true or false: got ${quote(given)}`, { code: "option" });
}
