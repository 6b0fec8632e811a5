// A writer's private document keeps its id from ever being a piece's. A reader must not have that
// power, so theirs leaves a marker among their own documents instead. It counts towards their
// allowance, and if the id becomes a piece's, keeps served code from relying on what they wrote.
import { ABSENT, type Commit } from "../../../protocol/document/commit.ts";
import { idOf, isKeyName } from "../../../protocol/document/document_name.ts";
import { AuthorizationError, quote } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import type { Attempt } from "../commit/commit_hook.ts";

/** The key of a private document whose id could be a piece's: its holder, its scope and its id. */
const PRIVATE_KEY = /^(did:\S* |@did:\S* \S* )(user|session):([^/]*)$/;

/** A private document that a reader could have written, and the key of its marker. */
export interface Markable {
  readonly key: string;
  readonly scope: string;
  readonly id: string;
  readonly marker: string;
}

export function markableAt(key: string): Markable | undefined {
  const [, holder, scope, id] = PRIVATE_KEY.exec(key) ?? [];
  return holder ? { key, scope, id, marker: `${holder}!${scope} ${id}` } : undefined;
}

/** The private documents that a commit of the serving runtime reads or writes. */
export function markablesOfServed({ reads = [], writes }: Commit): Markable[] {
  return [...reads, ...writes].flatMap(([name]) => isKeyName(name) && markableAt(idOf(name)) || []);
}

export function isMarked(attempt: Attempt, { marker }: Markable): boolean {
  return attempt.document(marker).version !== ABSENT;
}

/** Whether a patch ends by deleting its whole document. */
export function deletesAll(patch: Patch): boolean {
  const last = patch.at(-1);
  return last?.[0] === "delete" && last[1].length === 0;
}

/** Marks a document that a reader's patch makes. */
export function markIfNew(attempt: Attempt, document: Markable, patch: Patch): void {
  const isNew = attempt.document(document.key).version === ABSENT && !deletesAll(patch) &&
    patch.some(([kind]) => kind !== "delete");
  if (isNew) attempt.write(document.marker, [["set", [], true]]);
}

export function writtenBeforePiece(space: DID, { scope, id }: Markable): AuthorizationError {
  return new AuthorizationError(
    `You wrote the ${scope} document ${quote(id)} before it became a piece's state, ` +
      `so handlers can't trust it: delete it, and call again`,
    { code: "served", space },
  );
}
