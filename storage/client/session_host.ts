// The two interfaces that a session sits between.
import type { DID } from "../../protocol/identity/did.ts";
import type { Backoff } from "../../protocol/async/backoff.ts";
import type { Version } from "../../protocol/document/commit.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { PosternError } from "../../protocol/errors/errors.ts";
import type { Credential } from "../../protocol/identity/login.ts";
import type { WatchMessage } from "../../protocol/wire/server_messages.ts";
import type { Outgoing } from "./outgoing.ts";
import type { SpaceSession } from "./space_session.ts";

/** Whoever wants a document. */
export interface Watcher {
  readonly name: DocumentName;
  /** Whether it lacks a value that the server may send only after it has answered a `sync`. */
  readonly isAwaited?: boolean;
  /** Applies a message. Throws if the message does not fit the copy that the watcher holds. */
  receive(message: WatchMessage): void;
}

export interface SessionConsumer<W extends Watcher = Watcher> {
  /** Whether a first open must be applied all at once, as a reopen is. */
  readonly opensWhole?: boolean;
  /** Whether the session may open now. If not, the consumer must have it enqueued again. */
  mayOpen?(): boolean;
  /**
   * The version that a watcher has applied. Without this method, the server resends every document
   * at a reopen.
   */
  holding?(watcher: W): Version | undefined;
  /**
   * The versions of the parts that a watcher holds, such as a query's items, if its document has
   * parts.
   */
  parts?(watcher: W): Record<string, Version> | undefined;
  /**
   * Every unanswered commit has just failed with `error`. The consumer must also fail those that it
   * has yet to send.
   */
  commitsFailed?(error: PosternError): void;
  /** The session has caught up, or is no longer current. */
  liveChanged?(live: boolean): void;
  /** The session was refused, and is asking again by itself because a grant may have been made. */
  askingAgain?(): void;
  /** The session has caught up with a store that was restored from a backup. */
  reset?(): void;
}

/** What a session needs of its client. */
export interface SessionHost {
  /** The requests of this tick. Only for sessions that are opening or open. */
  readonly outgoing: Outgoing;
  readonly retentionPeriod: number;
  /** When the server's last message arrived. */
  readonly heardAt: number | undefined;
  newBackoff(): Backoff;
  /** Opens the session with the next batch. */
  enqueue(session: SpaceSession): void;
  /** Whether a session's open must wait. If so, the session is enqueued again later. */
  putsOff(session: SpaceSession): boolean;
  /** Lets a key that was refused be tried again. */
  enableKey(signer: Credential): void;
  /** Resolves once the server has answered all that was asked so far, or all of that in `space`. Never rejects. */
  barrier(space?: DID): Promise<void>;
  /** Returns the number by which the server will refer to a watch. */
  addWatch(session: SpaceSession): number;
  removeWatch(id: number): void;
  /**
   * Counts a commit. A new session's commit numbers start above the count, so a space never sees a
   * number twice.
   */
  countCommit(): void;
  heldChanged(session: SpaceSession): void;
  remove(session: SpaceSession): void;
}
