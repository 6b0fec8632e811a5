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
}
