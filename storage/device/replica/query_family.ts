// Queries that differ only in their limits are a family. Each is kept as it was when it was last open, so
// the latest of them knows best what the start of the result is.
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import { readQueryName } from "../../../protocol/query/query_name.ts";
import type { QueryWindow } from "../../../protocol/query/types.ts";
import type { KeptDocuments, Label } from "./kept_documents.ts";

/**
 * A search has the version at which the server found each item. That verdict stands, since the device's
 * runtime may split words in another way.
 */
export type KeptWindow = Omit<QueryWindow, "items"> & {
  readonly items: Readonly<Record<string, 1 | string>>;
};

/** One kept query of a family. */
export interface FamilyMember {
  readonly label: Label;
  readonly limit: number;
  /** Reads its window. Only the query that was asked for gives one that the server was still filling. */
  read(): KeptWindow | undefined;
}

/** Positive if `a` was kept later than `b`. */
export const compareAges = (a: Label, b: Label): number =>
  a.time - b.time || a.revision - b.revision;

/** The kept queries of the family of `name`, the latest first, and of two that tie the longer. */
export function familyOf(documents: KeptDocuments, name: DocumentName): FamilyMember[] {
  const asked = readQueryName(name);
  const candidates = documents.names(name.slice(0, name.indexOf('"limit":')));
  return [...candidates].flatMap((candidate) => {
    const { family, limit } = readQueryName(candidate);
    const label = family === asked.family && documents.label(candidate);
    let window: KeptWindow | undefined;
    const read = () => {
      window ??= documents.get(candidate)!.value as KeptWindow;
      return window.filling && candidate !== name ? undefined : window;
    };
    return label ? [{ label, limit, read }] : [];
  }).sort((a, b) => compareAges(b.label, a.label) || b.limit - a.limit);
}
