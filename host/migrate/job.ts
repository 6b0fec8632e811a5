import { AuthorizationError, PosternError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Core } from "../core/core.ts";
import type { Place, Tally } from "./report.ts";

/** How often a step is tried while its outcome is unknown. */
const ATTEMPTS = 3;

/** The migration of one space. */
export interface Job {
  readonly core: Core;
  readonly space: DID;
  readonly dryRun: boolean;
  readonly tally: Tally;
  /** Fires when the whole migration is to stop. */
  readonly signal: AbortSignal;
}

/** Takes one step. A step migrates only what is still older, so one that is in doubt is taken again. */
export async function takeStep<T>({ signal }: Job, step: () => Promise<T>): Promise<T> {
  for (let attempt = 1;; attempt++) {
    signal.throwIfAborted();
    try {
      return await step();
    } catch (error) {
      const isInDoubt = error instanceof PosternError && error.outcome === "unknown";
      if (!isInDoubt || attempt === ATTEMPTS) throw error;
    }
  }
}

/** Runs a part of a job, and reports its failure. A failure that concerns more than the part is thrown. */
export async function reporting(job: Job, place: Place, part: () => Promise<void>): Promise<void> {
  try {
    await part();
  } catch (error) {
    const isWholeSpace = place.id === undefined && place.collection === undefined;
    const isLossOfAccess = error instanceof AuthorizationError && error.code !== "served";
    if (endsAll(job, error) || (isLossOfAccess && !isWholeSpace)) throw error;
    job.tally.addFailure(place, error);
  }
}

function endsAll({ core, signal }: Job, error: unknown): boolean {
  return signal.aborted || !(error instanceof PosternError) || !!core.writes.closing ||
    ["failed", "closed"].includes(core.connection.state.status);
}
