import { PosternError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { RunnerStorage } from "../documents/runner_storage.ts";

/**
 * Deletes a space that `inSpace` has just made, if `error` shows for certain that the commit which was to
 * put it to use did not happen. No record names the space then, and none ever will.
 */
export async function deleteIfRejected(
  storage: RunnerStorage,
  space: DID,
  error: unknown,
): Promise<void> {
  if (!(error instanceof PosternError) || error.outcome !== "rejected") return;
  // The deletion fails if the maker has lost the space meanwhile, and `error` is still the one to report.
  await storage.commit(space, { writes: [], erase: true }).catch(() => {});
}
