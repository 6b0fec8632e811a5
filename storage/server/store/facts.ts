import type { Clock } from "../../../protocol/async/clock.ts";
import { fromBase64Url } from "../../../protocol/util/base64url.ts";
import { type DID, didOfPublicKey } from "../../../protocol/identity/did.ts";
import { StoreError } from "../../../protocol/errors/errors.ts";

/** A stretch of time, by which sessions age. */
export interface RetentionPeriod {
  readonly number: number;
  readonly startedAt: number;
}

/** What a store says of itself when it is opened. */
export interface StoreFacts {
  /** The server's own DID, the same after every restart. */
  readonly audience: DID;
  readonly period: RetentionPeriod;
  /** It changes when the store is restored from a backup. */
  readonly generation: string;
  /** Its lists came from a backup, and may admit people who were revoked since. */
  readonly unconfirmed: boolean;
  /** It was last used by a server that runs the patterns. */
  readonly served: boolean;
  readonly disabled?: readonly DID[];
  /** What the servers that share the store have in common, and nobody else knows. */
  readonly secret?: string;
  /** What the cursors of change feeds are encrypted with. No client knows it. */
  readonly cursorKey: string;
}

/** Reads the one row of the table `server`. */
export function factsOf(row: Record<string, unknown>): StoreFacts {
  return {
    audience: row.audience as DID,
    period: { number: row.era as number, startedAt: row.era_started as number },
    generation: row.generation as string,
    unconfirmed: !!row.unconfirmed,
    served: !!row.served,
    secret: row.secret as string | undefined,
    cursorKey: (row.cursor_key ?? row.secret) as string,
  };
}

/** The audience only names a server, so no key needs to exist behind it. */
export function newAudience(clock: Clock): DID {
  return didOfPublicKey(fromBase64Url(clock.token(32)));
}

/** Returns `format`, unless it is from a later release. */
export function readableFormat(format: number, latest: number): number {
  if (format <= latest) return format;
  const problem = `its format is ${format}, and this release reads formats up to ${latest}`;
  throw new StoreError(problem, { code: "format" });
}
