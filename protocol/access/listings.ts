// The lists that a service DID reads in pages: the roots, and the principals who are disabled.
import { quote, ValidationError } from "../errors/errors.ts";
import { type DID, hasDIDSyntax } from "../identity/did.ts";
import { checkCount } from "../input/options.ts";

/** Which page of a listing to read. */
export interface ListingOptions {
  /** Default 100, and at most 1,000. */
  readonly limit?: number;
  /** The `next` of the page before. */
  readonly after?: string;
}

/** A part of a listing, in the order of its DIDs or hashes. */
export interface ListingPage<Item> {
  /** The items of this page. */
  readonly items: readonly Item[];
  /** The cursor of the next page, if there is one. */
  readonly next?: string;
}

/** A space that has no parent. Every home is one. */
export interface RootSpace {
  /** The space's DID. */
  readonly space: DID;
  /** It was deleted, and can be recovered. */
  readonly deleted?: true;
}

export interface ListingRange {
  readonly limit: number;
  readonly after?: DID;
}

export const MAX_LISTING_PAGE = 1_000;

export function listingRange({ limit = 100, after }: ListingOptions = {}): ListingRange {
  if (after === undefined || hasDIDSyntax(after)) {
    return { limit: checkCount(limit, "limit", MAX_LISTING_PAGE), after };
  }
  throw new ValidationError(`after must be the next of an earlier page: got ${quote(after)}`, {
    code: "option",
  });
}
