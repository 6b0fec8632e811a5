// Queries and counts across spaces, as a pattern has them.
import { directoryOfTree } from "../../protocol/access/directory.ts";
import { CountSum } from "../../protocol/across/count_sum.ts";
import {
  isAwaited,
  type Listing,
  listingName,
  type Subtree,
} from "../../protocol/across/listing.ts";
import { isBehind, mergedPage } from "../../protocol/across/merged_page.ts";
import { SpacePlans } from "../../protocol/across/space_plans.ts";
import type { SubtreePage } from "../../protocol/across/types.ts";
import { countOf } from "../../protocol/count/count_of.ts";
import { countPlanOf } from "../../protocol/count/count_plan.ts";
import { PendingCounts } from "../../protocol/count/pending_counts.ts";
import type { CountByQuery, CountQuery, Counts, GroupFields } from "../../protocol/count/types.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { deepFreeze, type Json } from "../../protocol/json/json.ts";
import type { Plan } from "../../protocol/query/plan.ts";
import { planOf } from "../../protocol/query/schema_plan.ts";
import type { Query } from "../../protocol/query/types.ts";
import { WindowRows } from "../../protocol/query/window_rows.ts";
import type { Schema } from "../../protocol/schema/parts.ts";
import { handlerFrame, runningFrame } from "../cells/frame.ts";
import { noteOrigin } from "../cells/value_origins.ts";
import { subtreeStateOf } from "../documents/subtree_state.ts";
import { runningAction } from "../graph/graph.ts";
import type { Runtime } from "../runtime.ts";
import { runtimeOf } from "../runtime_of.ts";
import { misuse } from "../transaction/pattern_errors.ts";
import type { LivePage } from "./page.ts";

/** A page of the items of several spaces, as a pattern has it. */
export type LiveSubtreePage<T> = SubtreePage<T> & Pick<LivePage<T>, "more">;

/** The collections of one name in a piece's space and its descendants, as far as the viewer can read them. */
export interface SubtreeCollection<T> {
  /** In a computation, a page of items, or `undefined` while it is loading. A handler can only call its `more`. */
  query(query?: Query<T>): LiveSubtreePage<T> | undefined;
  /** In a computation, how many items have each value of a field. */
  count<By extends keyof GroupFields<T>>(
    query: CountByQuery<T, By>,
  ): Counts<GroupFields<T>[By]> | undefined;
  /** In a computation, how many items there are. */
  count(query?: CountQuery<T>): number | undefined;
}

type Source = Subtree & { readonly schema: Schema | undefined };

export function subtreeCollection<T>(source: Source): SubtreeCollection<T> {
  return {
    query: (query) => readPage(source, query) as LiveSubtreePage<T> | undefined,
    count: (query?: unknown) => readCount(source, query) as never,
  };
}

function refuseHandler(): never {
  throw misuse(
    "A handler can't read across spaces, since its commit could not depend on what it found: " +
      "read in a computation, and pass on what the handler needs",
  );
}

/** A view's value for the running computation, or `undefined` while it is loading or denied. */
function read({ sources }: Runtime, space: DID, name: DocumentName): Json | undefined {
  const view = sources.view(space, name);
  sources.depend(space, name, []);
  return view?.peek([]);
}

/** A query's listing and windows. It is complete when each listed space has answered or is denied. */
function windowsOf(runtime: Runtime, source: Source, plan: Plan) {
  const name = listingName(source, plan);
  const listing = read(runtime, directoryOfTree(source.under), name) as Listing | undefined;
  const [plans, windows] = [new SpacePlans(plan), new Map<DID, WindowRows>()];
  let isComplete = !!listing;
  for (const [space, count] of Object.entries(listing?.counts ?? {}) as [DID, number][]) {
    const asked = plans.of(space, count);
    const name = plans.nameOf(source.collection, asked);
    const isKnown = read(runtime, space, name) !== undefined;
    const replica = runtime.storage.find(space)!;
    if (isKnown) windows.set(space, replica.windowRows(name, asked, WindowRows));
    if (replica.denial || !isAwaited(listing!, space)) continue;
    isComplete &&= isKnown && !(replica.find(name)!.borrowed && windows.get(space)!.isShort);
  }
  return { plan, listing: listing!, windows, isComplete };
}

function readPage(source: Source, query: unknown): LiveSubtreePage<unknown> | undefined {
  const { origin, run } = runningFrame("query()");
  const runtime = runtimeOf(origin);
  const declared = planOf(query, source.schema);
  const list = `${runtime.storage.viewer} ${listingName(source, declared)}`;
  const plan = runtime.listLengths.current(list, declared);
  const more = () => {
    const { run } = handlerFrame("more()");
    if (run.waits.length > 0 || !run.event.firstTime(`more ${list}`)) return;
    const { shown } = subtreeStateOf(runtime, list);
    if (shown?.hasNext) runtime.listLengths.extend(list, shown.plan.longer(declared.limit));
  };
  // `more` is not enumerable, so that the page is still JSON.
  const withMore = (page: object) =>
    Object.freeze(Object.defineProperty(page, "more", { value: more })) as LiveSubtreePage<unknown>;
  if (run) {
    const refused = { get: refuseHandler, enumerable: true };
    return withMore(Object.defineProperties({}, { items: refused, next: refused }));
  }

  const state = subtreeStateOf(runtime, list);
  const own = state.ownWrites(source, declared);
  let found = windowsOf(runtime, source, plan);
  if (!found.isComplete) {
    runningAction()!.loading = true;
    if (!state.shown) return undefined;
    // While `more()` is under way, the shorter list stays as it is, and live.
    if (state.shown.plan.limit !== plan.limit) found = windowsOf(runtime, source, state.shown.plan);
    if (!found.listing) return state.shown = undefined;
  }
  if (own.hasLanded && !isBehind(found.windows, found.listing)) own.caughtUp();
  const [page] = mergedPage(found.windows, { ...found, own: own.spaces, schema: source.schema });
  state.shown = { plan: found.plan, hasNext: !!page.next };
  for (const item of page.items) noteOrigin(item, item.space);
  return withMore({ ...page });
}

function readCount(source: Source, query: unknown): number | Counts | undefined {
  const { origin, run } = runningFrame("count()");
  if (run) refuseHandler();
  const runtime = runtimeOf(origin);
  const plan = countPlanOf(query, source.schema);
  const name = plan.nameIn(source.collection);
  const listing = read(
    runtime,
    directoryOfTree(source.under),
    listingName(source, name),
  ) as Listing;
  const state = subtreeStateOf(runtime, `${runtime.storage.viewer} ${source.under} ${name}`);
  const sum = new CountSum(plan);
  let isComplete = !!listing;
  for (const space of Object.keys(listing?.counts ?? {}) as DID[]) {
    const document = read(runtime, space, name);
    const replica = runtime.storage.find(space)!;
    if (document === undefined) isComplete &&= !!replica.denial;
    else {
      const pending = replica.pendingCounts(name, plan, PendingCounts);
      sum.set(space, countOf(plan, document, { pending, schema: source.schema })[0]);
    }
  }
  state.wasComplete = !!listing && (state.wasComplete || isComplete);
  return state.wasComplete ? deepFreeze(sum.value) : undefined;
}
