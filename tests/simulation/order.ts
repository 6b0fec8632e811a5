import type { Call } from "./checker.ts";
import type { Stage } from "./workload.ts";

/** The space whose queue a call first stands in. */
const homeOf = ({ write }: Call) => write!.home ?? write!.space;

/** Whether `later` is allowed to come before `earlier`, which the same client called before it. */
export function mayOvertake({ checker, served }: Stage, later: Call, earlier: Call): boolean {
  // A served event stands only in the queue of its piece's space.
  const isApart = homeOf(later) !== homeOf(earlier);
  if (served && isApart) return true;
  if (!earlier.write!.away) return false;
  // The effect elsewhere of a served event that was given up on may still be on its way.
  if (served && earlier.fate.error && !later.write!.away) return true;
  // A handler takes its place in another space only when it has run.
  return isApart && checker.calls.indexOf(later) < (earlier.shownAfter ?? Infinity);
}

/**
 * Checks that each client's writes to a space took effect in call order. So must all that it sent to
 * one served space, wherever the effects are.
 */
export function checkOrder(stage: Stage): void {
  const { checker, served } = stage;
  const applied = checker.calls.flatMap((call) => {
    if (!call.write || !checker.isDurable(call.write)) return [];
    const { person, space, token } = call.write;
    const position = checker.model(space).positions.get(token)!;
    return [{ call, person, space, position, batch: checker.batchOf(call.write) }];
  });
  for (const writes of Map.groupBy(applied, ({ person }) => person).values()) {
    writes.forEach((later, i) => {
      for (const earlier of writes.slice(0, i)) {
        const overtook = earlier.space === later.space
          ? later.position < earlier.position
          : served && homeOf(earlier.call) === homeOf(later.call) && later.batch < earlier.batch;
        if (!overtook || mayOvertake(stage, later.call, earlier.call)) continue;
        checker.fail(9, `${later.call.what} overtook ${earlier.call.what}`);
      }
    });
  }
}
