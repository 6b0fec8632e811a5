// The rows of the calls by which an OWNER lists and collects a space's blobs.
import * as z from "zod/mini";
import { MAX_LISTING_PAGE } from "../../../protocol/access/listings.ts";
import type { ListedBlob } from "../../../protocol/blobs/listing.ts";
import { checkOptions } from "../../../protocol/input/options.ts";
import type { CallArguments } from "../../../protocol/wire/server_calls.ts";
import { count } from "../../../protocol/wire/wire_schemas.ts";
import type { Space } from "../cache/space.ts";
import type { CallRow } from "../calls/call_row.ts";
import { described, PAGING } from "../calls/route_description.ts";
import type { Context } from "../rounds/context.ts";
import { loadRecords } from "./blob_record.ts";
import type { Collector } from "./collector.ts";

/** The blobs that one step describes. Each is a read of its own. */
const STEP = 25;

const after = z.optional(z.string().check(z.regex(/^[\da-f]{64}$/)));

async function describe(
  context: Context,
  space: Space,
  range: { after?: string; limit: number },
): Promise<ListedBlob[]> {
  const { store } = context;
  const hashes = await store.listKeys({ space: space.did, of: "blobs", ...range });
  const records = await loadRecords(context, space, hashes);
  const listed: ListedBlob[] = [];
  for (const [i, hash] of hashes.entries()) {
    const { size } = (await store.readBlob({ space: space.did, key: hash }))!;
    const { firstUploader: uploader, lastUploadedAt: uploadedAt, pieces } = records[i];
    listed.push({ hash, size, uploader, uploadedAt, held: !!pieces });
  }
  return listed;
}

const list: CallRow<"blobs"> = {
  kind: "blobs",
  arguments: z.object({
    limit: z.optional(count.check(z.minimum(1), z.maximum(MAX_LISTING_PAGE))),
    after,
  }),
  needs: "OWNER",
  async handle({ limit = 100, after }, { runStep }) {
    const found: ListedBlob[] = [];
    while (found.length <= limit) {
      const range = {
        after: found.at(-1)?.hash ?? after,
        limit: Math.min(STEP, limit + 1 - found.length),
      };
      const some = await runStep((space, context) => describe(context, space, range));
      found.push(...some);
      if (some.length < range.limit) return { items: found };
    }
    return { items: found.slice(0, limit), next: found[limit - 1].hash };
  },
  http: [{
    name: "listBlobs",
    method: "GET",
    path: "/api/spaces/:space/blobs",
    summary: "List a space's blobs. Needs OWNER",
    query: PAGING,
    schemas: ({ blob, did, instant, ok, page }) => ({
      responses: ok(
        "A page of them",
        page(z.extend(blob, {
          uploader: z.optional(did),
          uploadedAt: z.optional(instant),
          held: z.boolean(),
        })),
      ),
    }),
    arguments: ({ query: { limit, after } }) => ({
      limit: limit === undefined ? undefined : Number(limit),
      after,
    }),
  }],
};

export function blobCalls(collector: Collector): CallRow[] {
  const flag = z.optional(z.boolean());
  const collect: CallRow<"collectBlobs"> = {
    kind: "collectBlobs",
    arguments: z.object({ all: flag, dryRun: flag, grace: z.optional(count), after }),
    needs: "OWNER",
    handle: (request, caller) => collector.collect(request, caller),
    http: [{
      name: "collectBlobs",
      method: "POST",
      path: "/api/spaces/:space/blobs/collect",
      summary: "Delete the blobs that nothing in the space names. Needs OWNER",
      schemas: ({ blob, ok }) => ({
        json: z.strictObject({
          all: flag,
          dryRun: flag,
          grace: z.optional(described(count, "In milliseconds")),
          after,
        }),
        responses: ok(
          "What was deleted. While it has `next`, call again with that as `after`",
          z.object({
            collected: z.array(blob),
            spared: z.array(blob),
            next: z.optional(z.string()),
          }),
        ),
      }),
      async arguments({ json }) {
        const body = await json();
        checkOptions(body, ["all", "dryRun", "grace", "after"], "a collection of blobs");
        return body as CallArguments<"collectBlobs">;
      },
    }],
  };
  return [list, collect];
}
