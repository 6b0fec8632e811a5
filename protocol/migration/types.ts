// What the server, the runner and the host say to each other in a migration of stored data.
import type { Version } from "../document/commit.ts";
import type { DocumentName } from "../document/document_name.ts";
import type { Json } from "../json/json.ts";

/** The most items in one slice, which is one commit. */
export const MAX_SLICE = 256;

/** Where a slice of a collection starts, and the most items that it may have. */
export type SliceRange = {
  readonly collection: DocumentName;
  /** An item's id. The slice starts behind it. */
  readonly after?: string;
  readonly limit: number;
};

/** The items of a slice that are stored at another schema version than the one asked about. */
export interface UnmigratedPage {
  readonly items: readonly (readonly [id: string, version: Version, value: Json])[];
  /** The `after` of the next slice. Absent at the end of the collection. */
  readonly next?: string;
}

/** A collection that a pattern declares with a versioned schema, and that schema's version. */
export type DeclaredCollection = readonly [collection: DocumentName, version: number];

/** What one step of a migration did. */
export type SliceResult = {
  readonly migrated: number;
  /** The documents that it left as they are, with the code and the message of the cause. */
  readonly left: readonly (readonly [id: string, code: string, message: string])[];
  /** The `after` of the next slice. Absent at the end of the collection. */
  readonly next?: string;
};

/** A step in the migration of a piece: a slice of one of its collections, or else its state. */
export type PieceMigration = {
  readonly slice?: SliceRange;
  readonly dryRun?: boolean;
};

/** What the step for a piece's state gives. The ids in `left` are scopes. */
export type StateResult = SliceResult & {
  readonly collections: readonly DeclaredCollection[];
  /** Whether the pattern has any versioned schema. */
  readonly isVersioned: boolean;
};
