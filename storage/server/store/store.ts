import type { Version } from "../../../protocol/commit.ts";
import type { DID } from "../../../protocol/did.ts";
import type { Patch } from "../../../protocol/patch.ts";
import type { Mark } from "../mark.ts";

/** A document instance or a session's mark, by its space and its key there. */
export interface Address {
  readonly space: DID;
  readonly key: string;
}

/** What is known of a stored document without reading it. */
export interface Head {
  readonly version: Version;
  /** As `jsonSize` counts it. */
  readonly size: number;
}

export interface StoredSpace {
  readonly bytes: number;
  readonly list?: Head & { readonly text: string };
}

/** A document's new head, and the patch that leads to it. The version `ABSENT` removes it. */
export interface DocumentChange extends Address, Head {
  readonly patch: Patch;
}

/** Everything that one group of commits changes. */
export interface Changes {
  readonly documents: readonly DocumentChange[];
  readonly marks: readonly (Address & { readonly mark: Mark })[];
  /** A `creator` is given once, when the space is made, and is charged with it. */
  readonly spaces: readonly {
    readonly space: DID;
    readonly bytes: number;
    readonly creator?: DID;
  }[];
}

/** A stretch of time, by which sessions age. */
export interface Era {
  readonly number: number;
  readonly startedAt: number;
}

export interface Expiry {
  readonly era: Era;
  /** The marks of open sessions, which count as used in the new era. */
  readonly open: readonly Address[];
  /** Marks last used in this era or before it go, and their sessions' documents with them. */
  readonly horizon: number;
}

/**
 * A server's durable state. The server makes one call at a time, and results are in the order of
 * the arguments. A call fails with a `StoreError`; see `write`.
 */
export interface Store {
  /** The server's own DID, the same after every restart. */
  readonly audience: DID;
  /** The era at the time that the store was opened. */
  readonly era: Era;
  readSpaces(spaces: readonly DID[]): Promise<(StoredSpace | undefined)[]>;
  /** An absent document has no head, or one with the version `ABSENT`. */
  readHeads(documents: readonly Address[]): Promise<(Head | undefined)[]>;
  /** The JSON text of documents that exist. */
  readTexts(documents: readonly Address[]): Promise<string[]>;
  readMarks(sessions: readonly Address[]): Promise<(Mark | undefined)[]>;
  countSpaces(creators: readonly DID[]): Promise<number[]>;
  /**
   * Makes all the changes durable, or none. If the error is `retriable`, later reads tell which.
   * Otherwise later reads show none, and its `outcome` says whether that holds after a restart too.
   */
  write(changes: Changes): Promise<void>;
  /** Starts an era, and returns the session-scoped documents that expired. */
  expire(expiry: Expiry): Promise<(Address & Head)[]>;
  close(): Promise<void>;
}
