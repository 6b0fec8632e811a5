// A query across spaces is merged from each space's own page, so denial, purge and the order of writes
// stay per space. A view, its listing, tells the client which spaces to ask.
import { type DocumentName, viewName } from "../document/document_name.ts";
import type { DID } from "../identity/did.ts";
import type { Plan } from "../query/plan.ts";

/** What the view of a listing holds. It names only spaces that its watcher can read, and has no content. */
export type Listing = {
  /**
   * The spaces to ask, each with how many of the page's items it has. A listing for a count has every
   * space here.
   */
  readonly counts: Readonly<Record<DID, number>>;
  /** Whether more items follow the page. */
  readonly more: boolean;
  /** Every space of the subtree, unless that is a whole tree, whose spaces can be told by their DIDs. */
  readonly within?: Readonly<Record<DID, 1>>;
  /** Set while the server has yet to bring it up to date. */
  readonly filling?: true;
  /** Set on a listing that a client has made of the spaces on its device. */
  readonly incomplete?: true;
};

/** One collection in each space of a subtree. */
export interface Subtree {
  readonly under: DID;
  readonly collection: DocumentName;
}

/**
 * The name of the listing for a query. Given the name of a count instead, it is of a listing that has every
 * space, and that lasts no longer than that count is in use.
 */
export function listingName({ under, collection }: Subtree, of: Plan | DocumentName): DocumentName {
  return viewName("under", under, ...typeof of === "string" ? [of] : [collection, of.query]);
}

export function isListingName(name: DocumentName): boolean {
  return name.startsWith('view:["under",');
}

/** Whether a space will answer. One that a device names only for its pending writes can't while offline. */
export function isAwaited({ counts, incomplete }: Listing, space: DID): boolean {
  return !incomplete || counts[space] > 0;
}
