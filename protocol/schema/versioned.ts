import type { StandardSchemaV1 } from "@standard-schema/spec";
import { messageOf, quote, ValidationError } from "../errors/errors.ts";
import { checkCount, checkFunction, checkOptions, checkSchema } from "../input/options.ts";
import { copyJson, isJsonObject, isPlainObject, type Json, type JsonObject } from "../json/json.ts";
import {
  MAX_SCHEMA_VERSION,
  outdated,
  schemaVersionOf,
  VERSION_FIELD,
  type Versioning,
} from "./schema_version.ts";

/**
 * Turns a document of the version before into one of its own version. It must be synchronous, and
 * give the same result for the same document.
 */
export type Migration = { step(old: Record<string, unknown>): object }["step"];

/** A schema's current version, and how earlier documents get there. */
export interface VersionedOptions<Input, Output> {
  /** The current version. Documents that were stored without one are at version 1. */
  readonly version: number;
  /** The schema of the current version. It describes an object. */
  readonly schema: StandardSchemaV1<Input, Output>;
  /** For each version from 2 up to the current one, the migration that leads to it. */
  readonly migrate: Readonly<Record<number, Migration>>;
  /** Top-level fields that no migration changes, so that the server can query old items by them. */
  readonly keeps?: readonly (keyof Output & string)[];
}

/** Gives a schema a version and migrations. The result goes wherever a schema does. */
export function versioned<Input, Output>(
  options: VersionedOptions<Input, Output>,
): StandardSchemaV1<Input, Output> {
  checkOptions(options ?? null, ["version", "schema", "migrate", "keeps"], "versioned");
  const { version, schema, migrate = {}, keeps = [] } = options;
  checkCount(version, "version", MAX_SCHEMA_VERSION);
  checkSchema(schema);
  checkMigrations(migrate, version);
  if (!Array.isArray(keeps) || keeps.some((field) => typeof field !== "string")) {
    throw new ValidationError(`keeps must be a list of fields: got ${quote(keeps)}`, {
      code: "option",
    });
  }
  const upgraded = new WeakMap<object, Json>();
  const versioning: Versioning = {
    version,
    current: schema,
    keeps: new Set(keeps),
    upgrade(stored) {
      const from = schemaVersionOf(stored);
      if (from > version) throw outdated(from, version);
      if (from === version) return stored;
      if (!isJsonObject(stored)) throw failed(from + 1, "the document is not an object");
      if (!upgraded.has(stored)) upgraded.set(stored, migrated(stored, { version, migrate }));
      return upgraded.get(stored)!;
    },
  };
  return { "~standard": schema["~standard"], "~versioning": versioning } as typeof schema;
}

function checkMigrations(migrate: Readonly<Record<number, Migration>>, version: number): void {
  const versions = Array.from({ length: version - 1 }, (_, i) => i + 2);
  if (!isPlainObject(migrate) || Object.keys(migrate).join() !== versions.join()) {
    const message = `At version ${version}, migrate must have a function for each of ` +
      `${quote(versions.join(", "))} and nothing else`;
    throw new ValidationError(message, { code: "option" });
  }
  for (const to of versions) checkFunction(migrate[to], `The migration to version ${to}`);
}

function migrated(
  stored: JsonObject,
  { version, migrate }: Pick<VersionedOptions<unknown, unknown>, "version" | "migrate">,
): Json {
  const { [VERSION_FIELD]: _, ...fields } = stored;
  let document: JsonObject = fields;
  for (let to = schemaVersionOf(stored) + 1; to <= version; to++) {
    try {
      const result = migrate[to](document);
      if (!isPlainObject(result)) throw new Error(`it gave ${quote(result)}, and not an object`);
      document = copyJson(result, [], document) as JsonObject;
    } catch (error) {
      throw failed(to, messageOf(error));
    }
  }
  return Object.freeze({ ...document, [VERSION_FIELD]: version });
}

function failed(to: number, cause: string): ValidationError {
  return new ValidationError(`The migration to version ${to} failed: ${cause}`, {
    code: "migration",
  });
}
