// The client's side of the change feed. It is loaded on demand, so a page that follows none does not carry it.
import { directoryOf } from "../../protocol/access/directory.ts";
import { systemClock } from "../../protocol/async/clock.ts";
import type { Stop } from "../../protocol/async/listeners.ts";
import { ClosedError, quote, ValidationError } from "../../protocol/errors/errors.ts";
import type { Change, ChangesOptions } from "../../protocol/feed/change.ts";
import { type ChangePage, signalName } from "../../protocol/feed/page.ts";
import { PageReader } from "../../protocol/feed/page_reader.ts";
import { type DID, parseDID } from "../../protocol/identity/did.ts";
import { checkOptions } from "../../protocol/input/options.ts";
import { collectionName } from "../../protocol/query/items.ts";
import { serverCall } from "../../protocol/wire/server_calls.ts";
import type { Core } from "../core/core.ts";
import { unreadableState } from "../handles/cell_state.ts";

/** What to follow: a space with its descendants, or the whole store as a service. */
export type Followed = { readonly space: string } | { readonly service: DID };

export async function* followChanges<T>(
  core: Core,
  followed: Followed,
  options: ChangesOptions = {},
): AsyncGenerator<Change<T>, void> {
  checkChangesOptions(options);
  const { after, collection, signal } = options;
  signal?.throwIfAborted();
  const [kind, space] = "space" in followed
    ? ["changes", parseDID(followed.space, "space")] as const
    : ["allChanges", directoryOf(followed.service)] as const;
  const id = systemClock.token(9);
  const reader = new PageReader((after) => {
    const call = serverCall(kind, { after, collection, signal: id });
    return core.bridge.call("callServer", space, call) as Promise<ChangePage>;
  });
  const abort = () => reader.end(signal!.reason);
  signal?.addEventListener("abort", abort);
  const stopWatching = watchSignal(core, reader, { space, id });
  try {
    for await (const { changes, cursor, announcesCaughtUp } of reader.pages(after)) {
      for (const [cursor, json] of changes) {
        reader.throwIfEnded();
        const change = JSON.parse(json);
        change.cursor = cursor;
        yield change;
      }
      reader.throwIfEnded();
      if (announcesCaughtUp) yield { kind: "caughtUp", cursor };
    }
  } finally {
    signal?.removeEventListener("abort", abort);
    reader.end(new ClosedError("The feed was left"));
    stopWatching();
  }
}

function checkChangesOptions(options: ChangesOptions): void {
  checkOptions(options, ["after", "collection", "signal"], "changes");
  const { after, collection } = options;
  if (collection !== undefined) collectionName(collection);
  if (after === undefined || typeof after === "string") return;
  throw new ValidationError(`after must be the cursor of a change: got ${quote(after)}`, {
    code: "cursor",
  });
}

/** Tells `reader` of each new value of its signal, and ends it once the space or the signal is refused. */
function watchSignal(
  { mirror, bridge }: Core,
  reader: PageReader,
  { space, id }: { space: DID; id: string },
): Stop {
  const entry = mirror.document(space, signalName(id));
  let version: unknown;
  const check = () => {
    const refusal = unreadableState(entry);
    if (refusal) return reader.end(refusal.error);
    if (entry.copy.version === undefined || entry.copy.version === version) return;
    version = entry.copy.version;
    reader.notify();
  };
  // A new watch makes the worker ask again for a refused space, and that verdict is the one that counts.
  let isAsking = !!entry.space.error;
  const release = mirror.hold(entry, () => isAsking || check());
  const answered = () => {
    isAsking = false;
    check();
  };
  if (isAsking) bridge.call("flush").then(answered, answered);
  else check();
  return () => {
    release();
    mirror.discard(entry);
  };
}
