// How the replica lies in the device's store: one row of state, a head for each space, and blocks.
import type { StampRecord } from "../../../protocol/document/stamp.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { digestOf } from "../outbox/stored_write.ts";

export const STATE = "replica/state";
export const HEADS = "replica/head/";
export const BLOCKS = "replica/block/";

/**
 * A tab that can't read the store can't make a revision, so it leaves a mark with what it erases: under
 * the space's key, with one under the directory's, or under `EVERY_SPACE`. A mark stops all writes of that content, until a tab has
 * replaced it with a revision.
 */
export const MARKS = "replica/erased/";
export const EVERY_SPACE = "*";

/** The server whose content is kept, as its greeting showed it. */
export interface KeptServer {
  readonly audience: DID;
  readonly generation: string;
  readonly serving: boolean;
}

/** How much longer the content may be shown without contact with the server. */
export interface Allowance {
  /** The revision that recorded the last contact. */
  readonly contact: number;
  /** The milliseconds that were left when the clock showed `at`. */
  readonly left: number;
  readonly at: number;
}

export interface ReplicaState {
  /** Counts the changes to the kept replica, by all tabs. */
  readonly revision: number;
  /** The sum of the heads' `bytes`. */
  readonly bytes: number;
  /** The latest revision that recorded a denial. */
  readonly denial?: number;
  /** The latest revision that erased everything, or forgot a denial. */
  readonly erasure?: number;
  readonly server?: KeptServer;
  readonly allowance?: Allowance;
}

/** A block's id and its length. A block never changes, and its id starts with the revision that wrote it. */
export type BlockRef = readonly [id: string, bytes: number];

/** The blocks that hold one space's documents: see `SpaceTable`. */
export interface TableRefs {
  readonly index?: BlockRef;
  /** The length of all the pages. */
  readonly pageBytes?: number;
  /** Oldest first. */
  readonly logs?: readonly BlockRef[];
}

export interface Head extends TableRefs {
  /** When the space was last used. */
  readonly revision: number;
  readonly bytes: number;
  /** Absent from the head of a denied space, which holds nothing else either. */
  readonly space?: DID;
  /** The stamped writes that its documents include. */
  readonly stamps?: StampRecord;
  /** The latest advances of `stamps`: through `revision`, it had only the tab's writes up to `n`. */
  readonly advances?: readonly (readonly [tab: string, n: number, revision: number])[];
}

/** Names a space in keys. It is a digest, so that a remembered denial does not tell of which space. */
export const spaceKey = (space: DID): string => digestOf(space).slice(0, 22);

export const blocksOf = (key: string): string => `${BLOCKS}${key}/`;
