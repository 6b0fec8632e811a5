// How pieces are stored, and the types by which a host knows a pattern without loading it.
import type { DID } from "../identity/did.ts";
import { documentName } from "../document/document_name.ts";
import { quote, ValidationError } from "../errors/errors.ts";
import type { Json } from "../json/json.ts";
import type { Link } from "../document/link.ts";
import type { PieceMigration } from "../migration/types.ts";
import { isPieceItem } from "../query/items.ts";

/** The document that maps the id of each piece in a space to its pattern's name. */
export const PIECE_INDEX: string = documentName("pieces");

/** What the id of an `inSpace` record starts with. */
export const ALLOCATION_PREFIX = "space:";

/** The id of the piece that stands for its space. A piece's state is the document with its id. */
export const ROOT_PIECE = "root";

export function noSuchPiece(space: DID, id: string): ValidationError {
  return new ValidationError(`Space ${space} has no piece ${quote(id)}`, { code: "piece", space });
}

/** Stands for a cell wherever a value may hold one. It is stored, and sent to the host, as a link. */
interface Linkable<T = unknown> {
  /** A link to the cell. */
  readonly link: Link<T>;
  /** The cell's value. */
  get(): unknown;
}

/** What a host needs to know of a pattern: `typeof Room` is one. */
export interface PatternType<Name extends string = string, Initial = unknown, Outputs = unknown> {
  /** The name under which its pieces are stored. */
  readonly name: Name;
  /** Absent at run time. The field only carries the types of the first state and of the outputs. */
  readonly $types?: { readonly initial: Initial; readonly outputs: Outputs };
}

/**
 * The first state that a piece of `P` can be given.
 * @internal
 */
export type InitialOf<P extends PatternType> = NonNullable<P["$types"]>["initial"];

/**
 * What the body of `P` returns.
 * @internal
 */
export type OutputsOf<P extends PatternType> = NonNullable<P["$types"]>["outputs"];

/**
 * What a host needs to know of a pattern's collection.
 * @internal
 */
export interface CollectionType<Item = unknown, Input = unknown> {
  /** Stores a new item. */
  add(value: never): string;
  /** Absent at run time. The field only carries the types of an item, as read and as added. */
  readonly $types?: { readonly item: Item; readonly input: Input };
}

/** A value as it leaves the worker: a cell is a link, and `undefined` in an array is `null`. */
export type Exported<T> = T extends Linkable<infer Target> ? Link<Target>
  : T extends { get(): infer Value } ? Exported<Value>
  : T extends Link | string | number | boolean | null | undefined | void ? T
  : T extends readonly (infer Item)[]
    ? readonly (Exported<Exclude<Item, undefined>> | (undefined extends Item ? null : never))[]
  : { readonly [Key in keyof T as T[Key] extends () => void ? never : Key]: Exported<T[Key]> };

/** What can be asked of a piece: to run a handler, to be made, to make the spaces that its values name, or to migrate. */
export type PieceAction =
  & (
    | { readonly handler: string; readonly event?: Json }
    | { readonly pattern: string; readonly state?: Json }
    | { readonly allocate: true }
    | { readonly migrate: PieceMigration }
  )
  & {
    /** The caller's key. `request` is the digest of what was asked, by default of the piece's id and this action. */
    readonly idempotency?: { readonly key: string; readonly request?: string };
  };

/** What an action is called in logs and messages. */
export function nameOfAction(action: PieceAction): string {
  return "handler" in action ? action.handler : "migrate" in action ? "migrate" : "create";
}

/** What the ids of the serving runtime's own records start with. */
export const SERVED_PREFIX = "served:";

/** The document that says of a space from `inSpace` that its root has an id, but no first state yet. */
export const ROOT_RESERVED: string = documentName(`${SERVED_PREFIX}reserved`);

/** Whether an id is one that Postern keeps for itself, and that no piece can have. */
export function isReservedId(id: string): boolean {
  return documentName(id) === PIECE_INDEX || id.startsWith(ALLOCATION_PREFIX) ||
    id.startsWith(SERVED_PREFIX) || isPieceItem(id);
}

export function idTaken(space: DID, id: string): ValidationError {
  return new ValidationError(`The id ${quote(id)} is taken in space ${space}`, { code: "piece" });
}
