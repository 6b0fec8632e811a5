// The rows of the calls that read the change feed.
import * as z from "zod/mini";
import { directoryOf } from "../../../protocol/access/directory.ts";
import type { ChangePage, PageRequest } from "../../../protocol/feed/page.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { CallRow } from "../calls/call_row.ts";
import type { Context } from "../rounds/context.ts";
import { type FeedScope, subtreeScope, WHOLE_STORE } from "./feed_scope.ts";
import type { FeedSignals } from "./feed_signals.ts";
import { readPage } from "./read_page.ts";

const text = z.optional(z.string());
const pageRequest = z.object({ after: text, collection: text, signal: text });

export function feedCalls(signals: FeedSignals): CallRow[] {
  /** The signal is armed in the step that reads the feed's end, so no commit falls between the two. */
  async function answer(
    request: PageRequest,
    { context, scope, principal }: { context: Context; scope: FeedScope; principal: DID },
  ): Promise<ChangePage> {
    const page = await readPage(context, scope, request);
    if (page.caughtUp && request.signal) {
      signals.arm({ space: scope.space ?? directoryOf(principal), principal, id: request.signal });
    }
    return page;
  }

  const ofSpace: CallRow<"changes"> = {
    kind: "changes",
    arguments: pageRequest,
    needs: "OWNER",
    handle: (request, { principal, runStep }) =>
      runStep((space, context) =>
        answer(request, {
          context,
          principal,
          scope: subtreeScope(context.settings, space, principal),
        })
      ),
  };
  const ofStore: CallRow<"allChanges"> = {
    kind: "allChanges",
    arguments: pageRequest,
    needs: "service",
    handle: (request, { principal, runStep }) =>
      runStep((context) => answer(request, { context, principal, scope: WHOLE_STORE })),
  };
  return [ofSpace, ofStore];
}
