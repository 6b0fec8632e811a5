// Which version of an app's schema a document was stored under. Clients and the server go by this.
import { ValidationError } from "../errors/errors.ts";
import { type Json, memberOf } from "../json/json.ts";
import type { Schema } from "./parts.ts";

/** The top-level field in which a document has its schema version, from version 2 on. */
export const VERSION_FIELD = "$schemaVersion";

export const MAX_SCHEMA_VERSION = 10_000;

/** The schema version of a stored document. One that has none is at version 1. */
export function schemaVersionOf(stored: Json | undefined): number {
  const version = memberOf(stored, VERSION_FIELD);
  return Number.isSafeInteger(version) && version as number > 1 ? version as number : 1;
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
}

/** The versioning of a schema from `versioned`. Any other schema stands for version 1. */
export function versioningOf(schema: Schema | undefined): Versioning | undefined {
  return (schema as { "~versioning"?: Versioning } | undefined)?.["~versioning"];
}

/** The error for code that meets data of a later version than it knows. */
export function outdated(stored: number, known: number): ValidationError {
  const message = `This app is out of date: the data is at schema version ${stored}, ` +
    `and the app knows version ${known}`;
  return new ValidationError(message, { code: "outdated" });
}
