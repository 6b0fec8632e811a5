// Going through a collection slice by slice, whoever migrates the slices.
import { LimitError } from "../../protocol/errors/errors.ts";
import { causeOf } from "../../protocol/migration/slice.ts";
import {
  type DeclaredCollection,
  MAX_SLICE,
  type SliceRange,
  type SliceResult,
  type UnmigratedPage,
} from "../../protocol/migration/types.ts";
import { callServer } from "../client/requests.ts";
import { type Job, reporting, takeStep } from "./job.ts";
import { placeOfCollection } from "./report.ts";

/** The limits that a smaller slice may pass, or that one item is to blame for. */
const LIMITS_ON_SIZE: readonly (string | undefined)[] = ["frameSize", "documentBytes", "memory"];

export function listUnmigrated(
  { core, space, signal }: Job,
  args: SliceRange & { readonly version: number },
): Promise<UnmigratedPage> {
  return callServer(core, { space, kind: "unmigrated", args }, { signal });
}

/** A slice that is too large for the server is halved, until the item that it can't take is alone. */
export function migrateCollection(
  job: Job,
  [collection, version]: DeclaredCollection,
  migrateRange: (range: SliceRange) => Promise<SliceResult>,
): Promise<void> {
  const place = placeOfCollection(job.space, collection);
  return reporting(job, place, async () => {
    let range: SliceRange = { collection, limit: MAX_SLICE };
    while (true) {
      let result: SliceResult;
      try {
        result = await takeStep(job, () => migrateRange(range));
      } catch (error) {
        if (!(error instanceof LimitError && LIMITS_ON_SIZE.includes(error.code))) throw error;
        if (range.limit > 1) {
          range = { ...range, limit: Math.ceil(range.limit / 2) };
          continue;
        }
        const { items, next } = await listUnmigrated(job, { ...range, version });
        result = { migrated: 0, left: items.map(([id]) => [id, ...causeOf(error)]), next };
      }
      job.tally.addSlice(result, (id) => ({ ...place, id }));
      if (result.next === undefined) return;
      range = { collection, after: result.next, limit: Math.min(2 * range.limit, MAX_SLICE) };
    }
  });
}
