import type { Version } from "../../../protocol/document/commit.ts";
import type { ErrorData } from "../../../protocol/errors/error_data.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import type { Session, Watch } from "./session.ts";
import { encodePatch } from "../cache/large_values.ts";

// What a watch is sent. These are written by hand, so that a value is encoded once for all.

export function sendDocument(
  { id, session }: Watch,
  version: Version,
  text: string | undefined,
): void {
  const start = `{"type":"watch/document","watch":${id},"version":"${version}"`;
  if (text === undefined) session.peer.outbox.sendText(`${start}}`);
  else session.peer.outbox.sendShared(`${start},"value":`, text);
}

export function sendChange(
  watches: Iterable<Watch>,
  { base, version, patch }: { base: Version; version: Version; patch: Patch | string },
  except?: Session,
): void {
  let tail: string | undefined;
  for (const { id, session } of watches) {
    if (session === except) continue;
    tail ??= `,"base":"${base}","version":"${version}","patch":${
      typeof patch === "string" ? patch : encodePatch(patch)
    }`;
    session.peer.outbox.sendShared(`{"type":"watch/change","watch":${id}`, tail);
  }
}

export function refuseWatch(watch: Watch, error: ErrorData): void {
  watch.session.peer.outbox.send({ type: "watch/refused", watch: watch.id, error });
  watch.session.unwatch(watch);
}
