import type { Clock } from "../../../protocol/async/clock.ts";
import { StoreError } from "../../../protocol/errors.ts";
import type { Store } from "./store.ts";

/**
 * Gives up, retriably, on calls that take longer than `milliseconds`. Until such a call does end,
 * later ones fail at once: a read beside it could miss a write that is about to land.
 */
export function withDeadline(store: Store, clock: Clock, milliseconds: number): Store {
  let overdue = false;
  const timedOut = () =>
    new StoreError(`The store did not answer within ${milliseconds} ms`, {
      code: "deadline",
      retriable: true,
    });
  const guard =
    <Argument, Result>(call: (argument: Argument) => Promise<Result>) =>
    (argument: Argument): Promise<Result> =>
      new Promise((resolve, reject) => {
        if (overdue) throw timedOut();
        const result = call.call(store, argument);
        const timer = clock.after(milliseconds, () => {
          overdue = true;
          reject(timedOut());
        });
        const end = <T>(settle: (value: T) => void) => (value: T) => {
          timer.cancel();
          overdue = false;
          settle(value);
        };
        result.then(end(resolve), end(reject));
      });
  return {
    audience: store.audience,
    era: store.era,
    readSpaces: guard(store.readSpaces),
    readHeads: guard(store.readHeads),
    readTexts: guard(store.readTexts),
    readMarks: guard(store.readMarks),
    countSpaces: guard(store.countSpaces),
    write: guard(store.write),
    expire: guard(store.expire),
    close: () => store.close(),
  };
}
