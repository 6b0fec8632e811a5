// The rows of the calls that say who has which level.
import * as z from "zod/mini";
import { membersOf } from "../../../protocol/access/access_list.ts";
import { parsePrincipal } from "../../../protocol/access/grantees.ts";
import { did } from "../../../protocol/wire/wire_schemas.ts";
import { entriesOf } from "../cache/list_state.ts";
import type { CallRow } from "../calls/call_row.ts";
import { explain } from "./explain.ts";
import { revokedAbove } from "./revoked_views.ts";

const explanation: CallRow<"explain"> = {
  kind: "explain",
  arguments: z.object({ principal: did }),
  needs: "READ",
  handle: ({ principal }, { principal: asker, runStep }) =>
    runStep((space, context) => explain(context, space, { asker, principal })),
  http: [{
    name: "explainAccess",
    method: "GET",
    path: "/api/spaces/:space/access/:principal",
    summary: "Tell a principal's level, and why. Needs OWNER, or READ for one's own level",
    schemas: ({ did, instant, level, ok }) => ({
      responses: ok(
        "The level, with the rule and the entries that decide it",
        z.object({
          level: z.union([level, z.literal("none")]),
          reason: z.optional(
            z.enum([
              "revoked",
              "ancestor",
              "named",
              "group",
              "anyone",
              "unlisted",
              "disabled",
              "service",
            ]),
          ),
          entries: z.array(
            z.object({
              space: did,
              grantee: z.string(),
              level: z.nullable(level),
              until: z.optional(instant),
            }),
          ),
        }),
      ),
    }),
    arguments: ({ params }) => ({ principal: parsePrincipal(params.principal) }),
  }],
};

const members: CallRow<"members"> = {
  kind: "members",
  arguments: z.object({}),
  needs: "READ",
  handle: (_args, { runStep }) =>
    runStep((space) => Promise.resolve(membersOf(entriesOf(space.list), revokedAbove(space)))),
};

export const LEVEL_CALLS: readonly CallRow[] = [explanation, members];
