import type { Clock } from "../async/clock.ts";
import { equal } from "../json/diff.ts";
import { type DocumentName, documentName, idOf, type Scope } from "../document/document_name.ts";
import { overLimit, quote, ValidationError } from "../errors/errors.ts";
import { copyJson, isJsonObject, type Json, memberOf } from "../json/json.ts";
import { parse } from "../schema/parse.ts";
import { partsOf, type Schema } from "../schema/parts.ts";
import { versioningOf } from "../schema/schema_version.ts";
import { withGenerated } from "../schema/stored_defaults.ts";

// A collection consists of the documents whose names start with the collection's name.

/** The most characters in a collection's name, and in an item's id. */
export const MAX_NAME_LENGTH = 200;

const ITEM = /^((?:(?:key:)?did:\S+ )?(?:user)?:item:[^/]*\/)([^]*)$/;

function checkName(name: unknown, what: string): string {
  if (typeof name !== "string" || !name) {
    throw new ValidationError(`${what} must be a string that is not empty: got ${quote(name)}`, {
      code: "id",
    });
  }
  if (name.length > MAX_NAME_LENGTH) {
    throw overLimit(`${what} ${quote(name)}`, "nameLength", MAX_NAME_LENGTH);
  }
  return name;
}

/** What the names of a collection's documents start with. */
export function collectionName(name: string, scope: Scope = "space"): DocumentName {
  if (checkName(name, "A collection's name").includes("/")) {
    throw new ValidationError(`A collection's name can't have a "/": got ${quote(name)}`, {
      code: "id",
    });
  }
  if (scope !== "session") return documentName(`item:${name}/`, scope);
  throw new ValidationError('A collection\'s scope is "space" or "user"', { code: "scope" });
}

/**
 * The full name of a piece's collection `name`. Where the server runs the patterns, only the server
 * writes to such a collection.
 */
export function pieceCollection(piece: string, name: string): string {
  if (!checkName(name, "A collection's name").includes(":")) return `${piece}:${name}`;
  // A piece's id may contain ":", so a name with one could collide with another piece's collection.
  throw new ValidationError(
    `The name of a piece's collection can't have a ":": got ${quote(name)}`,
    {
      code: "id",
    },
  );
}

/** The id of the piece whose collection an item is in. */
export function pieceOfItem(id: string): string | undefined {
  return /^item:([^/]*):[^/]*\//.exec(id)?.[1];
}

export function isPieceItem(id: string): boolean {
  return pieceOfItem(id) !== undefined;
}

/** The id, among all documents, of a collection's item. */
export function itemDocumentId(collection: DocumentName, id: string): string {
  return idOf(collection) + checkName(id, "An item's id");
}

/**
 * The collection and the id in an item's document name or store key. `undefined` for other
 * documents.
 */
export function itemOf(name: string): { collection: string; id: string } | undefined {
  const match = name.includes(":item:") ? ITEM.exec(name) : null;
  return match ? { collection: match[1], id: match[2] } : undefined;
}

let last = 0;

/**
 * A new id. One client's ids sort in the order in which it made them, and different clients' ids by
 * their clocks.
 */
export function orderedId(clock: Clock): string {
  const now = Math.floor(clock.now()) * 1_000;
  last = last >= now && last < now + 60_000_000 ? last + 1 : now;
  return last.toString(36).padStart(11, "0") + clock.token(9);
}

/** A new item as it is stored. Its schema's defaults are filled in, for readers that have no schema. */
export function newItem(value: unknown, schema: Schema | undefined): Json {
  if (!schema) return copyJson(value, []);
  const item = withDefaults(copyJson(value, []), schema);
  return versioningOf(schema)?.withVersion(item) ?? item;
}

function withDefaults(value: Json, schema: Schema): Json {
  const stored = withGenerated(schema, value);
  const parsed = parse(schema, stored, []);
  if (!isJsonObject(stored) || !isJsonObject(parsed)) return stored;
  const addsOnlyDefaults = partsOf(schema, stored) !== undefined;
  const defaults = Object.entries(parsed).filter(([key, member]) =>
    member !== undefined && !Object.hasOwn(stored, key) &&
    (addsOnlyDefaults || isDefault(schema, stored, [key, member]))
  );
  if (defaults.length === 0) return stored;
  const filled = copyJson({ ...stored, ...Object.fromEntries(defaults) }, []);
  // An item that does not fit would fail every query that shows it.
  parse(schema, filled, []);
  return filled;
}

/** Tells a default, which gives way to what is stored, from a member that a transform derives. */
function isDefault(schema: Schema, stored: object, [key, member]: [string, Json]): boolean {
  const readsAsMember = (given: Json) => {
    try {
      return equal(
        memberOf(parse(schema, copyJson({ ...stored, [key]: given }, []), []), key),
        member,
      );
    } catch {
      return false;
    }
  };
  return readsAsMember(member) && !readsAsMember([member]);
}
