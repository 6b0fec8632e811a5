import type { Clock, Timer } from "../../../protocol/async/clock.ts";
import { withTimeout } from "../../../protocol/async/with_timeout.ts";
import { messageOf, PosternError, StoreError } from "../../../protocol/errors/errors.ts";

/** The ways in which a device's store fails, by the error's `code`. */
const FAILURES = {
  open: "can't be opened",
  full: "is full",
  locked: "is blocked",
  evicted: "was deleted while this client was using it",
  damaged: "is damaged",
  format: "has the format of a newer release",
  device: "has failed",
};

export type StoreFailure = keyof typeof FAILURES;

export function storeFailure(code: StoreFailure, cause?: string): StoreError {
  return new StoreError(`The device's store ${FAILURES[code]}${cause ? `: ${cause}` : ""}`, {
    code,
  });
}

/** How long a call to the store may take before the client goes on without it. */
const PATIENCE = 5_000;
const STEP = 1_000;

/**
 * Waits in steps, and does not count one that ends late: a tab that wakes from a freeze would otherwise
 * give up on the store before it had read the answer. In a throttled tab every step ends late, so their
 * number is bounded.
 */
function inSteps(clock: Clock): Pick<Clock, "after"> {
  return {
    after(left, callback) {
      let spare = left / STEP;
      let timer: Timer;
      const step = (): void => {
        const start = clock.now();
        timer = clock.after(STEP, () => {
          if (clock.now() - start > 2 * STEP && spare > 0) spare--;
          else left -= STEP;
          if (left > 0) step();
          else callback();
        });
      };
      step();
      return { cancel: () => timer.cancel() };
    },
  };
}

/** Makes a call to a store. It rejects with a `PosternError`, also if the store does not answer. */
export async function patiently<T>(clock: Clock, call: () => Promise<T>): Promise<T> {
  try {
    return await withTimeout(call, {
      clock: inSteps(clock),
      milliseconds: PATIENCE,
      late: (time) => storeFailure("locked", `it has not answered for ${time} ms`),
    });
  } catch (thrown) {
    throw thrown instanceof PosternError ? thrown : storeFailure("device", messageOf(thrown));
  }
}
