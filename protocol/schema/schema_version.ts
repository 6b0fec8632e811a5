// Which version of an app's schema a document was stored under. Clients and the server go by this.
import { ValidationError } from "../errors/errors.ts";
import type { DocumentView } from "../json/draft.ts";
import { type Json, memberOf } from "../json/json.ts";
import type { Operation, Patch } from "../json/patch.ts";
import type { Schema } from "./parts.ts";

/** The top-level field in which a document has its schema version, from version 2 on. */
export const VERSION_FIELD = "$schemaVersion";

export const MAX_SCHEMA_VERSION = 10_000;

export function isSchemaVersion(value: Json | undefined): value is number {
  return Number.isInteger(value) && value as number >= 1 && value as number <= MAX_SCHEMA_VERSION;
}

/** The schema version of a stored document. It is 1 if the field is absent, or holds other data. */
export function schemaVersionOf(stored: Json | undefined): number {
  const version = memberOf(stored, VERSION_FIELD);
  return isSchemaVersion(version) ? version : 1;
}

/** Whether an operation is the one by which a partial patch states its version. */
export function statesVersion(
  operation: Operation,
): operation is Extract<Operation, { 0: "set" }> {
  const [kind, path, value] = operation;
  return kind === "set" && path.length === 1 && path[0] === VERSION_FIELD && isSchemaVersion(value);
}

/** What a schema from `versioned` knows beyond how to validate. */
export interface Versioning {
  readonly version: number;
  /** The schema of the current version. */
  readonly current: Schema;
  /** The top-level fields that no migration changes. */
  readonly keeps: ReadonlySet<string>;
  /**
   * A frozen stored document as it is to be stored at the current version. The same document gives
   * the same object. Throws a `ValidationError` if it is newer, or if a migration fails.
   */
  upgrade(stored: Json): Json;
  /** As `upgrade`, without the version: the value that the current schema checks. */
  fieldsOf(stored: Json): Json;
  /** As `fieldsOf`, for reading parts. */
  viewOf(stored: DocumentView): DocumentView;
  /** A whole value of the current version as it is to be stored. */
  withVersion(fields: Json): Json;
  /**
   * The patch to send for one that was made against `viewOf(stored)`. It states the version, unless
   * the commit `isStated` already, and it replaces an older document by its migrated form. `stored`
   * may be left out if the patch overwrites.
   */
  storedPatch(patch: Patch, stored: DocumentView | undefined, isStated?: boolean): Patch;
  /**
   * Whether a partial write holds only while the document is unchanged. That is so until the server
   * has `confirmed` it at this version: it may be older by then, or a pending migration may fail.
   */
  needsPrecondition(shown: DocumentView, confirmed: DocumentView): boolean;
}

/** The versioning of a schema from `versioned`. Any other schema stands for version 1. */
export function versioningOf(schema: Schema | undefined): Versioning | undefined {
  return (schema as { "~versioning"?: Versioning } | undefined)?.["~versioning"];
}

/** The schema that checks values: the current one of a versioned schema, and any other itself. */
export function currentSchema(schema: Schema): Schema {
  return versioningOf(schema)?.current ?? schema;
}

/** The error for code that meets data of a later version than it knows. */
export function outdated(stored: number, known: number): ValidationError {
  const message = `This app is out of date: the data is at schema version ${stored}, ` +
    `and the app knows version ${known}`;
  return new ValidationError(message, { code: "outdated" });
}
