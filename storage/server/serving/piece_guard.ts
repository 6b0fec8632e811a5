import { ABSENT, type Commit } from "../../../protocol/document/commit.ts";
import {
  type DocumentName,
  documentName,
  idOf,
  scopeOf,
} from "../../../protocol/document/document_name.ts";
import { instanceKey } from "../../../protocol/document/instance_key.ts";
import { AuthorizationError, quote } from "../../../protocol/errors/errors.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import { idTaken, isReservedId, PIECE_INDEX } from "../../../protocol/pieces/pieces.ts";
import { isPieceItem } from "../../../protocol/query/items.ts";
import type { Settings } from "../../endpoint/settings.ts";
import { mayWrite } from "../sessions/admission.ts";
import type { Session } from "../sessions/session.ts";
import type { Attempt, CommitHook } from "../commit/commit_hook.ts";
import {
  deletesAll,
  isMarked,
  markableAt,
  markablesOfServed,
  markIfNew,
  writtenBeforePiece,
} from "./reader_markers.ts";

/** On a server that runs the patterns, only its serving runtime writes what belongs to a piece. */
export function pieceGuard(settings: Settings): CommitHook {
  return {
    needs(commit, session, load) {
      const keys = session.peer.isServing ? servedKeys(commit) : clientKeys(commit, session);
      if (commit.writes.length > 0 || keys.length > 0) load.content(PIECE_INDEX);
      for (const key of keys) load.head(key);
    },
    check(commit, session, attempt) {
      if (session.peer.isServing) checkServed(commit, attempt);
      else checkClient(commit, attempt, { session, settings });
    },
  };
}

/** Marks an id under which a writer has written a private document, and so could have set up its state. */
const markerOf = (id: string): string => `!private ${id}`;

function isPrivate(name: DocumentName): boolean {
  return scopeOf(name) !== "space";
}

function isPiece(attempt: Attempt, id: string): boolean {
  return attempt.document(PIECE_INDEX).draft.peek([id]) !== undefined;
}

function exists(attempt: Attempt, key: string): boolean {
  return attempt.document(key).version !== ABSENT;
}

/** The ids that a commit's patch to the index names. */
function indexedIds({ writes }: Commit): string[] {
  const patch: Patch = writes.find(([name]) => name === PIECE_INDEX)?.[1] ?? [];
  return patch.map(([, [id]]) => String(id));
}

/** The keys, besides the index, whose heads `checkServed` needs. */
function servedKeys(commit: Commit): string[] {
  return [
    ...indexedIds(commit).flatMap((id) => [documentName(id), markerOf(id)]),
    ...markablesOfServed(commit).map(({ marker }) => marker),
  ];
}

/** The keys, besides the index, whose heads `checkClient` needs. */
function clientKeys({ writes }: Commit, { actor }: Session): string[] {
  return writes.flatMap(([name]) => {
    if (!isPrivate(name)) return [];
    const own = markableAt(instanceKey(name, actor));
    return [markerOf(idOf(name)), ...own ? [own.marker] : []];
  });
}

/** Throws if the serving runtime would make a piece of, or rely on, what a client has written. */
function checkServed(commit: Commit, attempt: Attempt): void {
  const space = attempt.space.did;
  const made = new Set(indexedIds(commit).filter((id) => !isPiece(attempt, id)));
  for (const id of made) {
    if (exists(attempt, documentName(id)) || exists(attempt, markerOf(id))) {
      throw idTaken(space, id);
    }
  }
  for (const used of markablesOfServed(commit)) {
    if (isMarked(attempt, used) && (made.has(used.id) || isPiece(attempt, used.id))) {
      throw writtenBeforePiece(space, used);
    }
  }
}

/** Throws if a client may not make a commit, and otherwise keeps the markers in step with it. */
function checkClient(
  { writes }: Commit,
  attempt: Attempt,
  { session, settings }: { session: Session; settings: Settings },
): void {
  const markers = new Set<string>();
  for (const [name, patch] of writes) {
    const id = idOf(name);
    const own = isPrivate(name) ? markableAt(instanceKey(name, session.actor)) : undefined;
    if (own && deletesAll(patch) && isMarked(attempt, own)) {
      attempt.write(own.marker, [["delete", []]]);
    } else if (isReservedId(id) || isPiece(attempt, id)) {
      const advice = isPieceItem(id)
        ? 'a collection with a ":" in its name is a piece\'s, so call a handler'
        : "call a handler";
      const message = `Only the server writes ${quote(id)}, since it runs the patterns: ${advice}`;
      throw new AuthorizationError(message, { code: "served", space: session.space });
    } else if (isPrivate(name) && !exists(attempt, markerOf(id))) {
      if (mayWrite(settings, session)) markers.add(markerOf(id));
      else if (own) markIfNew(attempt, own, patch);
    }
  }
  for (const key of markers) attempt.write(key, [["set", [], true]]);
}
