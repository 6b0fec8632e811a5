import { ABSENT, type Commit } from "../../../protocol/document/commit.ts";
import {
  type DocumentName,
  documentName,
  idOf,
  scopeOf,
} from "../../../protocol/document/document_name.ts";
import { AuthorizationError, quote } from "../../../protocol/errors/errors.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import { idTaken, isReservedId, PIECE_INDEX } from "../../../protocol/pieces/pieces.ts";
import { isPieceItem } from "../../../protocol/query/items.ts";
import type { Session } from "../sessions/session.ts";
import type { CommitHook } from "../commit/commit_hook.ts";
import type { StagedDocument } from "../commit/staged_document.ts";

/** On a server that runs the patterns, only its serving runtime writes what belongs to a piece. */
export const PIECE_GUARD: CommitHook = {
  needs(commit, { peer }, load) {
    if (commit.writes.length === 0) return;
    load.content(PIECE_INDEX);
    for (const key of guardKeys(commit, peer.isServing)) load.head(key);
  },
  check(commit, session, attempt) {
    for (const key of guardPieces(session, commit, (key) => attempt.document(key))) {
      attempt.write(key, [["set", [], true]]);
    }
  },
};

/** Marks an id under which a client has written a private document, and so could have set up its state. */
const markerOf = (id: string): string => `!private ${id}`;

function isPrivate(name: DocumentName): boolean {
  return scopeOf(name) !== "space";
}

/** The ids that a patch to the index names. */
function idsIn(patch: Patch): string[] {
  return patch.map(([, [id]]) => String(id));
}

/** The keys, besides the index, whose heads `guardPieces` needs. */
function guardKeys({ writes }: Commit, serving: boolean): string[] {
  if (!serving) return writes.flatMap(([name]) => isPrivate(name) ? [markerOf(idOf(name))] : []);
  const index = writes.find(([name]) => name === PIECE_INDEX);
  return index ? idsIn(index[1]).flatMap((id) => [documentName(id), markerOf(id)]) : [];
}

/** Throws if a commit may not be made, and returns the keys of the markers that it must leave. */
function guardPieces(
  { space, peer }: Session,
  { writes }: Commit,
  find: (key: string) => StagedDocument,
): string[] {
  const isPiece = (id: string) => find(PIECE_INDEX).draft.peek([id]) !== undefined;
  const exists = (key: string) => find(key).version !== ABSENT;
  const markers = new Set<string>();
  for (const [name, patch] of writes) {
    if (peer.isServing) {
      const made = name === PIECE_INDEX ? idsIn(patch).filter((id) => !isPiece(id)) : [];
      const taken = made.find((id) => exists(documentName(id)) || exists(markerOf(id)));
      if (taken !== undefined) throw idTaken(space, taken);
      continue;
    }
    const id = idOf(name);
    if (isReservedId(id) || isPiece(id)) {
      const advice = isPieceItem(id)
        ? 'a collection with a ":" in its name is a piece\'s, so call a handler'
        : "call a handler";
      const message = `Only the server writes ${quote(id)}, since it runs the patterns: ${advice}`;
      throw new AuthorizationError(message, { code: "served", space });
    }
    if (isPrivate(name) && !exists(markerOf(id))) markers.add(markerOf(id));
  }
  return [...markers];
}
