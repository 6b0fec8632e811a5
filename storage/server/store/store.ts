import type { Entry, Level } from "../../../protocol/access/access_list.ts";
import type { EntryKey, Grantee, ParentKey } from "../../../protocol/access/grantees.ts";
import type { Version } from "../../../protocol/document/commit.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import type { KeyRange } from "../../../protocol/query/key_range.ts";
import type { AccessCause } from "../../../protocol/access/history.ts";
import type { Watermark } from "../sessions/watermark.ts";
import type { ChangeEntry, ChangeLogStore } from "./change_log.ts";
import type { Content } from "./content.ts";
import type { RetentionPeriod, StoreFacts } from "./facts.ts";

/** A document instance or a session's watermark, by its space and its key there. */
export interface Address {
  readonly space: DID;
  readonly key: string;
}

/** A document whose head is wanted. */
export interface HeadRequest extends Address {
  /** Its text will be wanted too. A store may give that with the head, if it is small. */
  readonly withText?: boolean;
}

/** A head, with the document's JSON if the store has read that too. */
export type HeadAndText = Head & { readonly text?: string };

/** What is known of a stored document without reading it. */
export interface Head {
  readonly version: Version;
  /** As `jsonSize` counts it. */
  readonly size: number;
}

export interface StoredSpace {
  readonly bytes: number;
  /** No grant there ends before this time. */
  readonly due?: number;
  /** It was deleted, and `purge` has yet to remove the last of what it held. */
  readonly isPurging?: boolean;
  readonly hasChildren?: boolean;
  /** Set while it has a `Deletion`. */
  readonly deletedBy?: Deleter;
  readonly list?: Head & { readonly text: string };
}

/** A document's new head, and the patch that leads to it. The version `ABSENT` removes it. */
export interface DocumentChange extends Address, Head {
  readonly patch: Patch;
}

export interface StoredBlob {
  /** What its chunks are stored under. */
  readonly upload: string;
  readonly size: number;
}

/** The `key` is its hash. Without a `blob` it is removed, and `dropChunks` must follow. */
export interface BlobChange extends Address {
  readonly blob?: StoredBlob;
}

export interface Chunk {
  readonly upload: string;
  readonly position: number;
  readonly bytes: Uint8Array;
}

/** A grant, or with `null` a revoke, as the log of access has it. */
export interface AccessEntry {
  readonly space: DID;
  readonly grantee: EntryKey;
  readonly level: Level | null;
  /** What the list has now, which after a revoke may be a mark. Without this, it has `level`. */
  readonly entry?: Entry | null;
  /** What the list had before. */
  readonly was?: Entry | null;
  readonly cause: AccessCause;
  readonly by?: DID | null;
  readonly via?: DID | null;
  readonly at?: number | null;
  readonly until?: number | null;
}

export type LoggedAccess = AccessEntry & { readonly position: number };

/** The columns of a `LoggedAccess`, in both databases. */
export const LOGGED: string =
  "position, space, grantee, level, entry, was, cause, by, via, at, until";

/** The entries of one space, or of one grantee in all spaces. */
export type HistoryQuery = ({ readonly space: DID } | { readonly grantee: Grantee }) & {
  readonly before: number;
  readonly limit: number;
};

/** With `null`, no grant in the space has an end. */
export interface Due<Time = number> {
  readonly space: DID;
  readonly due: Time;
}

/** Who deleted a space, and the service that acted for them, if one did. */
export interface Deleter {
  readonly by: DID;
  readonly via?: DID;
}

/**
 * A deletion that was too large for one write. It is in force for the space and its descendants, whose
 * lists are yet to be removed. With `null`, that is done.
 */
export interface Deletion<By = DID> {
  readonly space: DID;
  readonly by: By;
  readonly via?: DID;
}

export interface LogQuery {
  /** By default, everyone's. */
  readonly grantees?: readonly EntryKey[];
  readonly after: number;
  readonly limit: number;
}

/** An item's place in an index. No two items have the same key there, and one item may have several. */
export interface IndexEntry<Item = string> {
  readonly index: string;
  readonly key: string;
  readonly item: Item;
}

/** With the item `null`, the entry leaves its index. One write names each entry at most once. */
export type EntryChange = IndexEntry<string | null>;

/** A slice of a collection, in an order of the store's own. It has one item even if that is past `bytes`. */
export interface ItemScan {
  readonly space: DID;
  /** What the keys of its documents start with. It ends in "/". */
  readonly collection: string;
  /** The name of its index by id. */
  readonly index: string;
  /** The `next` of the slice before. */
  readonly after?: string;
  /** About the most items to read. */
  readonly limit: number;
  readonly bytes: number;
}

export interface ScannedItems {
  readonly items: readonly (readonly [id: string, value: Json])[];
  /** Absent at the end of the collection. */
  readonly next?: string;
}

/** The first `limit` entries of each range, in order. Names and keys are ASCII. */
export interface IndexScan {
  /** The index of all the ranges, or that of each. */
  readonly index: string | readonly string[];
  readonly ranges: readonly KeyRange[];
  readonly limit: number;
}

/** A page of the keys of a space's documents, or of its blobs, in an order of the store's own. */
export interface Listing {
  readonly space: DID;
  readonly of: "documents" | "blobs";
  readonly after?: string;
  readonly limit: number;
}

/** The first `limit` DIDs that sort behind `after`. */
export interface DIDRange {
  readonly after: string;
  readonly limit: number;
}

/** One entry of one space's list. */
export interface Membership {
  readonly grantee: EntryKey;
  readonly space: DID;
  readonly level: Entry;
}

/** At most `limit` entries: each grantee's in turn, by their spaces. The first one's start behind `after`. */
export interface MembershipQuery {
  readonly grantees: readonly EntryKey[];
  readonly after: string;
  readonly limit: number;
}

/** Everything that one commit batch changes. */
export interface Changes {
  readonly documents: readonly DocumentChange[];
  readonly watermarks: readonly (Address & { readonly mark: Watermark })[];
  /** A `creator` is given once, when the space is made, and is charged with it. */
  readonly spaces: readonly {
    readonly space: DID;
    readonly bytes: number;
    readonly creator?: DID;
  }[];
  readonly access?: readonly AccessEntry[];
  /** The entries of one tree get positions in this order. */
  readonly changeLog?: readonly ChangeEntry[];
  /** Marks that lists have had for some time, and that `readMemberships` may not know of. */
  readonly marks?: readonly Membership[];
  readonly dues?: readonly Due<number | null>[];
  readonly disabled?: readonly { readonly principal: DID; readonly disabled: boolean }[];
  readonly served?: boolean;
  /** They only delete, shrink or take access away, so on a full disk they may use the room kept for that. */
  readonly makesRoom?: boolean;
  readonly entries?: readonly EntryChange[];
  readonly blobs?: readonly BlobChange[];
  /**
   * These spaces lose their blobs, their indexes and every document but their list, with its entries in
   * the change log. Until `purge` has removed those, nothing but the list may be read or written
   * there.
   */
  readonly erased?: readonly DID[];
  readonly deletions?: readonly Deletion<DID | null>[];
}

/** What one principal's `user` and `session` documents take from a space's `spaceBytes`. */
export interface PersonalBytes {
  readonly principal: DID;
  readonly bytes: number;
}

/** One slice of the expiry of sessions. */
export interface Expiry {
  readonly period: RetentionPeriod;
  /** The watermarks of open sessions, which count as used in `period`. */
  readonly open: readonly Address[];
  /** Sessions that lose a slice of their documents, and their watermarks once they have none left. */
  readonly idle: readonly Address[];
}

/**
 * An entry of the access log is old once it is from before this time and from before this retention
 * period. A clock that is wrong can't make periods pass.
 */
export interface LogCutoff {
  readonly time: number;
  readonly period: number;
}

/** The access log has every entry after the position `horizon`, up to `last`. */
export interface LogSpan {
  readonly horizon: number;
  readonly last: number;
}

/**
 * A server's durable state. The server makes one call at a time, and results are in the order of
 * the arguments. A call fails with a `StoreError`; see `write`.
 */
export interface Store extends ChangeLogStore {
  readonly facts: StoreFacts;
  readSpaces(spaces: readonly DID[]): Promise<(StoredSpace | undefined)[]>;
  /** An absent document has no head, or one with the version `ABSENT`. */
  readHeads(documents: readonly HeadRequest[]): Promise<(HeadAndText | undefined)[]>;
  /** The JSON text of documents that exist. */
  readTexts(documents: readonly Address[]): Promise<string[]>;
  /** One document that exists, with its patches left for the caller to apply in steps. */
  readContent(document: Address): Promise<Content>;
  readWatermarks(sessions: readonly Address[]): Promise<(Watermark | undefined)[]>;
  /** Of the `limit` principals who hold the most there, and perhaps of some more. */
  readPersonalBytes(query: { space: DID; limit: number }): Promise<PersonalBytes[]>;
  /** What each of `principals` holds there in `user` and `session` documents. */
  readPersonalTotals(query: { space: DID; principals: readonly DID[] }): Promise<number[]>;
  countSpaces(creators: readonly DID[]): Promise<number[]>;
  /** Entries in order. Positions rise, and are never used again. */
  readAccessLog(query: LogQuery): Promise<LoggedAccess[]>;
  /** Newest first. */
  readHistory(query: HistoryQuery): Promise<LoggedAccess[]>;
  readMemberships(query: MembershipQuery): Promise<Membership[]>;
  /** The key by which each space's list names its parent, if it does. */
  readParents(spaces: readonly DID[]): Promise<(ParentKey | undefined)[]>;
  /** So many of this server's spaces in which a grant ends, the earliest first. */
  readDues(limit: number): Promise<Due[]>;
  scanIndex(scan: IndexScan): Promise<Omit<IndexEntry, "index">[][]>;
  scanItems(scan: ItemScan): Promise<ScannedItems>;
  listKeys(listing: Listing): Promise<string[]>;
  /** The spaces of all servers, deleted ones too. */
  listSpaces(range: DIDRange): Promise<DID[]>;
  listDisabled(range: DIDRange): Promise<DID[]>;
  readBlob(blob: Address): Promise<StoredBlob | undefined>;
  readChunk(chunk: Omit<Chunk, "bytes">): Promise<Uint8Array | undefined>;
  /** A chunk belongs to nothing until `write` has a blob with its upload. */
  writeChunk(chunk: Chunk): Promise<void>;
  /** Removes a slice of an upload's chunks, and returns whether there may be more. */
  dropChunks(upload: string): Promise<boolean>;
  /**
   * Makes all the changes durable, or none. If the error is `retriable`, later reads tell which.
   * Otherwise later reads show none, and its `outcome` says whether that holds after a restart too.
   */
  write(changes: Changes): Promise<void>;
  /** A slice of this server's sessions that were last used in the retention period `horizon` or before it. */
  readIdleSessions(horizon: number): Promise<Address[]>;
  /** Starts the retention period if it is new, and returns the session-scoped documents that it removed. */
  expire(expiry: Expiry): Promise<(Address & Head)[]>;
  /** Those of this server's spaces. */
  readDeletions(limit: number): Promise<Deletion[]>;
  /** This server's spaces that are waiting for `purge`. */
  readPurging(limit: number): Promise<DID[]>;
  /** Removes a slice of what a deleted space held, and returns whether there may be more. */
  purge(space: DID): Promise<boolean>;
  /** Removes a slice of the access log's old entries, but never its last. As `purge`. */
  pruneAccessLog(cutoff: LogCutoff): Promise<boolean>;
  readLogSpan(): Promise<LogSpan>;
  close(): Promise<void>;
}
