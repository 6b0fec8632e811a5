import type { RetryResult } from "../protocol/access/retry_result.ts";
import { oncePerTick } from "../protocol/async/once_per_tick.ts";
import type { DID } from "../protocol/identity/did.ts";
import { toEnvelope } from "../protocol/threads/envelope.ts";
import type { RetryVerdict } from "../protocol/threads/worker_messages.ts";

/**
 * Retries several spaces, and resolves with the verdicts that come first. Later ones go to `late`,
 * so that a space which the server is holding keeps no other waiting.
 */
export function retrySpaces(
  spaces: readonly DID[],
  retry: (space: DID) => Promise<RetryResult>,
  late: (verdicts: RetryVerdict[]) => void,
): Promise<RetryVerdict[]> {
  return new Promise((resolve) => {
    const decided: RetryVerdict[] = [];
    let tell: typeof late = resolve;
    const tellSoon = oncePerTick(() => {
      tell(decided.splice(0));
      tell = late;
    });
    for (const space of spaces) {
      toEnvelope(() => retry(space)).then((verdict) => {
        decided.push([space, verdict]);
        tellSoon();
      });
    }
  });
}
