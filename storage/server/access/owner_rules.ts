// An OWNER can give any access, so a grant of that level has no end, and is not for `"*"`. One whose
// ownership ends all the same can give nothing that lasts past that end: see `endOfOwner`.
import { checkGrant, checkOwnerLasts } from "../../../protocol/access/access_list.ts";
import { AuthorizationError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { AccessIntent } from "./access_edit.ts";

/** Whether an intent may let anyone in. A clear may, by lifting a mark or an entry that ends. */
export function mayGive({ access = [], invites = [] }: AccessIntent): boolean {
  return access.some(([, level, , afterwards]) => level || afterwards?.rejoins) ||
    invites.some(([, terms]) => terms);
}

/** Throws unless a member's grants and invites are valid, and end by `giversEnd` if there is one. */
export function checkGifts(
  { access = [], invites = [] }: AccessIntent,
  { space, giversEnd }: { space: DID; giversEnd: number | undefined },
): void {
  const checkEnd = (until = Infinity) => {
    if (giversEnd === undefined || until <= giversEnd) return;
    const end = new Date(giversEnd).toISOString();
    throw new AuthorizationError(
      `An OWNER whose access ends at ${end} can only give access that ends by then`,
      { code: "level", space },
    );
  };
  for (const [grantee, level, until, afterwards] of access) {
    if (level) checkGrant(grantee, level, until);
    if (level || afterwards?.rejoins) checkEnd(until);
  }
  for (const [, terms] of invites) {
    if (!terms) continue;
    checkOwnerLasts(terms.level, terms.accessUntil);
    checkEnd(terms.accessUntil);
  }
}
