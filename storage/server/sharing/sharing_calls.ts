// The rows of the calls about invites, histories and principals.
import * as z from "zod/mini";
import { disabling } from "../../../protocol/access/directory.ts";
import { type Grantee, isGrantee } from "../../../protocol/access/grantees.ts";
import { historyRange, MAX_HISTORY_PAGE } from "../../../protocol/access/history.ts";
import { acceptance, type Invite } from "../../../protocol/access/invites.ts";
import { parseDID } from "../../../protocol/identity/did.ts";
import { memberOf } from "../../../protocol/json/json.ts";
import { count, did, token } from "../../../protocol/wire/wire_schemas.ts";
import type { CallRow } from "../calls/call_row.ts";
import { described, PAGING } from "../calls/route_description.ts";
import { setDisabled } from "./disabling.ts";
import { readHistoryPage } from "./history.ts";
import { acceptInvite, readInvites } from "./invites.ts";

const accept: CallRow<"accept"> = {
  kind: "accept",
  arguments: z.object({ secret: token }),
  needs: "no level",
  handle: ({ secret }, { principal, via, runStep }) =>
    runStep((space, context) => acceptInvite(context, space, { principal, via, secret })),
  http: [{
    name: "acceptInvite",
    method: "POST",
    path: "/api/spaces/:space/join",
    summary: "Accept an invite",
    changesAccess: true,
    schemas: ({ ok, spaceEntry }) => ({
      json: z.object({ token: z.string() }),
      responses: ok("The caller's level now", spaceEntry),
    }),
    // The token goes in the body, since proxies log paths.
    arguments: async ({ json, params }) =>
      acceptance(memberOf(await json(), "token"), parseDID(params.space, "space")),
  }],
};

const invites: CallRow<"invites"> = {
  kind: "invites",
  arguments: z.object({}),
  needs: "OWNER",
  async handle(_args, { runStep }) {
    const open: Invite[] = [];
    await readInvites(runStep, (invite) => open.push(invite));
    return open;
  },
  http: [{
    name: "listInvites",
    method: "GET",
    path: "/api/spaces/:space/invites",
    summary: "List the invites that can be accepted. Needs OWNER",
    schemas: ({ did, instant, level, ok }) => ({
      responses: ok(
        "The invites",
        z.array(
          z.object({
            id: z.string(),
            level,
            by: did,
            at: instant,
            expires: instant,
            uses: z.int(),
            used: z.int(),
            accessUntil: z.optional(instant),
          }),
        ),
      ),
    }),
    arguments: () => ({}),
  }],
};

const history: CallRow<"history"> = {
  kind: "history",
  arguments: z.object({
    limit: count.check(z.minimum(1), z.maximum(MAX_HISTORY_PAGE)),
    before: z.optional(count),
    grantee: z.optional(z.custom<Grantee>(isGrantee)),
  }),
  needs: "OWNER",
  handle: (range, { principal, runStep }) => readHistoryPage(runStep, principal, range),
  http: [{
    name: "getHistory",
    method: "GET",
    path: "/api/spaces/:space/history",
    summary: "Read a space's history of access. Needs OWNER",
    query: {
      ...PAGING,
      principal: described(z.string(), "Only this grantee's records, also in descendants"),
    },
    schemas: ({ did, instant, level, ok, page }) => ({
      responses: ok(
        "A page of records, newest first",
        page(z.object({
          space: z.optional(did),
          principal: z.string(),
          level: z.nullable(level),
          cause: z.enum(["creation", "change", "clear", "invite", "expiry", "deletion"]),
          by: z.optional(did),
          via: z.optional(did),
          at: z.optional(instant),
          until: z.optional(instant),
        })),
      ),
    }),
    arguments: ({ query: { limit, after, principal } }) =>
      historyRange({ limit: limit === undefined ? undefined : Number(limit), after, principal }),
  }],
};

const disable: CallRow<"disable"> = {
  kind: "disable",
  arguments: z.object({ principal: did, disabled: z.boolean() }),
  needs: "service",
  async handle(change, { principal, runStep }) {
    const { ownership } = await runStep((context) =>
      setDisabled(context, principal, change).then(() => context)
    );
    if (change.disabled) await ownership.allHaveHeard();
  },
  http: [{
    name: "disablePrincipal",
    method: "PUT",
    path: "/api/disabled/:principal",
    summary: "Keep a principal out of every space. Needs a service DID",
    changesAccess: true,
    schemas: ({ done }) => ({ responses: done }),
    arguments: ({ params }) => disabling(params.principal, true),
  }, {
    name: "enablePrincipal",
    method: "DELETE",
    path: "/api/disabled/:principal",
    summary: "Let a disabled principal in again. Needs a service DID",
    changesAccess: true,
    schemas: ({ done }) => ({ responses: done }),
    arguments: ({ params }) => disabling(params.principal, false),
  }],
};

export const SHARING_CALLS: readonly CallRow[] = [accept, invites, history, disable];
