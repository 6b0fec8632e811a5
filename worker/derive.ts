import type { Stop } from "../protocol/async/listeners.ts";
import { documentName } from "../protocol/document/document_name.ts";
import { toErrorData } from "../protocol/errors/error_data.ts";
import type { DID } from "../protocol/identity/did.ts";
import { diff } from "../protocol/json/diff.ts";
import type { Json } from "../protocol/json/json.ts";
import type { Derivation, WorkerEvent } from "../protocol/threads/worker_messages.ts";
import { membersIn, ownAccess } from "../runner/builder/space_access.ts";
import { DocumentCell } from "../runner/cells/cell.ts";
import { type NO_PIECE, sinkDerived } from "../runner/pieces/output_sink.ts";
import type { Runtime } from "../runner/runtime.ts";

/** Keeps one of the host's derived values current, and sends each change as a patch. */
export function derive(
  runtime: Runtime,
  { id, space, what }: { id: number; space: DID; what: Derivation },
  send: (event: WorkerEvent) => void,
): Stop {
  let sent: Json | undefined;
  return sinkDerived(runtime, readerOf(runtime, space, what), ({ phase, value, error }) => {
    if (phase === "failed") send(["failed", id, toErrorData(error)]);
    else send(["derived", id, diff(sent, value), phase]);
    sent = value;
  });
}

function readerOf(
  runtime: Runtime,
  space: DID,
  what: Derivation,
): () => Json | undefined | typeof NO_PIECE {
  switch (what[0]) {
    case "access":
    case "members": {
      const builder = what[0] === "access" ? ownAccess : membersIn;
      const standing = runtime.computed(() => builder(space) as Json | undefined);
      return () => standing.get();
    }
    case "follow": {
      const [, id, scope, path] = what;
      const address = { space, id, scope, name: documentName(id, scope), path, schema: null };
      const cell = new DocumentCell<Json>(runtime, address);
      return () => cell.get();
    }
    case "piece":
    case "output":
      return () => runtime.pieces.outputOf(space, what[1], what[2]);
  }
}
