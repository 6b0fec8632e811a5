// A document's row holds a value, and a tail of the patches that came after it.
import type { Content } from "../content.ts";
import type { Address, Head } from "../store.ts";
import { each, type Reader } from "./reader.ts";

export const DOCUMENT = "documents d WHERE d.space = r.space AND d.digest = digest_of(r.key)";

export type DocumentRow = Head & Content;

export const inJson = ({ space, key }: Address): Address => ({ space, key: JSON.stringify(key) });

/** The keys are in JSON. */
export function readDocuments(
  reader: Reader,
  asked: readonly Address[],
): Promise<(DocumentRow | undefined)[]> {
  return reader.rowsFor(each("version, size, value, tail", DOCUMENT), asked);
}
