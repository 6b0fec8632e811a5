import type { Link } from "../../protocol/document/link.ts";
import type { ItemOf, KeyOf } from "../../protocol/json/path_types.ts";

/** A value that follows what it was derived from. */
export interface Computed<T> {
  /** The current value. A computation or handler that calls `get` comes to depend on the value. */
  get(): T;
}

/**
 * What a cell that holds a `T` reads as. Behind a link is its target, unless loading or denied.
 * @internal
 */
type Followed<T> = T extends Link<infer Target> ? Target | undefined : T;

/** What can be stored where a `T` belongs: a cell stands for a link to it. */
export type Storable<T> = T extends Link<infer Target> ? T | { readonly link: Link<Target> }
  : T extends object ? { readonly [Key in keyof T]: Storable<T[Key]> }
  : T;

/**
 * What lies at `Key` of a `T`. It may be absent if the `T` may be, or if any key will do.
 * @internal
 */
type At<T, Key> = Key extends keyof NonNullable<T> ?
    | NonNullable<T>[Key]
    | (undefined extends T ? undefined : never)
    | (number extends keyof NonNullable<T> ? undefined : never)
  : unknown;

/** A path in a stored document. Reads and writes follow the links along the path. */
export interface Cell<T> extends Computed<Followed<T>> {
  /** A link to this cell, to store or to send. */
  readonly link: Link<Exclude<T, undefined>>;
  /** The cell for a key or an index of this cell. */
  key<Key extends KeyOf<Followed<T>>>(key: Key): Cell<At<Followed<T>, Key>>;
  /** Replaces the value. A link or a cell replaces the link that is here, if there is one. */
  set(value: Storable<NonNullable<T>> | Storable<Exclude<Followed<T>, undefined>>): void;
  /** Removes the key or the item. If it is a link, its target stays. */
  delete(): void;
  /** Appends one item to an array. */
  push(item: Storable<ItemOf<Followed<T>>>): void;
  /** Adds to a number. The default amount is 1. */
  increment(amount?: number): void;
  /** Stores the difference that `change` makes. */
  update(change: (value: Followed<T>) => Storable<Followed<T>>): void;
}

/** What runs, as one transaction, for each event. Another handler can call it. */
export interface Handler<Event = void, Result = void> {
  /** Runs the handler as part of the calling handler. */
  (event: Event): Result;
  /** Absent at run time. The field only tells a handler's type from any other function's. */
  readonly $handler?: true;
}

/** Something that names a space: a cell, a link, or an object that was read through a cell. */
export type Target = object | undefined;
