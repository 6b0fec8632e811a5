// Migrating the collections and documents that belong to no piece. Their schemas are on the host.
import { systemClock as clock } from "../../protocol/async/clock.ts";
import type { Read, Write } from "../../protocol/document/commit.ts";
import { equal } from "../../protocol/json/diff.ts";
import { migrateSlice } from "../../protocol/migration/slice.ts";
import {
  MAX_SLICE,
  type SliceRange,
  type SliceResult,
  type UnmigratedPage,
} from "../../protocol/migration/types.ts";
import { transact } from "../writes/pending_transaction.ts";
import type { TransactionRun } from "../writes/transaction_run.ts";
import { listUnmigrated, migrateCollection } from "./collection.ts";
import { type Job, reporting, takeStep } from "./job.ts";
import type { Target } from "./options.ts";
import { placeOfDocument } from "./report.ts";

export function migratePlainCollection(job: Job, { name, versioning }: Target): Promise<void> {
  const { version } = versioning;
  /** The next page, which the server lists while the host migrates the one before. */
  let ahead: { range: SliceRange; page: Promise<UnmigratedPage> } | undefined;
  const list = (range: SliceRange) => listUnmigrated(job, { ...range, version });
  return migrateCollection(job, [name, version], async (range) => {
    const listed = ahead && equal(ahead.range, range) ? ahead.page : list(range);
    ahead = undefined;
    const page = await listed;
    if (page.next !== undefined && range.limit === MAX_SLICE) {
      const following = { ...range, after: page.next };
      ahead = { range: following, page: list(following) };
      // A page that is never used fails nothing.
      ahead.page.catch(() => {});
    }
    return await migrateItems(job, { name, versioning }, page);
  });
}

export function migratePlainDocument(job: Job, target: Target): Promise<void> {
  const place = placeOfDocument(job.space, target.name);
  return reporting(job, place, async () => {
    const result = await takeStep(job, () => inTransaction(job, [{ ...target, id: place.id! }]));
    job.tally.addSlice(result, () => place);
  });
}

/**
 * First tries the values that the server has listed, which needs no watches. If that conflicts, a
 * transaction reads the same items, and gets a turn if it needs one.
 */
async function migrateItems(
  job: Job,
  { name, versioning }: Target,
  { items, next }: UnmigratedPage,
): Promise<SliceResult> {
  const documents = items
    .map(([id, version, value]) => ({
      id,
      name: name + id,
      version,
      value,
      versioning,
    }));
  const writes: Write[] = [];
  const reads: Read[] = [];
  const result = migrateSlice(documents, {
    next,
    clock,
    write: job.dryRun ? undefined : ({ name, version }, patch) => {
      reads.push([name, version]);
      writes.push([name, patch]);
    },
  });
  const isDone = writes.length === 0 ||
    await job.core.bridge.call("tryCommit", job.space, { writes, reads });
  return isDone ? result : await inTransaction(job, documents, next);
}

function inTransaction(
  { core, space, dryRun, signal }: Job,
  targets: readonly (Target & { readonly id: string })[],
  next?: string,
): Promise<SliceResult> {
  const body = (run: TransactionRun) => {
    const values = run.stored(targets.map(({ name }) => name));
    return migrateSlice(targets.map((target, i) => ({ ...target, value: values[i] })), {
      next,
      clock,
      write: dryRun ? undefined : ({ name }, patch) => {
        run.builder.dependOn(name);
        run.builder.write(name, patch);
      },
    });
  };
  return core.writes.start(
    { kind: "transact", space, value: body },
    { signal },
    (ending) => transact(core, space, { body, ending, signal }),
  );
}
