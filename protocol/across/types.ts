import type { DID } from "../identity/did.ts";
import type { InvalidItem, Item, Page } from "../query/types.ts";

/** An item of a query across spaces. */
export interface SpaceItem<T> extends Item<T> {
  /** The space that it lives in. Its id is unique only there. */
  readonly space: DID;
}

/** What a query across spaces yields. */
export interface SubtreePage<T> extends Page<T> {
  /** In the query's order. Items that tie, with the same id too, are in the order of their spaces. */
  readonly items: readonly SpaceItem<T>[];
  /** The items that are left out of `items` because they do not fit the schema, if there are any. */
  readonly invalid?: readonly (InvalidItem & { readonly space: DID })[];
}
