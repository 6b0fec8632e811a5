import type { DID } from "../../../protocol/identity/did.ts";
import { type Grantee, isNamed } from "../../../protocol/access/grantees.ts";
import type { AccessChange } from "../../../protocol/access/access_list.ts";
import type { Commit } from "../../../protocol/document/commit.ts";
import { authorOf } from "./author.ts";
import type { Attempt, CommitHook } from "../commit/commit_hook.ts";
import type { Context } from "../rounds/context.ts";
import { entriesOf } from "../cache/list_state.ts";
import { AccessEdit, type AccessIntent, type Change } from "./access_edit.ts";
import { covers, scheduleOf } from "./grant_schedule.ts";
import { hadWritersKey, noteHomeWriters } from "./home_writers.ts";
import { isMember } from "./levels.ts";
import { spacesForEndOfOwner } from "./owner_end.ts";
import { mayGive } from "./owner_rules.ts";
import { TERMS, termsIn } from "./terms.ts";

/**
 * Adds a change of access to a commit, and returns the earliest end of a grant that it sets. The list and
 * the terms must be loaded. Throws if the change is not valid.
 */
export function editAccess(context: Context, attempt: Attempt, intent: AccessIntent): number {
  const state = { space: attempt.space, terms: termsIn(attempt.document(TERMS)) };
  const edit = new AccessEdit(context, state, intent);
  noteHomeWriters(attempt, edit);
  attempt.changeList(edit);
  if (edit.termsPatch.length > 0) attempt.write(TERMS, edit.termsPatch);
  return edit.due;
}

/** Carries out the grants, revokes and invites in clients' commits. */
export function accessCommits(context: Context): CommitHook {
  return {
    needs({ access, invites, erase, as }, { openIn, actor }, load) {
      // An earlier commit of the batch can make the whole tree depend on this list.
      if (erase || access?.some(([grantee]) => !isNamed(grantee))) {
        load.visits(openIn!.tree?.graph.size ?? 0);
      }
      if (!access && !invites) return;
      load.content(openIn!.listDocument.key);
      load.content(TERMS);
      load.content(hadWritersKey(openIn!.did));
      context.quota.forget(openIn!);
      if (!mayGive({ access: access?.map(toChange), invites, cause: "change" })) return;
      for (const space of spacesForEndOfOwner(openIn!, as ?? actor.principal)) {
        load.content(TERMS, space);
      }
    },
    check(commit, session, attempt) {
      const { access, invites, writes } = commit;
      if (!access && !invites) return;
      // Taking access away passes any limit, except that strangers can't be added to a list that is full.
      attempt.isExempt = (writes.length === 0 || !!commit.writesOnlyReceipt) &&
        givesNothing(commit, attempt) &&
        (hasRoom(context, attempt) || namesNoStranger(commit, attempt));
      editAccess(context, attempt, {
        access: access?.map(toChange),
        invites,
        ...authorOf(commit, session),
        cause: "change",
      });
    },
  };
}

function toChange([grantee, level, until]: AccessChange): Change {
  return level === "CLEAR"
    ? [grantee, null, undefined, { rejoins: true }]
    : [grantee, level, until];
}

/** Whether a commit only revokes, lowers, shortens, clears and withdraws. Ask before its edit is made. */
function givesNothing({ access = [], invites = [] }: Commit, attempt: Attempt): boolean {
  const list = entriesOf(attempt.space.list);
  const { endings = {} } = termsIn(attempt.document(TERMS));
  return invites.every(([, terms]) => !terms) && access.every(([grantee, level, until]) => {
    if (level === "CLEAR") return true;
    const entry = Object.hasOwn(list, grantee) || !isNamed(grantee) ? grantee : "*";
    return !level ||
      scheduleOf(list[entry], endings[entry]).some((held) => covers(held, { level, until }));
  });
}

function hasRoom({ settings }: Context, attempt: Attempt): boolean {
  const { space: { listDocument, tree } } = attempt;
  const { documentBytes, entriesPerTree } = settings.limits;
  return (tree?.entries ?? 0) < entriesPerTree &&
    [listDocument.key, TERMS].every((key) => attempt.document(key).size < documentBytes);
}

/** Whether everyone whose access a commit changes is on the list, is a member or has a space of the tree open. */
function namesNoStranger({ access = [] }: Commit, { space }: Attempt): boolean {
  const isStranger = (grantee: Grantee): grantee is DID =>
    isNamed(grantee) && !Object.hasOwn(entriesOf(space.list), grantee) &&
    !isMember(space, grantee) && !space.tree?.sessions.get(grantee).size;
  const unnamed = new Set(access.map(([grantee]) => grantee).filter(isStranger));
  if (unnamed.size === 0) return true;
  for (const { actor } of space.sessions.values()) unnamed.delete(actor.principal);
  return unnamed.size === 0;
}
