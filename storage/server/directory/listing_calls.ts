// The rows of the calls that list the spaces and the disabled principals, for a service DID.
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
import { listStateOf } from "../cache/list_state.ts";
import type { CallRow, HttpRoute } from "../calls/call_row.ts";
import { PAGING } from "../calls/route_description.ts";
import type { RunStep } from "../rounds/steps.ts";
import type { DIDRange, Store } from "../store/store.ts";

const range = z.object({
  limit: count.check(z.minimum(1), z.maximum(MAX_LISTING_PAGE)),
  after: z.optional(z.custom<DID>(hasDIDSyntax)),
});

const LISTING: Pick<HttpRoute<ListingRange>, "method" | "query" | "arguments"> = {
  method: "GET",
  query: PAGING,
  arguments: ({ query: { limit, after } }) =>
    listingRange({ limit: limit === undefined ? undefined : Number(limit), after }),
};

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

/** A deleted space keeps a list with at most a mark for its parent, so only such small lists are read. */
async function describeSpaces(store: Store, spaces: readonly DID[]): Promise<RootSpace[]> {
  if (spaces.length === 0) return [];
  const lists = spaces.map((space) => ({ space, key: accessListName(space) }));
  const heads = await store.readHeads(lists);
  const small = lists.filter(({ space }, i) =>
    heads[i] && heads[i].size <= jsonSize(isChildDID(space) ? { [`parent:${space}`]: "NONE" } : {})
  );
  const texts = small.length > 0 ? await store.readTexts(small) : [];
  const deleted = new Set(
    small.filter((_, i) => listStateOf(JSON.parse(texts[i])) === "deleted").map(({ space }) =>
      space
    ),
  );
  return spaces.map((space) => deleted.has(space) ? { space, deleted: true } : { space });
}

function spacesRow<Kind extends "roots" | "allSpaces">(
  kind: Kind,
  list: (store: Store, range: DIDRange) => Promise<DID[]>,
) {
  return {
    kind,
    arguments: range,
    needs: "service" as const,
    async handle(args: ListingRange, { runStep }: { runStep: RunStep }) {
      const page = await readPage(args, (range) => runStep(({ store }) => list(store, range)));
      return { ...page, items: await runStep(({ store }) => describeSpaces(store, page.items)) };
    },
  };
}

const roots: CallRow<"roots"> = {
  ...spacesRow("roots", listRoots),
  http: [{
    ...LISTING,
    name: "listRoots",
    path: "/api/roots",
    summary: "List the spaces that have no parent. Needs a service DID",
    schemas: ({ did, ok, page }) => ({
      responses: ok(
        "A page of them",
        page(z.object({ space: did, deleted: z.optional(z.literal(true)) })),
      ),
    }),
  }],
};

const all: CallRow<"allSpaces"> = spacesRow("allSpaces", (store, range) => store.listSpaces(range));

const disabled: CallRow<"disabled"> = {
  kind: "disabled",
  arguments: range,
  needs: "service",
  handle: (args, { runStep }) =>
    readPage(args, (range) => runStep(({ store }) => store.listDisabled(range))),
  http: [{
    ...LISTING,
    name: "listDisabled",
    path: "/api/disabled",
    summary: "List the disabled principals. Needs a service DID",
    schemas: ({ did, ok, page }) => ({ responses: ok("A page of them", page(did)) }),
  }],
};

export const LISTING_CALLS: readonly CallRow[] = [roots, all, disabled];
