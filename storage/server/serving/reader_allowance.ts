// How much a principal without WRITE can add to a space.
import { LimitError } from "../../../protocol/errors/errors.ts";
import { principalOfKey } from "../../../protocol/document/instance_key.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { keptForWriters, readersRoom } from "../access/readers_room.ts";
import { storedBytes } from "../cache/json_size.ts";
import type { Attempt } from "../commit/commit_hook.ts";
import type { Context } from "../rounds/context.ts";

/** An allowance that is used up comes back evenly over this time. */
const DAY = 86_400_000;

/** The document, which no client can name, with the time at which a reader's allowance is whole again. */
export const ledgerKey = (principal: DID): string => `!reader ${principal}`;

/** Charges a reader for what a commit's edits add, or throws. Their ledger must be loaded. */
export function chargeReader(context: Context, attempt: Attempt, principal: DID): void {
  const { limits, heapShare } = context.settings;
  let growth = 0;
  let isPersonal = false;
  for (const [{ document: { key }, draft, size, triedSize, heap, triedHeap }] of attempt.edits) {
    const newSize = draft.exists ? triedSize : 0;
    growth += storedBytes(key, newSize) - storedBytes(key, size);
    isPersonal ||= newSize > size && !!principalOfKey(key);
    const isLarge = newSize > size && newSize > readersRoom(limits.documentBytes);
    const isHeavy = draft.exists && triedHeap > Math.max(heap!, readersRoom(heapShare));
    if (isLarge || isHeavy) throw keptForWriters("document", limits.documentBytes);
  }
  if (growth <= 0) return;
  context.quota.checkForReader(attempt.space, { bytes: attempt.spaceBytes + growth, isPersonal });
  const max = limits.readerBytesPerDay;
  const now = Math.floor(context.clock.now());
  const stored = attempt.document(ledgerKey(principal)).draft.peek([]);
  // A time that no charge could have reached was stored by a clock that was ahead.
  const from = typeof stored === "number" && stored > now && stored < now + 2 * DAY ? stored : now;
  const wholeAt = from + DAY * growth / max;
  if (wholeAt > now + DAY) {
    const advice = growth > max ? "Send less" : "Try again later";
    throw new LimitError(
      `What this reader has added to the space is over the limit: readerBytesPerDay is ${max}. ${advice}`,
      { code: "readerBytesPerDay", max },
    );
  }
  attempt.write(ledgerKey(principal), [["set", [], wholeAt]]);
}
