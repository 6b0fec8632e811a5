import * as z from "zod/mini";
import { MAX_VIEW_LENGTH } from "../../../protocol/errors/limits.ts";
import type { CallRow } from "../calls/call_row.ts";
import { exportPage } from "./export_page.ts";

export const EXPORT_CALL: CallRow<"export"> = {
  kind: "export",
  arguments: z.object({ after: z.optional(z.string().check(z.maxLength(MAX_VIEW_LENGTH))) }),
  needs: "OWNER",
  handle: ({ after }, { principal, runStep }) =>
    runStep(({ did }, context) => exportPage(context, { space: did, principal, after })),
};
