// The change log says which shared documents were written, in commit order. It holds no values.
// Read from the start, its current entries are a snapshot.
import type { Version } from "../../../protocol/document/commit.ts";
import { accessListName } from "../../../protocol/document/document_name.ts";
import { MAX_ID_LENGTH } from "../../../protocol/errors/limits.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { SERVED_PREFIX } from "../../../protocol/pieces/pieces.ts";
import type { TextOrContent } from "./content.ts";

/** Who made a change. Neither is set if the server made it, or if it is older than the log. */
export interface Authorship {
  readonly by?: DID;
  /** The service that acted for `by`. */
  readonly via?: DID;
}

/**
 * A write of a shared document or an access list, or the deletion of a space. An entry is current while
 * its document has its version, and a deleted space's always is. One with the version `ABSENT` is a tombstone.
 */
export interface ChangeEntry extends Authorship {
  readonly space: DID;
  readonly key: string;
  readonly version: Version;
  /** Of a tombstone: the retention period in which it was written. */
  readonly period?: number;
  /**
   * Set only if the space was deleted: its parent, and so on up to the root. Such an entry is a tombstone
   * with the key of the space's list.
   */
  readonly ancestors?: readonly DID[];
}

/** Positions are safe integers above 0. They rise, with gaps, and are never used again. */
export type LoggedChange = ChangeEntry & { readonly position: number };

/** An entry with its document, unless it is a tombstone. */
export type CurrentChange = LoggedChange & TextOrContent;

export interface ChangeLogQuery {
  /** The root of a tree that this server owns. By default, the whole store. */
  readonly tree?: DID;
  readonly after: number;
  /** The most entries to look at. */
  readonly limit: number;
}

export interface ChangeQuery extends ChangeLogQuery {
  /** A slice ends with the document that takes it to this size. */
  readonly bytes: number;
  /** The entries that this refuses are passed over, and their documents are not read. */
  readonly wants?: (entry: LoggedChange) => boolean;
  /** The JSON of an entry's version, if the caller has it. That can spare a store the replay of a long tail. */
  readonly knownText?: (entry: LoggedChange) => string | undefined;
}

/** A stretch of the log, which may have no entries even if more follow. */
export interface ChangeSlice<Entry> {
  readonly entries: readonly Entry[];
  /** The next slice's `after`. It is `last` once the reader has caught up. */
  readonly next: number;
  /** The log's end, and at least `after` and `horizon`. No entry up to it is yet to be committed. */
  readonly last: number;
  /** The position of the newest tombstone that was dropped from the tree, or from any tree. Or 0. */
  readonly horizon: number;
}

/** What the last whole pass of compaction left. Before the first, both numbers are 0. */
export interface CompactionMark {
  /** Where it ended. */
  readonly position: number;
  /** How many entries it kept. */
  readonly kept: number;
  /** The retention period of the oldest tombstone that it kept. */
  readonly oldest?: number;
}

/** One slice of compaction, which a store makes durable all at once. */
export interface Compaction {
  /** In order, from one slice of the log. Some may be gone already. */
  readonly drop: readonly LoggedChange[];
  /** The horizons of these trees rise to these positions, unless they are higher. */
  readonly horizons: readonly { readonly tree: DID; readonly position: number }[];
  readonly mark?: CompactionMark;
}

/** The part of a `Store` that keeps the change log. `Changes.changeLog` appends to it. */
export interface ChangeLogStore {
  /** Entries in order, current or not. Those that `purge` is yet to remove are left out. */
  readChangeLog(query: ChangeLogQuery): Promise<ChangeSlice<LoggedChange>>;
  /** The current entries of a slice, with their documents. See `currentChanges`. */
  readChanges(query: ChangeQuery): Promise<ChangeSlice<CurrentChange>>;
  /** `grown` is about how many entries the log has behind the mark's position. */
  readCompaction(): Promise<CompactionMark & { readonly grown: number }>;
  compactChangeLog(compaction: Compaction): Promise<void>;
}

const SERVED = `:${SERVED_PREFIX}`;

/** Whether the document with this key gets entries: it is shared, and a client can name it. */
export function isLoggedKey(key: string): boolean {
  return key[0] === ":" && key.length <= MAX_ID_LENGTH + 1 && !key.startsWith(SERVED);
}

/** Whether an entry leaves the log with the purge of its space. Those with the key of its list stay. */
export function isPurgeable({ space, key }: Pick<ChangeEntry, "space" | "key">): boolean {
  return !key.startsWith(":of:") || key !== accessListName(space);
}
