// Reading a stored document at the version that its schema describes.
import type { DocumentView } from "../json/draft.ts";
import type { Json } from "../json/json.ts";
import type { Schema } from "./parts.ts";
import { outdated, schemaVersionOf, versioningOf } from "./schema_version.ts";

/** Whether a stored document is at another version than its schema's. An absent one is not. */
export function isOtherVersion(schema: Schema, stored: Json | undefined): boolean {
  return stored !== undefined && schemaVersionOf(stored) !== (versioningOf(schema)?.version ?? 1);
}

/** Throws "outdated" if a stored document is at a later version than its schema's. */
export function refuseNewer(schema: Schema, stored: Json | undefined): void {
  const [version, known] = [schemaVersionOf(stored), versioningOf(schema)?.version ?? 1];
  if (version > known) throw outdated(version, known);
}

/**
 * A frozen stored document as its schema expects it: migrated, and without its version. Throws if it
 * is newer than the schema, or if a migration fails.
 */
export function currentValue(schema: Schema, stored: Json): Json {
  refuseNewer(schema, stored);
  return versioningOf(schema)?.fieldsOf(stored) ?? stored;
}

/**
 * As `currentValue`, for reading parts. A part of a current document costs only its own size, so
 * `peek([])` may still have the version.
 */
export function currentView(schema: Schema, stored: DocumentView): DocumentView {
  refuseNewer(schema, stored.peek([]));
  return versioningOf(schema)?.viewOf(stored) ?? stored;
}
