// A document's row holds a value, and a tail of the patches that came after it.
import { textAfter } from "../sqlite/journal.ts";
import type { Address, Head } from "../store.ts";
import type { Database } from "./database.ts";
import { each, type Reader } from "./reader.ts";

export const DOCUMENT = "documents d WHERE d.space = r.space AND d.digest = digest_of(r.key)";

export interface DocumentRow extends Head {
  readonly value: string | null;
  readonly tail: string;
}

export function textOf({ value, tail }: DocumentRow): string {
  return tail
    ? textAfter({ patches: JSON.parse(`[${tail.slice(1)}]`) }, () => value ?? undefined)
    : value!;
}

export const inJson = ({ space, key }: Address): Address => ({ space, key: JSON.stringify(key) });

/** The keys are in JSON. */
export function readDocuments(
  reader: Reader,
  asked: readonly Address[],
): Promise<(DocumentRow | undefined)[]> {
  return reader.rowsFor(each("version, size, value, tail", DOCUMENT), asked);
}

/** Writes each tail into its value. That changes no content, and only at the version that it read, so it needs no fence. */
export async function foldTails(
  documents: readonly Address[],
  { db, reader }: { db: Database; reader: Reader },
): Promise<void> {
  const rows = (await readDocuments(reader, documents)).flatMap((row, i) =>
    row ? { ...documents[i], version: row.version, text: textOf(row) } : []
  );
  await db.query(
    `UPDATE documents d SET value = r.text, tail = '' FROM json_to_recordset($1) AS r(space text, key text, version text, text text)
      WHERE d.space = r.space AND d.digest = digest_of(r.key) AND d.version = r.version`,
    [JSON.stringify(rows)],
  );
}
