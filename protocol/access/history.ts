// A space's history of access.
import type { Level } from "./access_list.ts";
import type { DID } from "../identity/did.ts";
import { quote, ValidationError } from "../errors/errors.ts";
import { checkCount } from "../input/options.ts";
import type { Question } from "./question.ts";

/** One grant or revoke, as the server recorded it. */
export interface AccessRecord {
  /** Whose entry changed, or `"*"`. */
  readonly principal: string;
  /** Their new level, or `null` for a revoke. */
  readonly level: Level | null;
  /** What brought it about. */
  readonly cause: AccessCause;
  /** Who did it: for an invite its maker, and for an expiry nobody. */
  readonly by?: DID;
  /** When, by the server's clock, in milliseconds since 1970. */
  readonly at?: number;
  /** When the grant was to end, if it was. */
  readonly until?: number;
}

/** `change` is a grant, a revoke or a member's leaving. */
export type AccessCause = "creation" | "change" | "invite" | "expiry" | "deletion";

/** Which page of a history to read. */
export interface HistoryOptions {
  /** Default 50, and at most 1,000. */
  readonly limit?: number;
  /** The `next` of the page before. */
  readonly after?: string;
}

/** Records, newest first. */
export interface HistoryPage {
  /** This page's. */
  readonly items: readonly AccessRecord[];
  /** Set if there are older ones. */
  readonly next?: string;
}

export const MAX_HISTORY_PAGE = 1_000;

export function historyQuestion({ limit = 50, after }: HistoryOptions = {}): Question {
  if (after !== undefined && !/^\d{1,15}$/.test(after)) {
    throw new ValidationError(`after must be the next of an earlier page: got ${quote(after)}`, {
      code: "option",
    });
  }
  return {
    kind: "history",
    limit: checkCount(limit, "limit", MAX_HISTORY_PAGE),
    before: after === undefined ? undefined : Number(after),
  };
}
