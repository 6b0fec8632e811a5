import type { AccessList } from "../access/access_list.ts";
import type { DID } from "../identity/did.ts";
import type { Json } from "../json/json.ts";

/**
 * One exported document of a space. Of the `"user"` documents, an export has only the exporter's
 * own.
 */
export type ExportedDocument = {
  readonly id: string;
  readonly scope?: "user";
  readonly value: Json;
};

/**
 * One page of a space's content. Pages are read at different moments, so they are not one snapshot.
 */
export interface ExportPage {
  readonly documents: readonly ExportedDocument[];
  /** The hashes of the page's blobs. */
  readonly blobs: readonly string[];
  readonly next?: string;
  /** Set on the first page of a space that has children. */
  readonly hasChildren?: true;
}

/** A space's place in its tree, and its list. */
export interface ExportedList {
  readonly parent?: DID;
  readonly children: readonly DID[];
  /** Without the parent's entry, and without deleted groups. */
  readonly access: AccessList;
  /** When entries end. */
  readonly until: Readonly<Record<string, number>>;
  /** Those of them that an invite made, and after whose end some access goes on. */
  readonly continues: readonly string[];
  /** Who was revoked in an ancestor: of those on the list, and if asked, of all in the lists that the caller can read. */
  readonly revokedAbove: readonly DID[];
}
