import * as z from "zod/mini";
import { token } from "../../../protocol/wire/wire_schemas.ts";
import { demand } from "../access/policy.ts";
import type { CallRow } from "../calls/call_row.ts";
import { checkSameRequest, recordIn, recordKey } from "./key_record.ts";

/** Reads what is on record for one of the caller's own keys. */
export const FIRST_ANSWER_CALL: CallRow<"firstAnswer"> = {
  kind: "firstAnswer",
  arguments: z.object({ key: token, request: token }),
  needs: "READ",
  handle: ({ key, request }, { principal, runStep }) =>
    runStep(async (space, { cache, settings }) => {
      const document = await cache.loadDocument(space, recordKey(principal, key));
      const record = recordIn(document);
      if (!record) return undefined;
      demand(settings, { space, principal, needs: record.needs });
      checkSameRequest(record, request);
      return { version: document.version!, result: record.result, elsewhere: record.elsewhere };
    }),
};
