import { countOf } from "../../protocol/count/count_of.ts";
import { countPlanOf } from "../../protocol/count/count_plan.ts";
import { PendingCounts } from "../../protocol/count/pending_counts.ts";
import type { Counts } from "../../protocol/count/types.ts";
import { deepFreeze } from "../../protocol/json/json.ts";
import { currentReader } from "../cells/address.ts";
import { runningFrame } from "../cells/frame.ts";
import { runtimeOf } from "../runtime_of.ts";
import { readsCommitted } from "./committed_read.ts";
import type { PageSource } from "./page.ts";

/** A count for the running computation or handler, or `undefined` while it is loading or denied. */
export function readCount(
  { space, collection, schema }: PageSource,
  query: unknown,
): number | Counts | undefined {
  const frame = runningFrame("count()");
  const runtime = runtimeOf(frame.origin);
  const plan = countPlanOf(query, schema);
  const name = plan.nameIn(collection);
  const reader = currentReader(runtime);
  const view = reader.view(space, name);
  reader.depend(space, name, []);
  const document = view?.peek([]);
  if (document === undefined) return undefined;

  const replica = runtime.storage.find(space)!;
  const pending = replica.pendingCounts(name, plan, PendingCounts);
  const [shown, isPending] = countOf(plan, document, { pending, schema });
  const read = {
    space,
    name,
    session: replica.session,
    isWhole: !view!.peek(["filling"]),
    isPending,
  };
  return deepFreeze(readsCommitted(frame, read) ? countOf(plan, document, { schema })[0] : shown);
}
