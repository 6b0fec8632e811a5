// The rows of the calls that list spaces and principals.
import * as z from "zod/mini";
import { AuthorizationError } from "../../../protocol/errors/errors.ts";
import { parseDID } from "../../../protocol/identity/did.ts";
import { did } from "../../../protocol/wire/wire_schemas.ts";
import type { CallRow } from "../calls/call_row.ts";
import { described } from "../calls/route_description.ts";
import type { Directories } from "./directories.ts";
import { LISTING_CALLS } from "./listing_calls.ts";

export function directoryCalls(directories: Directories): readonly CallRow[] {
  const spaces: CallRow<"spaces"> = {
    kind: "spaces",
    arguments: z.object({ principal: z.optional(did) }),
    needs: "sign-in",
    async handle(args, { principal: caller, runStep }) {
      const { principal = caller } = args;
      const mayAsk = await runStep(({ settings }) =>
        Promise.resolve(principal === caller || settings.serviceDids.has(caller))
      );
      if (mayAsk) return await directories.read(principal, runStep);
      throw new AuthorizationError("Only a service DID can list another principal's spaces", {
        code: "service",
      });
    },
    http: [{
      name: "listSpaces",
      method: "GET",
      path: "/api/spaces",
      summary: "List the caller's spaces",
      query: {
        principal: described(z.string(), "Whose spaces to list instead. Needs a service DID"),
      },
      schemas: ({ ok, spaceEntry }) => ({ responses: ok("The spaces", z.array(spaceEntry)) }),
      arguments: ({ query: { principal } }) => ({
        principal: principal === undefined ? undefined : parseDID(principal, "principal"),
      }),
    }],
  };
  return [spaces, ...LISTING_CALLS];
}
