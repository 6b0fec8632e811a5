import type { Json } from "../json/json.ts";

/** One of a space's documents, as an export has it. Only the exporter's own are among the `"user"` ones. */
export type ExportedDocument = {
  readonly id: string;
  readonly scope?: "user";
  readonly value: Json;
};

/** A part of a space's content. Each part is read at a moment of its own. */
export interface ExportPage {
  readonly documents: readonly ExportedDocument[];
  /** Their hashes. */
  readonly blobs: readonly string[];
  readonly next?: string;
}
