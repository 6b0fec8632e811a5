// What the change feed yields. A member that a kind lacks is typed as `undefined`, so any change can be destructured.
import type { AccessList } from "../access/access_list.ts";
import type { WaitOptions } from "../async/abortable.ts";
import type { DID } from "../identity/did.ts";

/** What a feed follows, and from where. */
export interface ChangesOptions extends WaitOptions {
  /** The `cursor` of the last change that was handled. Without it, the feed starts with all that exists. */
  readonly after?: string;
  /** Leaves out every document that is not an item of this collection. Access lists and deleted spaces stay in. */
  readonly collection?: string;
}

/** A shared document, as it is now. */
export interface DocumentChange<T = unknown> {
  /** Tells the kinds of change apart. */
  readonly kind: "document";
  /** The space that has the document. */
  readonly space: DID;
  /** Set if the document is an item of a collection. */
  readonly collection?: string;
  /** The document's id, or for an item, its id in the collection. */
  readonly id: string;
  /** The stored JSON, or `undefined` if the document was deleted. */
  readonly value?: T;
  /** Who wrote it last, if the store knows. */
  readonly by?: DID;
  /** The service that acted for `by`, if one did. */
  readonly via?: DID;
  /** Give it as `after` to go on from here. */
  readonly cursor: string;
}

/** A space's own access list, as it is now. A new space first shows as one of these. */
export interface AccessListChange {
  /** Tells the kinds of change apart. */
  readonly kind: "access";
  /** The space whose list it is. */
  readonly space: DID;
  /** The space's parent, if it has one. */
  readonly parent?: DID;
  /** Only a document has one. */
  readonly collection?: undefined;
  /** Only a document has one. */
  readonly id?: undefined;
  /** The list's entries by grantee. `"NONE"` is the mark that a revoke has left. */
  readonly value: AccessList;
  /** Who changed it last, if the store knows. */
  readonly by?: DID;
  /** The service that acted for `by`, if one did. */
  readonly via?: DID;
  /** Give it as `after` to go on from here. */
  readonly cursor: string;
}

/** A space is gone, with its list and all its documents. Those get no changes of their own. */
export interface SpaceDeletion {
  /** Tells the kinds of change apart. */
  readonly kind: "spaceDeleted";
  /** The space that was deleted. */
  readonly space: DID;
  /** Only a document has one. */
  readonly collection?: undefined;
  /** Only a document has one. */
  readonly id?: undefined;
  /** A deleted space has none. */
  readonly value?: undefined;
  /** Who deleted it, if the store knows. */
  readonly by?: DID;
  /** The service that acted for `by`, if one did. */
  readonly via?: DID;
  /** Give it as `after` to go on from here. */
  readonly cursor: string;
}

/** The feed has given all that was committed when it last asked the server, and now waits for more. */
export interface CaughtUp {
  /** Tells the kinds of change apart. */
  readonly kind: "caughtUp";
  /** It is about no one space. */
  readonly space?: undefined;
  /** Only a document has one. */
  readonly collection?: undefined;
  /** Only a document has one. */
  readonly id?: undefined;
  /** It has none. */
  readonly value?: undefined;
  /** Nobody made it. */
  readonly by?: undefined;
  /** Nobody made it. */
  readonly via?: undefined;
  /** It is past the changes that the feed left out, so saving it keeps a quiet feed's cursor from expiring. */
  readonly cursor: string;
}

/** One step of a change feed. `T` is the type of the documents. */
export type Change<T = unknown> = DocumentChange<T> | AccessListChange | SpaceDeletion | CaughtUp;
