import type { Access, AccessChange, Level } from "../access/access_list.ts";
import type { DID } from "../identity/did.ts";
import type { DocumentName } from "./document_name.ts";
import type { Idempotency } from "./idempotency.ts";
import type { Stamp } from "./stamp.ts";
import type { ErrorData } from "../errors/error_data.ts";
import type { Json } from "../json/json.ts";
import type { Patch } from "../json/patch.ts";
import type { PieceAction } from "../pieces/pieces.ts";
import type { ItemAnchor } from "../transaction/item_anchor.ts";

/** Names one state of a document. Opaque, and compared only for equality. */
export type Version = string;

/** The version of a document that does not exist. */
export const ABSENT: Version = "";

/** A version that no document has. A commit that claims to have read it always conflicts. */
export const UNMATCHED: Version = "-";

/** `isNew` is never sent. It says that the writer made the name up, so the document was absent. */
export type Write = readonly [name: DocumentName, patch: Patch, isNew?: true];

/**
 * The state in which a commit read a document: `version` (`null` if the client had no version), and
 * on top of that the session's own unanswered commits, starting at commit number `after`.
 */
export type Read = readonly [name: DocumentName, version: Version | null, after?: number];

/** The level that a handler found a principal to have in a space, or whether it found them in that group. */
export type LevelRead = readonly [space: DID, principal: DID, found: Access | boolean];

/** An invite as a commit carries it. */
export type InviteTerms = {
  readonly level: Level;
  readonly uses: number;
  readonly expires?: number;
  readonly accessUntil?: number;
};

/** A JSON Patch (RFC 6902) or a JSON Merge Patch (RFC 7396) for one document. */
export type StandardPatch = readonly [
  name: DocumentName,
  format: "json-patch" | "merge-patch",
  patch: Json,
];

/** A document must have a value at `path`. With `atLeast`, that must be a number and no smaller. */
export interface Requirement {
  readonly path: readonly string[];
  readonly atLeast?: number;
}

/** One atomic change to one space. */
export interface Commit {
  /** Never sent. For each document of which `writes` change more than its writer did, as a migration does, what its writer changed. */
  readonly edits?: readonly (readonly [name: DocumentName, patch: Patch])[];
  /** Never sent. No device keeps the commit, neither as an unsent write nor as a failed one. */
  readonly isTransient?: boolean;
  /** The patches to apply, at most one for each document. */
  readonly writes: readonly Write[];
  /** Set by the HTTP API: each takes the place of its document's patch in `writes`. */
  readonly patches?: readonly StandardPatch[];
  /** The commit is rejected unless these documents are still in the state in which it read them. */
  readonly reads?: readonly Read[];
  /** Set by the HTTP API: a conflict's `path` is to be `["reads", index]`, of the first that does not hold. */
  readonly namesStaleRead?: boolean;
  /**
   * A commit number. This commit conflicts if any commit of its session from that number on has
   * conflicted, so it can't take effect ahead of a transaction that has to run again.
   */
  readonly follows?: number;
  /**
   * The commit is rejected, but not as a conflict, unless the document of its first write meets
   * all of these. That ties a write to earlier ones, whichever session delivers them.
   */
  readonly requires?: readonly Requirement[];
  /** The commit is rejected if a write with this stamp, or a later one of its tab, has been applied. */
  readonly stamp?: Stamp;
  readonly idempotency?: Idempotency;
  readonly access?: readonly AccessChange[];
  /**
   * Written documents that must not exist yet. If one exists, the commit is rejected, but not as a
   * conflict.
   */
  readonly creates?: readonly DocumentName[];
  /** Invites to make, or with `null` to withdraw, by their ids. */
  readonly invites?: readonly (readonly [id: string, terms: InviteTerms | null])[];
  /** Deletes the space and its descendants. Such a commit does nothing else. */
  readonly erase?: boolean;
  /** Brings a deleted space back, with `access` as its list. Only a service DID may. */
  readonly recover?: boolean;
  /**
   * An event for the serving runtime to run. `writes` then holds the result of the client's
   * optimistic run, and is not sent.
   */
  readonly event?: PieceEvent;
  /** The principal for whom the serving runtime acts. No other client may set this field. */
  readonly as?: DID;
  /** With `as`: the service DID that sent the event for that principal. */
  readonly via?: DID;
  /** Set by the serving runtime: the only write is its own record of this change of access. */
  readonly writesOnlyReceipt?: boolean;
  /** Set by the serving runtime: the commit conflicts unless these levels in its tree are unchanged. */
  readonly levels?: readonly LevelRead[];
  /** Set by the serving runtime: the level that the handlers behind this commit need of their sender. */
  readonly needs?: Level;
  /** Set by the serving runtime, with `needs: "READ"`: the pieces whose data a reader may write. */
  readonly pieces?: readonly string[];
  /** Set by the serving runtime: the event whose effect this commit is. */
  readonly answers?: EventAnswer;
  /**
   * Set by the serving runtime: the commit fails unless this server is still waiting for the answer
   * to this event.
   */
  readonly during?: Pick<EventAnswer, "line" | "n">;
}

/** Whether a commit revokes, clears or deletes, or gives a level that may be lower than an OWNER had. */
export function mayTakeAccess({ access, erase }: Pick<Commit, "access" | "erase">): boolean {
  return !!erase || !!access?.some(([, level]) => level !== "OWNER");
}

/** Calls that are to run as one transaction. */
export interface PieceEvent {
  /**
   * The prefix of the ids that the optimistic run gave to new pieces and items, if it made any, so
   * that the server's run makes the same ids.
   */
  readonly seed?: string;
  readonly calls: readonly (readonly [piece: string, action: PieceAction])[];
  /** The array items that the optimistic run wrote through an index. */
  readonly anchors?: readonly (readonly [key: string, anchor: ItemAnchor])[];
}

export interface EventAnswer {
  /**
   * `line` names the open of the session on which the event came, and `n` is the event's commit
   * number.
   */
  readonly line: string;
  readonly n: number;
  readonly result?: Json;
  readonly error?: ErrorData;
  /** The other spaces in which the event has had an effect, to report if the event fails. */
  readonly changed?: readonly DID[];
  /**
   * The results of the following events, whose effects are in the same commit. If that commit
   * fails, none of the events is answered.
   */
  readonly followers?: readonly { readonly result?: Json }[];
}
