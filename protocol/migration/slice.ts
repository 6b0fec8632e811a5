// The migration of a slice of documents. The host uses it for plain data, and the runner for pieces.
import type { Clock } from "../async/clock.ts";
import { messageOf, PosternError } from "../errors/errors.ts";
import type { Json } from "../json/json.ts";
import type { Patch } from "../json/patch.ts";
import { schemaVersionOf, type Versioning } from "../schema/schema_version.ts";
import { withGenerated } from "../schema/stored_defaults.ts";
import type { SliceResult } from "./types.ts";

/** A slice ends early once it has written so many characters of JSON, or run for so many milliseconds. */
const SLICE_SIZE = 2 ** 19;
const SLICE_TIME = 50;

const MAX_MESSAGE_LENGTH = 300;

/** A stored document. Its value is `undefined` if it has been deleted since it was listed. */
export interface SliceDocument {
  readonly id: string;
  readonly value: Json | undefined;
  readonly versioning: Versioning;
}

interface SliceOptions<Document> {
  /** What follows the last of the documents. */
  readonly next?: string;
  readonly clock: Pick<Clock, "now">;
  /** Adds a patch to the commit, on condition that the document is unchanged. Absent in a dry run. */
  readonly write: ((document: Document, patch: Patch) => void) | undefined;
}

/** Migrates documents in order, and at least the first. One that can't be migrated is left as it is. */
export function migrateSlice<Document extends SliceDocument>(
  documents: readonly Document[],
  { next, clock, write }: SliceOptions<Document>,
): SliceResult {
  const left: SliceResult["left"][number][] = [];
  const deadline = clock.now() + SLICE_TIME;
  let [migrated, size] = [0, 0];
  for (const [i, document] of documents.entries()) {
    if (i > 0 && (size > SLICE_SIZE || clock.now() > deadline)) {
      return { migrated, left, next: documents[i - 1].id };
    }
    let value: Json | undefined;
    try {
      value = migratedValue(document);
    } catch (error) {
      left.push([document.id, ...causeOf(error)]);
    }
    if (value === undefined) continue;
    write?.(document, [["set", [], value]]);
    size += JSON.stringify(value).length;
    migrated++;
  }
  return { migrated, left, ...next !== undefined && { next } };
}

/** The code and the message by which an error is reported. */
export function causeOf(error: unknown): [code: string, message: string] {
  const code = error instanceof PosternError ? error.code ?? error.name : "migration";
  return [code, messageOf(error).slice(0, MAX_MESSAGE_LENGTH).toWellFormed()];
}

/** What to store, or `undefined` if there is nothing to do. Throws unless the result fits the schema. */
function migratedValue({ value, versioning }: SliceDocument): Json | undefined {
  if (value === undefined || schemaVersionOf(value) === versioning.version) return undefined;
  return versioning.withVersion(withGenerated(versioning.current, versioning.fieldsOf(value)));
}
