import * as z from "zod/mini";
import type { StampRecord } from "../../../protocol/document/stamp.ts";
import { allows } from "../access/policy.ts";
import type { CallRow } from "../calls/call_row.ts";
import type { Attempt } from "../commit/commit_hook.ts";
import { commitOwn } from "../commit/own_commit.ts";
import { stampsKey } from "./stamp_commits.ts";

/** The call that sets `doubted` in the caller's record of stamps. */
export function doubtUnsentCall(retentionPeriod: () => number): CallRow<"doubtUnsent"> {
  return {
    kind: "doubtUnsent",
    arguments: z.object({}),
    needs: "READ",
    handle: (_args, { principal, runStep }) =>
      runStep(async (space, context) => {
        const { cache, quota, settings } = context;
        const document = cache.document(space, stampsKey(principal));
        await cache.loadHeads([document]);
        await cache.loadBodies([document]);
        const [record, era] = [document.draft.value as StampRecord | undefined, retentionPeriod()];
        // One who may only read stores no new record this way.
        const mayNote = record || allows(settings, { space, principal, needs: "WRITE" });
        if (!mayNote || record?.doubted === era) return;
        await quota.load(space);
        const note = (attempt: Attempt) => attempt.note(document.key, [["set", ["doubted"], era]]);
        await commitOwn(context, (stage) => stage.applyOwn(space, note), { spaces: [space] });
      }),
  };
}
