import type { Clock } from "../../../protocol/async/clock.ts";
import { Heartbeat } from "../../../protocol/async/heartbeat.ts";
import { StoreError } from "../../../protocol/errors/errors.ts";
import type { Store } from "./store.ts";
import { wrapStore } from "./wrap_store.ts";

/** A call is checked on this often within its deadline, which is cheaper than a timer for each. */
const CHECKS = 8;

/**
 * Gives up, retriably, on calls that take longer than `milliseconds`. Until such a call does end,
 * later ones fail at once: a read beside it could miss a write that is about to land.
 */
export function withDeadline(store: Store, clock: Clock, milliseconds: number): Store {
  let state: "idle" | "overdue" | { giveUp(error: StoreError): void } = "idle";
  let watchdog: Heartbeat | undefined;
  const timedOut = () =>
    new StoreError(`The store did not answer within ${milliseconds} ms`, {
      code: "deadline",
      retriable: true,
    });
  const stopWatching = () => {
    watchdog?.stop();
    watchdog = undefined;
  };
  const watch = () =>
    new Heartbeat(clock, {
      interval: milliseconds / CHECKS,
      patience: CHECKS,
      beat: () => state === "idle" && stopWatching(),
      dead() {
        stopWatching();
        if (typeof state !== "object") return;
        state.giveUp(timedOut());
        state = "overdue";
      },
    });
  const around = (perform: () => Promise<unknown>): Promise<unknown> =>
    new Promise((resolve, reject) => {
      if (state === "overdue") throw timedOut();
      const result = perform();
      state = { giveUp: reject };
      (watchdog ??= watch()).heard();
      result.then((value) => {
        state = "idle";
        resolve(value);
      }, (error) => {
        state = "idle";
        reject(error);
      });
    });
  return wrapStore(store, { around, close: () => (stopWatching(), store.close()) });
}
