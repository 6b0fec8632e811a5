import type { DID } from "../../protocol/identity/did.ts";
import type { PosternError } from "../../protocol/errors/errors.ts";
import type { SpaceEventType } from "../../protocol/threads/worker_messages.ts";

/** News of a space from the server. Every handle of the space already shows it. */
export class SpaceAccessEvent extends Event {
  /** The space concerned. */
  readonly space: DID;

  /** Apps have no need to make one. */
  constructor(type: SpaceEventType, space: DID) {
    super(type);
    this.space = space;
  }
}

/** A write has failed and was rolled back. */
export class WriteFailedEvent extends Event {
  /**
   * The error. Its `input` says which write failed, and its `outcome` whether the write can have
   * been applied.
   */
  readonly error: PosternError;

  /** Apps have no need to make one. */
  constructor(error: PosternError) {
    super("writefailed");
    this.error = error;
  }
}

/** The events of a `RuntimeClient`, by type. */
export interface ClientEvents {
  /** The server has refused a space, or taken it away. */
  spaceaccesslost: SpaceAccessEvent;
  /** A refused space has been admitted. */
  spaceaccessrestored: SpaceAccessEvent;
  /** The server was restored from a backup, and the space now shows the backup's content. */
  spacereset: SpaceAccessEvent;
  /** A write has failed. */
  writefailed: WriteFailedEvent;
}
