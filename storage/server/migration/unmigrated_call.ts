// The call that finds a collection's items which are stored at another schema version.
import * as z from "zod/mini";
import { actorOf, instanceKey } from "../../../protocol/document/instance_key.ts";
import type { UnmigratedPage } from "../../../protocol/migration/types.ts";
import { keyOfItem } from "../../../protocol/query/field.ts";
import { TOP } from "../../../protocol/query/sort_key.ts";
import { schemaVersionOf } from "../../../protocol/schema/schema_version.ts";
import { count, sliceRange } from "../../../protocol/wire/wire_schemas.ts";
import { countWithin } from "../cache/read_some.ts";
import type { Space } from "../cache/space.ts";
import type { CallRow } from "../calls/call_row.ts";
import { BY_ID, indexName, SLICE_BYTES, SLICE_ITEMS } from "../indexes/indexes.ts";
import type { Context } from "../rounds/context.ts";

/** The most steps in one call. A page that has found nothing by then is empty, and has a `next`. */
const MAX_STEPS = 16;

/** A page as its steps fill it. */
interface Scan {
  /** What the keys of the collection's items start with. */
  readonly key: string;
  readonly version: number;
  readonly limit: number;
  readonly items: UnmigratedPage["items"][number][];
  bytes: number;
  /** The last item that was looked at. */
  after: string | undefined;
}

/** It reads the index by id, which every collection has, so a migration leaves nothing behind. */
export const UNMIGRATED_CALL: CallRow<"unmigrated"> = {
  kind: "unmigrated",
  arguments: z.extend(sliceRange, { version: count }),
  needs: "WRITE",
  async handle({ collection, version, after, limit }, { principal, runStep }) {
    const key = instanceKey(collection, actorOf(principal, ""));
    const scan: Scan = { key, version, limit, after, items: [], bytes: 0 };
    for (let i = 0; i < MAX_STEPS && !isFull(scan); i++) {
      const hasMore = await runStep((space, context) => scanStep(context, space, scan));
      if (!hasMore) return { items: scan.items };
    }
    return { items: scan.items, next: scan.after };
  },
};

const isFull = ({ items, limit, bytes }: Scan): boolean =>
  items.length >= limit || bytes >= SLICE_BYTES;

/** Looks at the next few items, and returns whether there may be more. */
async function scanStep({ store, cache }: Context, space: Space, scan: Scan): Promise<boolean> {
  const from = scan.after === undefined ? "" : `${keyOfItem(BY_ID, scan.after, null)}!`;
  const [entries] = await store.scanIndex({
    index: indexName(space.did, scan.key, BY_ID),
    ranges: [[from, TOP]],
    limit: SLICE_ITEMS,
  });
  const heads = entries.map(({ item }) => cache.document(space, scan.key + item));
  await cache.loadHeads(heads);
  const documents = heads.slice(0, countWithin(heads, SLICE_BYTES));
  await cache.loadBodies(documents);
  for (const [i, { version, size, draft }] of documents.entries()) {
    if (isFull(scan)) return true;
    const id = scan.after = entries[i].item;
    if (schemaVersionOf(draft.peek([])) === scan.version) continue;
    scan.items.push([id, version!, draft.value!]);
    scan.bytes += size;
  }
  return documents.length < entries.length || entries.length === SLICE_ITEMS;
}
