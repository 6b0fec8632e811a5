import type { Commit } from "../../protocol/document/commit.ts";
import { isViewName } from "../../protocol/document/document_name.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { HeldEvent } from "../../protocol/threads/serving_messages.ts";
import { runSynchronously } from "../../protocol/transaction/run.ts";
import { inFrame } from "../cells/frame.ts";
import { HandlerRun } from "../transaction/handler_run.ts";
import type { Runtime } from "../runtime.ts";

/** The outcome of several events that ran as one transaction. */
interface Together {
  readonly commit: Commit;
  /** One for each event that ran. The events after those are left for later. */
  readonly results: readonly (Json | undefined)[];
}

/**
 * Runs one sender's events in one transaction, which costs much less than one transaction each.
 * Returns `undefined` unless the effect is sure to be the same: each event must succeed at once, in
 * its own space, without a change of access, and without a query, which would not see what the
 * other events wrote.
 */
export function runTogether(
  runtime: Runtime,
  events: readonly HeldEvent[],
  { perform, isTimeUp }: { perform(event: HeldEvent): Json | undefined; isTimeUp(): boolean },
): Together | undefined {
  const { space } = events[0].sender;
  let isSimple = true;
  const giveUp = () => (isSimple = false, Promise.resolve());
  const memory = {
    load: giveUp,
    noteChange: giveUp,
    firstTime: () => isSimple = false,
    anchors: () => new Map(),
  };
  const run = new HandlerRun(runtime, memory, { isTrial: true });
  const results: (Json | undefined)[] = [];
  const outcome = runSynchronously(
    () =>
      inFrame({ kind: "handler", origin: { runtime, space }, run }, () => {
        for (const event of events) {
          run.nextEvent(event.seed);
          results.push(perform(event));
          isSimple &&= !run.unresolved && run.seeds.size === 0 && run.builders.size <= 1;
          if (!isSimple || isTimeUp()) return;
        }
      }),
    "A handler",
  );
  const { commit } = run.builderOf(space);
  if (
    !isSimple || "thrown" in outcome || commit.access ||
    commit.reads?.some(([name]) => isViewName(name))
  ) return undefined;
  return { commit, results };
}
