// The client's side of the change feed. It is loaded on demand, so a page that follows none does not carry it.
import type { Stop } from "../../protocol/async/listeners.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { Change, ChangesOptions } from "../../protocol/feed/change.ts";
import type { ChangePage } from "../../protocol/feed/page.ts";
import { PageReader } from "../../protocol/feed/page_reader.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Core } from "../core/core.ts";
import "../handles/common_chunk.ts";

/** Where a feed's signal is watched, and how its pages are read. */
export interface FeedSource {
  readonly space: DID;
  readonly name: DocumentName;
  read(after: string | undefined): Promise<ChangePage>;
}

export async function* followChanges<T>(
  core: Core,
  source: FeedSource,
  { after, signal }: ChangesOptions,
): AsyncGenerator<Change<T>, void> {
  signal?.throwIfAborted();
  const reader = new PageReader(source.read);
  const abort = () => reader.end(signal!.reason);
  signal?.addEventListener("abort", abort);
  const stopWatching = watchSignal(core, reader, source);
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
    stopWatching();
    reader.end(new Error("The feed was left"));
  }
}

/** Tells `reader` of each new value of its signal, and ends it once the space or the signal is refused. */
function watchSignal({ mirror, bridge }: Core, reader: PageReader, source: FeedSource): Stop {
  const entry = mirror.document(source.space, source.name);
  let version: unknown;
  const check = () => {
    const refusal = entry.space.error ?? entry.error;
    if (refusal) return reader.end(refusal);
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
