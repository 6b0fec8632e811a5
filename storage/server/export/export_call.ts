// The rows of the calls that an export makes.
import * as z from "zod/mini";
import { MAX_VIEW_LENGTH } from "../../../protocol/errors/limits.ts";
import type { CallRow } from "../calls/call_row.ts";
import { exportList } from "./export_list.ts";
import { exportPage } from "./export_page.ts";

const page: CallRow<"export"> = {
  kind: "export",
  arguments: z.object({ after: z.optional(z.string().check(z.maxLength(MAX_VIEW_LENGTH))) }),
  needs: "OWNER",
  handle: ({ after }, { principal, runStep }) =>
    runStep(async ({ did, hasChildren }, context) => ({
      ...await exportPage(context, { space: did, principal, after }),
      ...hasChildren && after === undefined && { hasChildren },
    })),
};

const list: CallRow<"exportList"> = {
  kind: "exportList",
  arguments: z.object({ withAncestors: z.optional(z.boolean()) }),
  needs: "OWNER",
  handle: ({ withAncestors }, { principal, runStep }) =>
    runStep((space, context) => exportList(context, space, { principal, withAncestors })),
};

export const EXPORT_CALLS: readonly CallRow[] = [page, list];
