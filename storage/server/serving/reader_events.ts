// What the server checks, whatever its runtime says, of an event whose sender lacks WRITE.
import type { Commit } from "../../../protocol/document/commit.ts";
import { documentName, idOf } from "../../../protocol/document/document_name.ts";
import { type Actor, instanceKey } from "../../../protocol/document/instance_key.ts";
import { outsidePiece, pieceOfDocument } from "../../../protocol/pieces/piece_data.ts";
import { PIECE_INDEX } from "../../../protocol/pieces/pieces.ts";
import { INTENT } from "../../../protocol/threads/serving_messages.ts";
import { allows } from "../access/policy.ts";
import type { Attempt, CommitHook } from "../commit/commit_hook.ts";
import type { Context } from "../rounds/context.ts";
import type { Events } from "./events.ts";
import { chargeReader, ledgerKey } from "./reader_allowance.ts";

const INTENTS = [documentName(INTENT, "session"), documentName(INTENT, "user")];

/** Holds a reader's effects to the data of the pieces that they called, and to their allowance. */
export function readerEvents(context: Context, events: Events): CommitHook {
  const senderOf = (commit: Commit): Actor | undefined => {
    const { needs, writes, answers, during, idempotency } = commit;
    const event = needs === "READ" && (writes.length > 0 || idempotency) && (answers ?? during);
    return event ? events.find(event)?.events[0].session.actor : undefined;
  };
  return {
    // A writer's ledger is loaded too, since a commit of the same batch may lower them.
    needs(commit, _session, load) {
      const sender = senderOf(commit);
      if (sender) load.content(ledgerKey(sender.principal));
    },
    review(commit, session, attempt) {
      const sender = senderOf(commit);
      if (!sender) return;
      const [{ principal }, { space }] = [sender, attempt];
      if (allows(context.settings, { space, principal, needs: "WRITE" })) return;
      for (const [name] of commit.writes) {
        const key = instanceKey(name, session.actor);
        const id = idOf(nameOf(key, sender) ?? name);
        const isAllowed = commit.during
          ? INTENTS.some((intent) => key === instanceKey(intent, sender))
          : !!nameOf(key, sender) && isOfCalledPiece(id, commit, attempt);
        if (!isAllowed) throw outsidePiece(space.did, id);
      }
      chargeReader(context, attempt, principal);
    },
  };
}

/** The name by which the sender reaches a stored document, unless it is someone else's. */
function nameOf(key: string, sender: Actor): string | undefined {
  if (key[0] === ":") return key;
  for (const scope of ["user", "session"] as const) {
    const prefix = documentName("", scope);
    const start = instanceKey(prefix, sender);
    if (key.startsWith(start)) return prefix + key.slice(start.length);
  }
}

function isOfCalledPiece(id: string, { pieces = [] }: Commit, attempt: Attempt): boolean {
  const piece = pieceOfDocument(id);
  return pieces.includes(piece) && attempt.document(PIECE_INDEX).draft.peek([piece]) !== undefined;
}
