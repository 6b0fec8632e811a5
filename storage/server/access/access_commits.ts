import type { Attempt, CommitHook } from "../commit/commit_hook.ts";
import type { Context } from "../rounds/context.ts";
import { AccessEdit, type AccessIntent } from "./access_edit.ts";
import { TERMS, termsIn } from "./terms.ts";

/**
 * Adds a change of access to a commit, and returns the earliest end of a grant that it sets. The list and
 * the terms must be loaded. Throws if the change is not valid.
 */
export function editAccess(context: Context, attempt: Attempt, intent: AccessIntent): number {
  const state = {
    space: attempt.space.did,
    list: attempt.list,
    terms: termsIn(attempt.document(TERMS)),
  };
  const edit = new AccessEdit(context, state, intent);
  attempt.changeList(edit);
  if (edit.termsPatch.length > 0) attempt.write(TERMS, edit.termsPatch);
  return edit.due;
}

/** Carries out the grants, revokes and invites in clients' commits. */
export function accessCommits(context: Context): CommitHook {
  return {
    needs({ access, invites }, { openIn }, load) {
      if (!access && !invites) return;
      load.content(openIn!.listDocument.key);
      load.content(TERMS);
    },
    check({ access, invites, writes, as }, { actor }, attempt) {
      if (!access && !invites) return;
      editAccess(context, attempt, { access, invites, by: as ?? actor.principal, cause: "change" });
      // A revoke passes any limit.
      attempt.isExempt = writes.length === 0 &&
        ![...access ?? [], ...invites ?? []].some(([, given]) => given);
    },
  };
}
