import type { DID } from "../protocol/did.ts";
import { type DocumentName, documentName, type Scope } from "../protocol/document_name.ts";
import { quote, ValidationError } from "../protocol/errors.ts";
import { copyJson, type Path, tooDeep } from "../protocol/json.ts";
import { MAX_NESTING } from "../protocol/limits.ts";
import { checkOptions } from "../protocol/options.ts";
import type { Operation } from "../protocol/patch.ts";
import type { Schema } from "./schema.ts";

/** Which instance of a document a cell is, and what it must hold. */
export interface CellOptions<T> {
  /** Checks what is read and written, and gives the cell its type. */
  readonly schema?: Schema<T>;
  /** Default `"space"`. A `"user"` document is each principal's own, a `"session"` one each client's. */
  readonly scope?: Scope;
}

/** The keys that lead into a `T`. */
export type KeyOf<T> = unknown extends T ? string | number
  : NonNullable<T> extends readonly unknown[] ? number
  : keyof NonNullable<T> & (string | number);

/** What lies at key `K` of a `T`. */
export type MemberOf<T, K> = K extends keyof NonNullable<T> ? NonNullable<T>[K] : unknown;

/** The items of a `T` that is an array. */
export type ItemOf<T> = unknown extends T ? unknown
  : T extends readonly (infer Item)[] ? Item
  : never;

/** Where a cell points. */
export interface Place {
  readonly space: DID;
  readonly id: string;
  readonly scope: Scope;
  readonly name: DocumentName;
  readonly path: Path;
  /** Of the whole document. */
  readonly schema: Schema | undefined;
}

const CELL_OPTIONS = ["schema", "scope"];
const ROOT: Path = Object.freeze([]);

export function placeOf(space: DID, id: string, options: CellOptions<unknown> = {}): Place {
  checkOptions(options, CELL_OPTIONS, "cell");
  const { schema, scope = "space" } = options;
  if (schema !== undefined && typeof schema?.["~standard"]?.validate !== "function") {
    const message = `A schema must be a Standard Schema, such as zod's: got ${quote(schema)}`;
    throw new ValidationError(message, { code: "schema" });
  }
  return { space, id, scope, name: documentName(id, scope), path: ROOT, schema };
}

export function placeAt(place: Place, [key, ...more]: readonly (string | number)[]): Place {
  if (more.length > 0) {
    throw new ValidationError("key takes one key: chain it, as in key(a).key(b)", { code: "key" });
  }
  if (typeof key !== "string" && !(Number.isSafeInteger(key) && key >= 0)) {
    const message = `A key must be a string or an array's index: got ${quote(key)}`;
    throw new ValidationError(message, { code: "key" });
  }
  if (place.path.length >= MAX_NESTING) throw tooDeep();
  return { ...place, path: Object.freeze([...place.path, key]) };
}

/** The writes that need no read. */
export type BlindWrite = "set" | "delete" | "push" | "increment";

/** The operation for a caller's write, with its own copy of their value. */
export function operationAt({ path }: Place, kind: BlindWrite, value: unknown): Operation {
  switch (kind) {
    case "set":
      return [kind, path, copyJson(value, path)];
    case "delete":
      return [kind, path];
    case "push":
      return [kind, path, [copyJson(value, [...path, "(pushed item)"])]];
    case "increment":
      if (Number.isFinite(value)) return [kind, path, value as number];
      throw new ValidationError(`An amount must be a finite number: got ${quote(value)}`, {
        code: "json",
        path,
      });
  }
}
