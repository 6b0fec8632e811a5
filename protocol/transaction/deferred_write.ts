// A write through a schema waits for its document, and the schema ends with its client. Often the check
// needs only the outline of the document, so the client can make it beforehand for the usual outlines.
import type { DocumentName } from "../document/document_name.ts";
import { isJsonObject, type Json, memberOf, type Path } from "../json/json.ts";
import type { Patch } from "../json/patch.ts";
import { schemaVersionOf } from "../schema/schema_version.ts";

/** A write that is checked already, for each outline for which it has a patch. */
export interface DeferredWrite {
  readonly name: DocumentName;
  /** Only keys of objects. */
  readonly path: Path;
  /** The schema version that the document must have. */
  readonly version: number;
  /** What the value at `path` must be for `present`, if the write builds on it. */
  readonly buildsOn?: "array" | "number" | "integer";
  /** For no document at all. */
  readonly noDocument?: Patch;
  /** For a document that has the objects above `path`, and no value there. */
  readonly absent?: Patch;
  /** For one that has a value there. */
  readonly present?: Patch;
}

const IS = {
  array: Array.isArray,
  number: (value: Json) => typeof value === "number",
  // So that the sum is a safe integer too.
  integer: (value: Json) => Number.isInteger(value) && Math.abs(value as number) < 2 ** 52,
};

/** The patch that was checked for a document like this one, if there is one. */
export function patchFor(write: DeferredWrite, document: Json | undefined): Patch | undefined {
  if (document === undefined) return write.noDocument;
  if (schemaVersionOf(document) !== write.version) return undefined;
  let value: Json | undefined = document;
  for (const key of write.path) {
    if (!isJsonObject(value)) return undefined;
    value = memberOf(value, key);
  }
  if (value === undefined) return write.absent;
  return !write.buildsOn || IS[write.buildsOn](value) ? write.present : undefined;
}
