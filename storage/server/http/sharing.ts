import * as z from "zod/mini";
import { parseGrant, parseLevel } from "../../../protocol/access/access_list.ts";
import { parseRevoked } from "../../../protocol/access/grantees.ts";
import type { Commit } from "../../../protocol/document/commit.ts";
import { levelViewName } from "../../../protocol/access/access_views.ts";
import { serverCall } from "../../../protocol/wire/server_calls.ts";
import { ValidationError } from "../../../protocol/errors/errors.ts";
import { memberOf } from "../../../protocol/json/json.ts";
import { checkOptions } from "../../../protocol/input/options.ts";
import { type InviteOptions, newInvite, withdrawal } from "../../../protocol/access/invites.ts";
import { described } from "../calls/route_description.ts";
import type { MemoryServer } from "../memory_server.ts";
import { callerOf, type Exchange, jsonOf, notFound, SMALL_BODY, SPACE } from "./exchange.ts";
import { commit, commitOnce, read } from "./one_shot.ts";
import { flagOf } from "./parameters.ts";
import type { Route } from "./route.ts";

const ENTRY = `${SPACE}/access/:principal`;

/** The routes that read a space's access list, and those that commit a change to it or its invites. */
export const SHARING_ROUTES: readonly Route[] = [{
  name: "getMembers",
  method: "GET",
  path: `${SPACE}/access`,
  summary: "Read a space's access list. Needs READ",
  schemas: ({ did, level, ok }) => ({
    responses: ok(
      "The level of each grantee",
      z.object({
        principals: z.record(z.string(), level),
        groups: z.optional(z.record(z.string(), level)),
        parent: z.optional(did),
        anyone: z.optional(level),
      }),
    ),
  }),
  async handle(exchange, { server }) {
    const caller = callerOf(exchange);
    // The read also makes the caller's home, if that is the space.
    const { value } = await read(server, exchange, levelViewName(caller.principal));
    if (!value) return notFound("The space has no access list");
    return Response.json(await server.parts.calls.answer(serverCall("members", {}), caller));
  },
}, {
  name: "grant",
  method: "PUT",
  path: ENTRY,
  summary: "Set the level of a principal, a group or `*`. Needs OWNER",
  schemas: ({ done, level, time }) => ({
    json: z.strictObject({ level, until: z.optional(time) }),
    responses: done,
  }),
  async handle(exchange, { server }) {
    const grantee = granteeOf(exchange);
    const body = await jsonOf(exchange, SMALL_BODY);
    const level = parseLevel(memberOf(body, "level"));
    checkOptions(body, ["level", "until"], "a grant");
    return await change(server, exchange, {
      writes: [],
      access: [parseGrant(grantee, level, { until: memberOf(body, "until") })],
    });
  },
}, {
  name: "revoke",
  method: "DELETE",
  path: ENTRY,
  summary: "Take a grantee's access away. Needs OWNER, except to leave",
  query: { clear: described(z.boolean(), "Remove the entry instead, so that groups decide again") },
  schemas: ({ done }) => ({ responses: done }),
  handle(exchange, { server }) {
    const grantee = parseRevoked(granteeOf(exchange));
    const level = flagOf(exchange, "clear") ? "CLEAR" : null;
    return change(server, exchange, { writes: [], access: [[grantee, level]] });
  },
}, {
  name: "createInvite",
  method: "POST",
  path: `${SPACE}/invites`,
  summary: "Make an invite. Needs OWNER",
  schemas: ({ level, time }) => ({
    json: z.partial(z.strictObject({ level, expires: time, uses: z.int(), accessUntil: time })),
    responses: {
      201: { description: "Made", json: z.object({ id: z.string(), token: z.string() }) },
    },
  }),
  async handle(exchange, { server }) {
    const [invite, making] = newInvite(
      callerOf(exchange).space,
      await jsonOf(exchange, SMALL_BODY) as InviteOptions,
    );
    const { made } = await commitOnce(server, exchange, { commit: making, made: invite });
    return exchange.json(made, 201);
  },
}, {
  name: "withdrawInvite",
  method: "DELETE",
  path: `${SPACE}/invites/:id`,
  summary: "Withdraw an invite. Needs OWNER",
  schemas: ({ done }) => ({ responses: done }),
  handle: (exchange, { server }) =>
    change(server, exchange, withdrawal(exchange.req.param("id")!, callerOf(exchange).space)),
}];

async function change(server: MemoryServer, exchange: Exchange, what: Commit): Promise<Response> {
  await commit(server, exchange, what);
  return exchange.body(null, 204);
}

/** Whose entry a request changes. */
function granteeOf({ req }: Exchange): string | undefined {
  if (!req.header("if-match")) return req.param("principal");
  throw new ValidationError("A grant or a revoke changes one entry, and takes no If-Match", {
    code: "option",
  });
}
