import type { Scope } from "../../protocol/document/document_name.ts";
import { quote, ValidationError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { PieceMigration, SliceResult } from "../../protocol/migration/types.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { CollectionRequest } from "../../protocol/pieces/collection_request.ts";
import type { PatternType } from "../../protocol/pieces/pieces.ts";
import type { DocumentSchema } from "../cells/document_schema.ts";
import type { DocumentCell } from "../cells/cell.ts";
import type { Outputs, PieceOrigin } from "../cells/frame.ts";

/** What a runtime needs of a pattern. */
export interface Definition {
  readonly name: string;
  readonly schemas: Readonly<Partial<Record<Scope, DocumentSchema>>> & {
    readonly space: DocumentSchema;
  };
  /** Turns what a client gives for a new piece into its first state. */
  readonly start?: DocumentSchema;
  body(cells: Readonly<Partial<Record<Scope, DocumentCell>>>): Outputs;
  /** Takes one step of a piece's migration. It is here so that a worker with no patterns leaves it out. */
  migrate(piece: OpenPiece, step: PieceMigration): SliceResult | undefined;
}

/** A piece whose body has run. */
export interface OpenPiece extends Readonly<PieceOrigin> {
  readonly space: DID;
  readonly definition: Definition;
  readonly outputs: Outputs;
}

/** The definition of each pattern that `pattern()` has made. */
export const definitions: WeakMap<object, Definition> = new WeakMap();

/** The functions that `handler()` has made. */
export const handlerFunctions: WeakSet<object> = new WeakSet();

/** How a collection answers a host: `read` in a computation, and `write` in a handler. */
export interface CollectionAnswers {
  read(request: CollectionRequest): Json | undefined;
  write(request: CollectionRequest, value: unknown): Json | undefined;
}

/** The collections that `collection()` has made. */
export const collections: WeakMap<object, CollectionAnswers> = new WeakMap();

/** The definitions of a list of patterns, by name. */
export function checkPatterns(patterns: readonly PatternType[]): Map<string, Definition> {
  const byName = new Map<string, Definition>();
  for (const pattern of Array.isArray(patterns) ? patterns : [patterns]) {
    const definition = definitions.get(pattern);
    if (!definition) {
      const message = `patterns must be an array of what pattern() returns: got ${quote(pattern)}`;
      throw new ValidationError(message, { code: "pattern" });
    }
    if ((byName.get(definition.name) ?? definition) !== definition) {
      const message = `Two patterns are called ${quote(definition.name)}: rename one`;
      throw new ValidationError(message, { code: "pattern" });
    }
    byName.set(definition.name, definition);
  }
  return byName;
}
