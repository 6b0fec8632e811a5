// Migrating pieces. The host only names each step: the runtime that has the pattern takes it.
import { documentName, idOf, type Scope } from "../../protocol/document/document_name.ts";
import { isJsonObject, type Json } from "../../protocol/json/json.ts";
import type { PieceMigration, SliceResult, StateResult } from "../../protocol/migration/types.ts";
import { PIECE_INDEX } from "../../protocol/pieces/pieces.ts";
import { CellHandle } from "../handles/cell.ts";
import { sendToWorker } from "../handles/piece.ts";
import { addressOf } from "../writes/cell_address.ts";
import { migrateCollection } from "./collection.ts";
import { type Job, reporting, takeStep } from "./job.ts";
import { placeOfDocument } from "./report.ts";

interface Known {
  /** The patterns that have no versioned schema. Their other pieces need no look, in any space. */
  readonly unversioned: Set<string>;
  /** The space's collections that have been migrated. Several pieces may declare the same one. */
  readonly done: Set<string>;
}

export async function migratePieces(job: Job, { unversioned, done }: Known): Promise<void> {
  const { core, space, signal } = job;
  const index = await new CellHandle<Json>(core, addressOf(space, idOf(PIECE_INDEX)))
    .get({ fresh: true, signal });
  for (const [id, pattern] of isJsonObject(index) ? Object.entries(index) : []) {
    if (typeof pattern !== "string" || unversioned.has(pattern)) continue;
    await reporting(job, { space, id }, async () => {
      const state = await takeStep(job, () => ask<StateResult>(job, id, {}));
      if (!state.isVersioned) return void unversioned.add(pattern);
      job.tally.addSlice(
        state,
        (scope) => placeOfDocument(space, documentName(id, scope as Scope)),
      );
      for (const declared of state.collections) {
        if (done.has(declared[0])) continue;
        done.add(declared[0]);
        await migrateCollection(job, declared, (slice) => ask(job, id, { slice }));
      }
    });
  }
}

function ask<Result extends SliceResult>(
  { core, space, dryRun, signal }: Job,
  id: string,
  step: PieceMigration,
): Promise<Result> {
  const migrate = { ...step, dryRun };
  return sendToWorker(
    core,
    { space, id, handler: "migrate", value: migrate },
    { signal },
    () => (position) => ["call", position, space, id, { migrate }],
  );
}
