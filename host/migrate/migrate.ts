import { abortable } from "../../protocol/async/abortable.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { RuntimeClient } from "../client/runtime_client.ts";
import { coreOf } from "../core/core.ts";
import { type Job, reporting } from "./job.ts";
import { type MigrateOptions, type Plan, planOf } from "./options.ts";
import { migratePieces } from "./pieces.ts";
import { migratePlainCollection, migratePlainDocument } from "./plain_data.ts";
import { type MigrationReport, Tally } from "./report.ts";
import { everySpace } from "./spaces.ts";

/** How many spaces are migrated at a time. Small spaces then share round trips and flushes. */
const CONCURRENT_SPACES = 32;

/**
 * Stores every older item and document at its schema's current version, beside live writers. It keeps
 * no state of its own, so to resume it, call it again. What it can't migrate is in its report.
 */
export async function migrate(
  client: RuntimeClient,
  options: MigrateOptions,
): Promise<MigrationReport> {
  const core = coreOf(client);
  const plan = planOf(options);
  const failure = new AbortController();
  const signal = AbortSignal.any([failure.signal, ...plan.signal ? [plan.signal] : []]);
  const tally = new Tally((progress) => {
    try {
      if (!signal.aborted) plan.onProgress?.(progress);
    } catch (error) {
      failure.abort(error);
    }
  });
  const spaces = plan.spaces?.values() ?? everySpace(client, signal);
  const unversioned = new Set<string>();
  const work = async () => {
    for (let next: IteratorResult<DID>; !(next = await spaces.next()).done;) {
      const job = { core, space: next.value, dryRun: plan.dryRun, tally, signal };
      await reporting(job, { space: job.space }, () => migrateSpace(job, plan, unversioned));
      tally.addSpace();
    }
  };
  const workers = () =>
    Array.from({ length: CONCURRENT_SPACES }, () => work().catch((error) => failure.abort(error)));
  await abortable({ signal }, () => Promise.all(workers()));
  signal.throwIfAborted();
  return tally.report;
}

async function migrateSpace(job: Job, plan: Plan, unversioned: Set<string>): Promise<void> {
  // Keeps the session open from one slice to the next.
  const held = job.core.mirror.holdSpace(job.space);
  try {
    for (const document of plan.documents) await migratePlainDocument(job, document);
    for (const collection of plan.collections) await migratePlainCollection(job, collection);
    const done = new Set(plan.collections.map(({ name }) => name));
    if (plan.pieces) await migratePieces(job, { unversioned, done });
  } finally {
    job.core.mirror.releaseSpace(held);
  }
}
