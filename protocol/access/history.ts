// A space's history of access.
import type { Level } from "./access_list.ts";
import { type Grantee, notAPrincipal, parseGrantee } from "./grantees.ts";
import type { DID } from "../identity/did.ts";
import { isChildDID } from "../identity/space_did.ts";
import { quote, ValidationError } from "../errors/errors.ts";
import { checkCount } from "../input/options.ts";

/** One grant or revoke, as the server recorded it. */
export interface AccessRecord {
  /** The space whose list changed. Only a history of one principal has it. */
  readonly space?: DID;
  /** Whose entry changed: a DID, a group, `"*"`, or `parent:` and the DID of the space's parent. */
  readonly principal: string;
  /** Their new level, or `null` for a revoke or a cleared entry. */
  readonly level: Level | null;
  /** What caused the change. */
  readonly cause: AccessCause;
  /**
   * Who made the change. For an invite that is the invite's maker, and for an expiry it is absent.
   */
  readonly by?: DID;
  /** The service DID that acted for `by`, or that accepted an invite for `principal`. */
  readonly via?: DID;
  /** When, by the server's clock, in milliseconds since 1970. */
  readonly at?: number;
  /** When the grant was set to end, if it had an end. */
  readonly until?: number;
}

/** Why an entry changed. `change` is a grant, a revoke or a member's leaving. */
export type AccessCause = "creation" | "change" | "clear" | "invite" | "expiry" | "deletion";

/** Which page of a history to read. */
export interface HistoryOptions {
  /** Default 50, and at most 1,000. */
  readonly limit?: number;
  /** The `next` of the page before. */
  readonly after?: string;
  /** Only the records of this principal, group or `"*"`, in the space and in its descendants. */
  readonly principal?: string;
}

/** Records, newest first. */
export interface HistoryPage {
  /** The records of this page. */
  readonly items: readonly AccessRecord[];
  /** The cursor of the next page, if there are older records. */
  readonly next?: string;
}

export const MAX_HISTORY_PAGE = 1_000;

/** The newest `limit` records of those whose positions in the log are lower than `before`. */
export interface HistoryRange {
  readonly limit: number;
  readonly before?: number;
  readonly grantee?: Grantee;
}

export function historyRange({ limit = 50, after, principal }: HistoryOptions = {}): HistoryRange {
  if (after !== undefined && !/^\d{1,15}$/.test(after)) {
    throw new ValidationError(`after must be the next of an earlier page: got ${quote(after)}`, {
      code: "option",
    });
  }
  const grantee = principal === undefined ? undefined : parseGrantee(principal);
  if (grantee && isChildDID(grantee)) throw notAPrincipal(grantee);
  return {
    limit: checkCount(limit, "limit", MAX_HISTORY_PAGE),
    before: after === undefined ? undefined : Number(after),
    grantee,
  };
}
