// An OWNER can give any access, so that level goes only to someone named, and for good. A store may
// still hold an OWNER with an end, who can give nothing that lasts past that end.
import {
  type AccessList,
  checkGrant,
  checkOwnerLasts,
  type Level,
} from "../../../protocol/access/access_list.ts";
import { AuthorizationError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Settings } from "../../endpoint/settings.ts";
import type { AccessIntent } from "./access_edit.ts";
import type { Terms } from "./terms.ts";

/** When a principal stops being an OWNER, if they are one whose access has an end. */
export function endOfOwner(
  { serviceDids }: Settings,
  { list, terms }: { list: AccessList; terms: Terms },
  principal: DID,
): number | undefined {
  if (serviceDids.has(principal) || list[principal] !== "OWNER") return undefined;
  return terms.endings?.[principal]?.at;
}

/** Throws unless a member's grants and invites are valid, and end by `giversEnd` if there is one. */
export function checkGifts(
  { access = [], invites = [] }: AccessIntent,
  { space, giversEnd }: { space: DID; giversEnd: number | undefined },
): void {
  const checkEnd = (level: Level | null, until = Infinity) => {
    if (!level || giversEnd === undefined || until <= giversEnd) return;
    const end = new Date(giversEnd).toISOString();
    throw new AuthorizationError(
      `An OWNER whose access ends at ${end} can only give access that ends by then`,
      { code: "level", space },
    );
  };
  for (const [grantee, level, until] of access) {
    if (level) checkGrant(grantee, level, until);
    checkEnd(level, until);
  }
  for (const [, terms] of invites) {
    if (!terms) continue;
    checkOwnerLasts(terms.level, terms.accessUntil);
    checkEnd(terms.level, terms.accessUntil);
  }
}
