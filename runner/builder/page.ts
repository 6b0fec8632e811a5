import type { DocumentName } from "../../protocol/document/document_name.ts";
import { quote, ValidationError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { pageOf } from "../../protocol/query/page.ts";
import { PendingRows } from "../../protocol/query/pending_rows.ts";
import { planOf } from "../../protocol/query/schema_plan.ts";
import { queryName } from "../../protocol/query/query_name.ts";
import type { InvalidItem, Page } from "../../protocol/query/types.ts";
import { WindowRows } from "../../protocol/query/window_rows.ts";
import type { Schema } from "../../protocol/schema/parts.ts";
import { currentReader } from "../cells/address.ts";
import { handlerFrame, runningFrame } from "../cells/frame.ts";
import { noteOrigin } from "../cells/value_origins.ts";
import { runtimeOf } from "../runtime_of.ts";
import { readsCommitted } from "./committed_read.ts";

/** A query's page, as a pattern has it. */
export interface LivePage<T> extends Page<T> {
  /**
   * In a handler or a listener, makes the query longer by its `limit`, for this viewer alone. It does
   * nothing at the end of the list, or on a page that is still waiting for the items of the last call.
   */
  more(): void;
}

export interface PageSource {
  readonly space: DID;
  readonly collection: DocumentName;
  readonly schema: Schema | undefined;
}

/**
 * A query's page for the running computation or handler, or `undefined` while it is loading or denied.
 * With `length`, it holds up to that many items, whatever `more()` has asked for.
 */
export function readPage(
  { space, collection, schema }: PageSource,
  query: unknown,
  length?: number,
): LivePage<unknown> | undefined {
  const frame = runningFrame("query()");
  const { origin, run } = frame;
  const runtime = runtimeOf(origin);
  const declared = planOf(query, schema);
  const declaredName = queryName(collection, declared);
  const list = `${runtime.storage.viewer} ${space} ${declaredName}`;
  const plan = length === undefined
    ? runtime.listLengths.current(list, declared)
    : declared.longer(length - declared.limit);
  const name = plan.limit === declared.limit ? declaredName : queryName(collection, plan);
  const reader = currentReader(runtime);
  const window = reader.view(space, name);
  reader.depend(space, name, []);
  if (window?.peek([]) === undefined) return undefined;

  const replica = runtime.storage.find(space)!;
  const rows = replica.windowRows(name, plan, WindowRows);
  const isWhole = !rows.isShort;
  const [shown, isPending] = pageOf(rows, {
    pending: replica.pendingRows(name, plan, PendingRows),
    schema,
  });
  const isIncomplete = !!window.peek(["incomplete"]);
  const read = { space, name, session: replica.session, isWhole, isIncomplete, isPending };
  const hidesPending = readsCommitted(frame, read);
  const page = hidesPending ? pageOf(rows, { schema })[0] : shown;
  const more = () => {
    const { run } = handlerFrame("more()");
    // A run that is waiting is dropped, and of the others only the event's first may count.
    if (run.waits.length > 0 || !run.event.firstTime(`more ${list}`)) return;
    if (isWhole && page.next) runtime.listLengths.extend(list, plan.longer(declared.limit));
  };
  // `more` is not enumerable, so that the page is still JSON.
  const live = Object.defineProperty({ ...page }, "more", { value: more });
  if (run && page.invalid) withholdItems(live, page.invalid[0]);
  noteOrigin(Object.freeze(live), space);
  return live as LivePage<unknown>;
}

/** A handler that overlooked an item could take a seat for free that is not, so `items` throws. */
function withholdItems(page: Page<unknown>, { id, error: { code, message, path } }: InvalidItem) {
  Object.defineProperty(page, "items", {
    get() {
      const advice = "A handler can't use the items of a page that leaves one out";
      throw new ValidationError(`${advice}. Item ${quote(id)}: ${message}`, { code, path });
    },
  });
}
