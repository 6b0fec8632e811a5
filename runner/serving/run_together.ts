import type { Commit } from "../../protocol/document/commit.ts";
import { type DocumentName, isViewName } from "../../protocol/document/document_name.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { HeldEvent } from "../../protocol/threads/serving_messages.ts";
import { runSynchronously } from "../../protocol/transaction/run.ts";
import { inFrame } from "../cells/frame.ts";
import { HandlerRun, trialMemory } from "../transaction/handler_run.ts";
import type { Runtime } from "../runtime.ts";

/** The outcome of several events that ran as one transaction. */
export interface Together {
  readonly commit: Commit;
  /** One for each event that ran. The events after those are left for later. */
  readonly results: readonly (Json | undefined)[];
}

/** Why several events could not run as one transaction. */
export interface Obstacle {
  /** The index of the event that can't take part, or `undefined` if it may be any of them. */
  readonly at: number | undefined;
  /** The documents that the event lacks. If there are any, it may take part once they have loaded. */
  readonly missing: readonly DocumentName[];
}

/**
 * Runs one sender's events in one transaction, which costs much less than one transaction each.
 * Returns an obstacle unless the effect is sure to be the same: each event must succeed at once, in
 * its own space, without a change of access, and without a query, which would not see what the
 * other events wrote.
 */
export function runTogether(
  runtime: Runtime,
  events: readonly HeldEvent[],
  { perform, isTimeUp }: { perform(event: HeldEvent): Json | undefined; isTimeUp(): boolean },
): Together | Obstacle {
  const { space } = events[0].sender;
  let isSimple = true;
  const missing: DocumentName[] = [];
  const memory = trialMemory((other, name) => {
    if (other === space && !isViewName(name!)) missing.push(name!);
    else isSimple = false;
  });
  const run = new HandlerRun(runtime, memory, { isTrial: true });
  const builder = run.builderOf(space);
  const results: (Json | undefined)[] = [];
  const outcome = runSynchronously(
    () =>
      inFrame({ kind: "handler", origin: { runtime, space }, run }, () => {
        for (const event of events) {
          run.nextEvent(event.seed);
          const result = perform(event);
          isSimple &&= !run.unresolved && run.seeds.size === 0 && run.builders.size === 1 &&
            builder.access.length === 0;
          if (!isSimple || missing.length > 0) return;
          results.push(result);
          if (isTimeUp()) return;
        }
      }),
    "A handler",
  );
  if (!isSimple || missing.length > 0 || "thrown" in outcome) {
    return { at: results.length, missing: isSimple ? missing : [] };
  }
  const { commit } = builder;
  if (commit.reads?.some(([name]) => isViewName(name))) return { at: undefined, missing };
  return { commit, results };
}
