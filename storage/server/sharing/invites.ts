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

/** Why an invite can't be accepted by anyone, if it can't. */
function whyDead(
  { settings, clock }: Pick<Context, "settings" | "clock">,
  space: Space,
  invite: StoredInvite,
): string | undefined {
  if (invite.expires <= clock.now()) return "it has expired";
  if (invite.used >= invite.uses) return "it is used up";
  if (!allows(settings, { space, principal: invite.by, needs: "OWNER" })) {
    return "its maker is no owner";
  }
}

async function termsOf(context: Context, space: Space): Promise<Terms> {
  await loadTerms(context, [space]);
  return termsIn(space.documents.get(TERMS)!);
}

/** Call it from a task, so that of two who race for one use the second sees the first. */
export async function acceptInvite(
  context: Context,
  space: Space,
  { principal, secret }: { principal: DID; secret: string },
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
  // An entry of their own would hide a higher level that they have by a group or by "*". It hides
  // nothing from the owner of an ancestor, who needs it to be in this space's group.
  const ownsAncestor = pathOf(space, principal)[0][0] !== space;
  const addsNothing = isLowered
    ? permits(had, invite.level)
    : isNamed
    ? schedule.some((held) => covers(held, offer))
    : had !== "none" && !ownsAncestor && !permits(invite.level, had);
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
  };
  await context.quota.load(space);
  const edit = (attempt: Attempt) => editAccess(context, attempt, intent);
  await commitOwn(context, (stage) => stage.applyOwn(space, edit), { spaces: [space] });
  return joined();
}

/**
 * Hands `take` each invite that can be accepted, oldest first. Those of a maker who is barred count too:
 * they come back with their maker, unless withdrawn.
 */
export async function readInvites(
  runStep: RunStepInSpace,
  take: (invite: Invite) => void,
): Promise<void> {
  let ids: string[] | undefined;
  for (let start = 0; !ids || start < ids.length; start += INVITES_IN_A_STEP) {
    await runStep(async (space, context) => {
      const { settings, clock } = context;
      const bars = { ...settings.bars, disabled: new Set<DID>(), unconfirmed: false };
      const unbarred = { settings: { ...settings, bars }, clock };
      const { invites = {} } = await termsOf(context, space);
      for (const id of (ids ??= Object.keys(invites)).slice(start, start + INVITES_IN_A_STEP)) {
        if (!Object.hasOwn(invites, id) || whyDead(unbarred, space, invites[id])) continue;
        const { number: _number, accepted: _accepted, ...invite } = invites[id];
        take({ id, ...invite });
      }
    });
  }
}
