import { type Level, permits } from "../../../protocol/access/access_list.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { AuthorizationError } from "../../../protocol/errors/errors.ts";
import type { SpaceEntry } from "../../../protocol/access/directory.ts";
import { type Invite, inviteId } from "../../../protocol/access/invites.ts";
import type { Context } from "../rounds/context.ts";
import type { RunStepInSpace } from "../rounds/steps.ts";
import { accessIn, pathOf } from "../access/levels.ts";
import { allows, barOn } from "../access/policy.ts";
import type { Space } from "../cache/space.ts";
import type { AccessIntent } from "../access/access_edit.ts";
import { editAccess } from "../access/access_commits.ts";
import type { Attempt } from "../commit/commit_hook.ts";
import { commitOwn } from "../commit/own_commit.ts";
import { covers, entryFor, extended, scheduleOf } from "../access/grant_schedule.ts";
import { loadTerms, type StoredInvite, TERMS, type Terms, termsIn } from "../access/terms.ts";
import { endOfOwner, spacesForEndOfOwner } from "../access/owner_end.ts";

/** How many invites one task looks at. */
export const INVITES_IN_A_STEP = 250;

/** The same whatever is wrong with it, and whether or not its space exists. */
function notValid(): AuthorizationError {
  return new AuthorizationError(
    "The invite is not valid: it may have expired, been used or been withdrawn",
    { code: "invite" },
  );
}

/** Why an invite can never be accepted again, if it can't. */
function whySpent({ clock }: Context, invite: StoredInvite): string | undefined {
  if (invite.expires <= clock.now()) return "it has expired";
  if (invite.used >= invite.uses) return "it is used up";
}

/** Why an invite can't be accepted by anyone now, if it can't. */
function whyDead(context: Context, space: Space, invite: StoredInvite): string | undefined {
  const isOwner = allows(context.settings, { space, principal: invite.by, needs: "OWNER" });
  return whySpent(context, invite) ?? (isOwner ? undefined : "its maker is no owner");
}

/** Whether a principal whom a list does not name would only lose by an entry of their own at `level`. */
function wouldOnlyLower(space: Space, principal: DID, level: Level): boolean {
  const [[holder, grantee]] = pathOf(space, principal);
  // An entry hides nothing from the owner of an ancestor, and puts them in this space's group.
  if (holder !== space) return false;
  // Those who come in by "*" are not in the group either, and its role is what they are invited to.
  if (grantee === "*" && space.tree?.graph.isGroup(space.did)) return false;
  return !permits(level, accessIn(space, principal));
}

async function termsOf(context: Context, space: Space): Promise<Terms> {
  await loadTerms(context, [space]);
  return termsIn(space.documents.get(TERMS)!);
}

/** Call it from a task, so that of two who race for one use the second sees the first. */
export async function acceptInvite(
  context: Context,
  space: Space,
  { principal, via, secret }: { principal: DID; via?: DID; secret: string },
): Promise<SpaceEntry> {
  const { invites = {}, lowered = {}, endings = {} } = await termsOf(context, space);
  const refusal = (cause: string) => {
    context.settings.log({ event: "invite.refused", space: space.did, principal, cause });
    return notValid();
  };
  const id = inviteId(secret);
  const invite = invites[id];
  const barred = barOn(context.settings, principal);
  if (barred || !invite || typeof space.list !== "object" || space.isBeingDeleted) {
    throw refusal(barred ?? "there is no such invite");
  }
  if (space.tree?.graph.isRevokedAbove(space.did, principal)) {
    throw refusal("the principal was revoked in an ancestor");
  }
  const { did, parent } = space;
  const joined = () => ({
    space: did,
    level: accessIn(space, principal) as Level,
    ...parent && { parent },
  });
  const had = accessIn(space, principal);
  const dead = whyDead(context, space, invite);
  const isRepeat = invite.accepted[principal];
  const isLowered = lowered[principal] > invite.number;
  const isNamed = Object.hasOwn(space.list, principal);
  const schedule = scheduleOf(space.list[principal], endings[principal]);
  await loadTerms(context, spacesForEndOfOwner(space, invite.by));
  const makersEnd = endOfOwner(context.settings, space, invite.by);
  const until = makersEnd
    ? Math.min(makersEnd, invite.accessUntil ?? Infinity)
    : invite.accessUntil;
  const offer = { level: invite.level, until };
  const addsNothing = isLowered
    ? permits(had, invite.level)
    : isNamed
    ? schedule.some((held) => covers(held, offer))
    : wouldOnlyLower(space, principal, invite.level);
  if (had !== "none" && (isRepeat || (!dead && addsNothing))) return joined();
  if (dead) throw refusal(dead);
  if (isRepeat || isLowered) {
    throw refusal("the principal was revoked or lowered after it was made");
  }

  const rejoins = isNamed ? endings[principal]?.rejoins : had !== "none" || undefined;
  const intent: AccessIntent = {
    access: [[principal, ...entryFor(extended(schedule, offer), rejoins)]],
    also: [["increment", ["invites", id, "used"], 1], ["set", [
      "invites",
      id,
      "accepted",
      principal,
    ], true]],
    cause: "invite",
    by: invite.by,
    via,
  };
  await context.quota.load(space);
  const edit = (attempt: Attempt) => editAccess(context, attempt, intent);
  await commitOwn(context, (stage) => stage.applyOwn(space, edit), { spaces: [space] });
  return joined();
}

/**
 * Hands `take` each invite that can be accepted, oldest first. Those of a maker who is barred, or who has
 * lost ownership by another space's list, count too: they come back with their maker, unless withdrawn.
 */
export async function readInvites(
  runStep: RunStepInSpace,
  take: (invite: Invite) => void,
): Promise<void> {
  let ids: string[] | undefined;
  for (let start = 0; !ids || start < ids.length; start += INVITES_IN_A_STEP) {
    await runStep(async (space, context) => {
      const { invites = {} } = await termsOf(context, space);
      for (const id of (ids ??= Object.keys(invites)).slice(start, start + INVITES_IN_A_STEP)) {
        if (!Object.hasOwn(invites, id) || whySpent(context, invites[id])) continue;
        const { number: _number, accepted: _accepted, ...invite } = invites[id];
        take({ id, ...invite });
      }
    });
  }
}
