import type { AccessChange } from "../access/access_list.ts";
import type { DID } from "../identity/did.ts";
import type { DocumentName } from "./document_name.ts";
import type { ErrorData } from "../errors/error_data.ts";
import type { Json } from "../json/json.ts";
import type { Patch } from "../json/patch.ts";
import type { PieceAction } from "../pieces/pieces.ts";
import type { InviteTerms } from "../access/invites.ts";

/** Names one state of a document. Opaque, and compared only for equality. */
export type Version = string;

/** The version of a document that does not exist. */
export const ABSENT: Version = "";

/** A version that no document has. A commit that claims to have read it always conflicts. */
export const UNMATCHED: Version = "-";

export type Write = readonly [name: DocumentName, patch: Patch];

/**
 * What a commit saw of a document: `version` (or `null` if it had none), and on top of it this
 * session's own unanswered commits, from the one numbered `after`.
 */
export type Read = readonly [name: DocumentName, version: Version | null, after?: number];

/** One atomic change to one space. */
export interface Commit {
  /** At most one for each document. */
  readonly writes: readonly Write[];
  /** The commit is rejected unless these documents are as it saw them. */
  readonly reads?: readonly Read[];
  /**
   * The commit conflicts if any of its session's commits has, from the one with this number on. So
   * it can't take effect ahead of a transaction that has to run again.
   */
  readonly follows?: number;
  readonly access?: readonly AccessChange[];
  /** Documents among its writes that must not exist yet. Otherwise it is rejected, and not as a conflict. */
  readonly creates?: readonly DocumentName[];
  /** Invites to make, or with `null` to withdraw, by their ids. */
  readonly invites?: readonly (readonly [id: string, terms: InviteTerms | null])[];
  /** Deletes the space. Such a commit does nothing else. */
  readonly erase?: boolean;
  /** For the serving runtime to run. The writes beside it are only its echo, and are not sent. */
  readonly event?: PieceEvent;
  /** The principal for whom the serving runtime acts. No other client may give it. */
  readonly as?: DID;
  /** From the serving runtime: its only write is the runtime's own record of this change of access. */
  readonly writesOnlyReceipt?: boolean;
  /** The event of which this is the effect, from the serving runtime. */
  readonly answers?: EventAnswer;
  /** From the serving runtime: the commit fails unless this server is still waiting for that event. */
  readonly during?: Pick<EventAnswer, "line" | "n">;
}

/** Calls that are to run as one transaction. */
export interface PieceEvent {
  /** What the ids of new pieces start with, if the echo has made any, so that the server's are the same. */
  readonly seed?: string;
  readonly calls: readonly (readonly [piece: string, action: PieceAction])[];
}

export interface EventAnswer {
  /** Which open of which session the event came on, and its number there. */
  readonly line: string;
  readonly n: number;
  readonly result?: Json;
  readonly error?: ErrorData;
  /** The other spaces in which the event has had an effect, to report if it fails. */
  readonly changed?: readonly DID[];
  /** The results of the next events, whose effects are in the same commit. If that fails, it answers none. */
  readonly followers?: readonly { readonly result?: Json }[];
}
