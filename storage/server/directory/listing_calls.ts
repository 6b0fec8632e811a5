// The rows of the calls that list the roots and the disabled principals, for a service DID.
import * as z from "zod/mini";
import {
  type ListingPage,
  type ListingRange,
  listingRange,
  MAX_LISTING_PAGE,
  type RootSpace,
} from "../../../protocol/access/listings.ts";
import { accessListName } from "../../../protocol/document/document_name.ts";
import { type DID, hasDIDSyntax } from "../../../protocol/identity/did.ts";
import { isChildDID, PAST_CHILDREN } from "../../../protocol/identity/space_did.ts";
import { count } from "../../../protocol/wire/wire_schemas.ts";
import { jsonSize } from "../cache/json_size.ts";
import type { CallRow, HttpRoute } from "../calls/call_row.ts";
import type { DIDRange, Store } from "../store/store.ts";

const range = z.object({
  limit: count.check(z.minimum(1), z.maximum(MAX_LISTING_PAGE)),
  after: z.optional(z.custom<DID>(hasDIDSyntax)),
});

function routeAt(path: string): HttpRoute<ListingRange> {
  return {
    methods: ["GET"],
    path,
    parameters: ["limit", "after"],
    arguments: ({ query: { limit, after } }) =>
      listingRange({ limit: limit === undefined ? undefined : Number(limit), after }),
  };
}

async function readPage(
  { limit, after }: ListingRange,
  list: (range: DIDRange) => Promise<DID[]>,
): Promise<ListingPage<DID>> {
  const found = await list({ after: after ?? "", limit: limit + 1 });
  return { items: found.slice(0, limit), ...found.length > limit && { next: found[limit - 1] } };
}

/** The DIDs of all children sort together, so one more read passes them, however many they are. */
async function listRoots(store: Store, range: DIDRange): Promise<DID[]> {
  const found = await store.listSpaces(range);
  const firstChild = found.findIndex(isChildDID);
  if (firstChild < 0) return found;
  const rest = await store.listSpaces({ after: PAST_CHILDREN, limit: range.limit - firstChild });
  return [...found.slice(0, firstChild), ...rest];
}

/** A deleted root keeps an empty list, which its size tells without a read of any list. */
async function describeRoots(store: Store, spaces: readonly DID[]): Promise<RootSpace[]> {
  if (spaces.length === 0) return [];
  const lists = await store.readHeads(
    spaces.map((space) => ({ space, key: accessListName(space) })),
  );
  return spaces.map((space, i) =>
    lists[i]?.size === jsonSize({}) ? { space, deleted: true } : { space }
  );
}

const roots: CallRow<"roots"> = {
  kind: "roots",
  arguments: range,
  needs: "service",
  async handle(args, { runStep }) {
    const page = await readPage(args, (range) => runStep(({ store }) => listRoots(store, range)));
    return { ...page, items: await runStep(({ store }) => describeRoots(store, page.items)) };
  },
  http: routeAt("/api/roots"),
};

const disabled: CallRow<"disabled"> = {
  kind: "disabled",
  arguments: range,
  needs: "service",
  handle: (args, { runStep }) =>
    readPage(args, (range) => runStep(({ store }) => store.listDisabled(range))),
  http: routeAt("/api/disabled"),
};

export const LISTING_CALLS: readonly CallRow[] = [roots, disabled];
