import { messageOf, quote, ValidationError } from "../errors/errors.ts";
import { equal } from "../json/diff.ts";
import { type DocumentView, Draft, patched } from "../json/draft.ts";
import {
  copyJson,
  isJsonObject,
  isPlainObject,
  type Json,
  type JsonObject,
  memberOf,
} from "../json/json.ts";
import { type Operation, overwrites, type Patch } from "../json/patch.ts";
import type { Schema } from "./parts.ts";
import {
  isSchemaVersion,
  outdated,
  schemaVersionOf,
  VERSION_FIELD,
  type Versioning,
} from "./schema_version.ts";
import { withGenerated } from "./stored_defaults.ts";

interface Definition extends Pick<Versioning, "version" | "current" | "keeps"> {
  readonly migrate: Readonly<Record<number, CallableFunction>>;
}

/** Converts between stored documents, of any version, and the values that the current schema describes. */
export class Migrations implements Versioning {
  readonly version: number;
  readonly current: Schema;
  readonly keeps: ReadonlySet<string>;
  readonly #migrate: Definition["migrate"];
  readonly #statement: Operation;
  readonly #fields = new WeakMap<object, Json>();
  readonly #upgraded = new WeakMap<object, Json>();

  constructor({ version, current, keeps, migrate }: Definition) {
    this.version = version;
    this.current = current;
    this.keeps = keeps;
    this.#migrate = migrate;
    this.#statement = ["set", Object.freeze([VERSION_FIELD]), version];
  }

  readonly upgrade = (stored: Json): Json => {
    if (schemaVersionOf(stored) === this.version) return stored;
    let upgraded = this.#upgraded.get(stored as object);
    if (!upgraded) {
      upgraded = this.withVersion(this.fieldsOf(stored));
      this.#upgraded.set(stored as object, upgraded);
    }
    return upgraded;
  };

  fieldsOf(stored: Json): Json {
    const from = schemaVersionOf(stored);
    if (from > this.version) throw outdated(from, this.version);
    if (this.version === 1) return stored;
    if (!isJsonObject(stored)) throw failed(from + 1, "the document is not an object");
    let fields = this.#fields.get(stored);
    if (!fields) {
      // Other data under the version's name is the first migration's to keep.
      const document = isSchemaVersion(stored[VERSION_FIELD]) ? withoutVersion(stored) : stored;
      this.#fields.set(stored, fields = this.#migrated(document, from));
    }
    return fields;
  }

  viewOf(stored: DocumentView): DocumentView {
    const root = stored.peek([]);
    if (root === undefined) return stored;
    if (schemaVersionOf(root) !== this.version) return new Draft(this.fieldsOf(stored.at([])!));
    return {
      at: (path) =>
        path.length === 0
          ? this.fieldsOf(stored.at(path)!)
          : path[0] === VERSION_FIELD
          ? undefined
          : stored.at(path),
      peek: (path) => path[0] === VERSION_FIELD ? undefined : stored.peek(path),
    };
  }

  withVersion(fields: Json): Json {
    if (!isJsonObject(fields)) {
      const message = `A document with a versioned schema must be an object: got ${quote(fields)}`;
      throw new ValidationError(message, { code: "schema", path: [] });
    }
    if (Object.hasOwn(fields, VERSION_FIELD)) throw reserved();
    if (this.version === 1) return fields;
    return Object.freeze({ ...fields, [VERSION_FIELD]: this.version });
  }

  storedPatch(patch: Patch, stored: DocumentView | undefined, isStated = false): Patch {
    if (patch.length === 0) return patch;
    for (const [, path] of patch) if (path[0] === VERSION_FIELD) throw reserved();
    if (overwrites(patch)) {
      const value = patched(undefined, patch);
      return value === undefined ? patch : [["set", [], this.withVersion(value)]];
    }
    const root = stored!.peek([]);
    if (root === undefined || schemaVersionOf(root) === this.version) {
      const states = this.version > 1 && !(isStated && root !== undefined);
      return states ? [this.#statement, ...patch] : patch;
    }
    // The old form is about to be lost, so all of the new one must fit, and not only what is written.
    const edited = withGenerated(this.current, patched(this.fieldsOf(stored!.at([])!), patch)!);
    return [["set", [], this.withVersion(edited)]];
  }

  needsPrecondition(shown: DocumentView, confirmed: DocumentView): boolean {
    return schemaVersionOf(shown.peek([])) !== this.version ||
      schemaVersionOf(confirmed.peek([])) !== this.version;
  }

  #migrated(document: JsonObject, from: number): JsonObject {
    for (let to = from + 1; to <= this.version; to++) {
      try {
        const result: unknown = this.#migrate[to](document);
        if (result instanceof Promise) result.catch(() => {});
        if (!isPlainObject(result)) throw new Error(`it gave ${quote(result)}, and not an object`);
        const next = withoutVersion(copyJson(result, [], document) as JsonObject);
        // The server queries older items by these fields as they are stored.
        for (const field of this.keeps) {
          if (equal(memberOf(document, field), memberOf(next, field))) continue;
          throw new Error(`it changes ${quote(field)}, which is in keeps`);
        }
        document = next;
      } catch (error) {
        throw failed(to, messageOf(error));
      }
    }
    return document;
  }
}

function withoutVersion(document: JsonObject): JsonObject {
  if (!Object.hasOwn(document, VERSION_FIELD)) return document;
  const { [VERSION_FIELD]: _, ...fields } = document;
  return Object.freeze(fields);
}

function reserved(): ValidationError {
  const message = `${VERSION_FIELD} can't be written through a versioned schema, which sets it`;
  return new ValidationError(message, { code: "schema", path: [VERSION_FIELD] });
}

function failed(to: number, cause: string): ValidationError {
  return new ValidationError(`The migration to version ${to} failed: ${cause}`, {
    code: "migration",
  });
}
