import { ATTACHMENT_RULE, type AttachmentRule } from "../../../protocol/blobs/holds.ts";
import { documentName } from "../../../protocol/document/document_name.ts";
import { actorOf } from "../../../protocol/document/instance_key.ts";
import { fromErrorData } from "../../../protocol/errors/error_data.ts";
import type { Outputs } from "../serving/outputs.ts";
import type { FindRule } from "./uploads.ts";

/** Finds a piece's rule among the outputs of the serving runtime. Without one, no piece has a rule. */
export function attachmentRules(outputs: Outputs | undefined): FindRule {
  return async ({ space, principal }, piece) => {
    // It throws for an id that is too long.
    documentName(piece);
    const actor = actorOf(principal, "upload");
    const served = await outputs?.once({ space, actor, piece, output: ATTACHMENT_RULE });
    if (served?.error) throw fromErrorData(served.error);
    return served?.value as AttachmentRule | undefined;
  };
}
