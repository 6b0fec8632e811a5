// The rows of the calls that read the change feed.
import * as z from "zod/mini";
import { directoryOf } from "../../../protocol/access/directory.ts";
import type { ChangePage, PageRequest } from "../../../protocol/feed/page.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { CallRow } from "../calls/call_row.ts";
import type { Context } from "../rounds/context.ts";
import { encodePage, encodePageInSteps } from "./encode_page.ts";
import { type FeedScope, subtreeScope, WHOLE_STORE } from "./feed_scope.ts";
import type { FeedSignals } from "./feed_signals.ts";
import { type FoundPage, readPage } from "./read_page.ts";

const text = z.optional(z.string());
const pageRequest = z.object({ after: text, collection: text, signal: text });

export function feedCalls(signals: FeedSignals, { largeDocuments }: Context): CallRow[] {
  /** The signal is armed in the step that reads the feed's end, so no commit falls between the two. */
  async function readAndArm(
    request: PageRequest,
    { context, scope, principal }: { context: Context; scope: FeedScope; principal: DID },
  ): Promise<FoundPage> {
    const page = await readPage(context, scope, { ...request, principal });
    if (page.caughtUp && request.signal) {
      signals.arm({ space: scope.space ?? directoryOf(principal), principal, id: request.signal });
    }
    return page;
  }

  /** A page that must wait for its turn is read again then, so that it takes no memory while it waits. */
  async function answer(principal: DID, read: () => Promise<FoundPage>): Promise<ChangePage> {
    const page = await read();
    if (!page.entries.some(({ content }) => content)) return encodePage(page);
    return largeDocuments.inTurn(principal, () => read().then(encodePageInSteps));
  }

  const ofSpace: CallRow<"changes"> = {
    kind: "changes",
    arguments: pageRequest,
    needs: "OWNER",
    isPaced: true,
    handle: (request, { principal, runStep }) =>
      answer(principal, () =>
        runStep((space, context) => {
          const scope = subtreeScope(context.settings, space, principal);
          return readAndArm(request, { context, principal, scope });
        })),
  };
  const ofStore: CallRow<"allChanges"> = {
    kind: "allChanges",
    arguments: pageRequest,
    needs: "service",
    isPaced: true,
    handle: (request, { principal, runStep }) =>
      answer(
        principal,
        () => runStep((context) => readAndArm(request, { context, principal, scope: WHOLE_STORE })),
      ),
  };
  return [ofSpace, ofStore];
}
