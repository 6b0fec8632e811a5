// The seam at which a client's writes are kept beyond its own life.
import type { Commit } from "../../protocol/document/commit.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { Stamp, StampRecord } from "../../protocol/document/stamp.ts";
import type { PosternError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { Position } from "../../protocol/optimistic/position.ts";
import type { PieceAction } from "../../protocol/pieces/pieces.ts";
import type { UnrunWrite } from "../../protocol/threads/device_state.ts";
import type { RunMemory } from "../../protocol/transaction/run.ts";

/** The documents that a run has read, each with the value that it saw. */
export type SeenValues = readonly (readonly [name: DocumentName, value: Json | undefined])[];

/** A handler's call by its name, which another client can run. */
export interface NamedCall extends RunMemory {
  readonly piece: string;
  readonly action: PieceAction;
}

/** How another client could deliver a write as it stands now. */
export interface Redelivery {
  /** What to send, if anything. A transaction that is waiting to run has nothing. */
  readonly commit?: Commit;
  /** What the commit depends on. `"outdated"` if it has to run again. */
  readonly seen?: SeenValues | "outdated";
  /** What was called. It is run again unless `commit` has an event. */
  readonly call?: NamedCall;
  /** In place of `commit`. */
  readonly unrun?: UnrunWrite;
}

export interface EndedWrite {
  /** Its error as its caller is to hear it. */
  readonly error?: PosternError;
  /** Whether the device has a copy, which must go before the caller hears of a failure. */
  readonly isStored: boolean;
  /** The failed write that stands for it until the caller has heard, and is to be dismissed then. */
  readonly keptAs?: string;
}

export interface WriteKeeper {
  /** A write has been called. `describe` is asked each time that it is to be stored. */
  begin(space: DID, position: Position, describe: () => Redelivery): void;
  /** A write has run again. */
  changed(position: Position): void;
  /** Whether a write must wait to be sent to `space`. If so, `resume` is called when it may go. */
  holdsBack(space: DID, position: Position, resume: () => void): boolean;
  /** A write is being sent to `space`. */
  stampFor(space: DID, position: Position): Stamp | undefined;
  /** Whether `record` has decided a write, or `undefined` unless this client stamps it in `space`. */
  isIn(record: StampRecord | undefined, space: DID, position: Position): boolean | undefined;
  /** The size of a blob whose upload is unanswered. */
  pendingBlobSize(space: DID, hash: string): number | undefined;
  /** A write has ended. With `isHeard`, no failed write stands for it until its caller hears. */
  end(position: Position, error?: PosternError, isHeard?: boolean): EndedWrite;
}
