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
import { setDisabled } from "./disabling.ts";
import { readHistoryPage } from "./history.ts";
import { acceptInvite, readInvites } from "./invites.ts";

const accept: CallRow<"accept"> = {
  kind: "accept",
  arguments: z.object({ secret: token }),
  needs: "no level",
  handle: ({ secret }, { principal, runStep }) =>
    runStep((space, context) => acceptInvite(context, space, { principal, secret })),
  http: {
    methods: ["POST"],
    path: "/api/spaces/:space/join",
    // The token goes in the body, since proxies log paths.
    arguments: async ({ json, params }) =>
      acceptance(memberOf(await json(), "token"), parseDID(params.space, "space")),
  },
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
  http: { methods: ["GET"], path: "/api/spaces/:space/invites", arguments: () => ({}) },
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
  http: {
    methods: ["GET"],
    path: "/api/spaces/:space/history",
    parameters: ["limit", "after", "principal"],
    arguments: ({ query: { limit, after, principal } }) =>
      historyRange({ limit: limit === undefined ? undefined : Number(limit), after, principal }),
  },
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
  http: {
    methods: ["PUT", "DELETE"],
    path: "/api/disabled/:principal",
    arguments: ({ method, params }) => disabling(params.principal, method === "PUT"),
  },
};

export const SHARING_CALLS: readonly CallRow[] = [accept, invites, history, disable];
