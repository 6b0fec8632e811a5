import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { runningFrame } from "../cells/frame.ts";
import type { SpaceCopy } from "../documents/runner_storage.ts";
import { runningAction } from "../graph/graph.ts";

/** A page or a count that pattern code is reading. */
interface ViewRead {
  readonly space: DID;
  readonly name: DocumentName;
  readonly session: SpaceCopy["session"];
  /** Whether the server has finished working it out. */
  readonly isWhole: boolean;
  /** Whether it was put together on the device, and may lack items. */
  readonly isIncomplete?: boolean;
  readonly isPending: boolean;
}

/**
 * Has a running handler wait for a view that is not fit to decide on. Returns whether the reader must
 * be given the view without the pending writes.
 */
export function readsCommitted(
  { run }: ReturnType<typeof runningFrame>,
  { space, name, session, isWhole, isIncomplete, isPending }: ViewRead,
): boolean {
  if (!run) {
    runningAction()!.loading ||= !isWhole;
    return false;
  }
  // A handler's commit depends on the view, so it sees only what is committed. A client's run that is
  // only to be shown sees what the user does.
  if (run.isOnlyShown) return false;
  // The handler's commit would conflict with the pending writes, so the handler waits for them once.
  const mustWait = isIncomplete || (isPending && !run.isTrial && session.isLive &&
    (!isWhole || run.event.firstTime(`writes ${space} ${name}`)));
  if (mustWait) {
    run.waits.push(session.synced());
    run.waitsForWrites = true;
  }
  return isPending;
}
