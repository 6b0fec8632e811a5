import type { AccessExplanation, DID } from "../../../mod.ts";
import { groupOf, type Lists } from "./lists.ts";

export interface Question {
  readonly space: DID;
  readonly asker: DID;
  readonly principal: DID;
}

export function mayAsk(lists: Lists, { space, asker, principal }: Question): boolean {
  return lists.allows(space, asker, asker === principal ? "READ" : "OWNER");
}

/** Whether `explainAccess` may give this answer. Several entries can explain one level equally well. */
export function explains(lists: Lists, question: Question, answer: AccessExplanation): boolean {
  const { space, asker, principal } = question;
  const { level, reason } = lists.standing(space, principal);
  const { entries } = answer;
  if (!mayAsk(lists, question) || answer.level.toUpperCase() !== level) return false;
  if (!lists.allows(space, asker, "OWNER")) return !answer.reason && entries.length === 0;
  if (answer.reason !== reason) return false;
  if (reason === "unlisted") return entries.length === 0;

  const line = lists.lineOf(space);
  const holders = reason === "revoked" ? line : reason === "ancestor" ? line.slice(1) : [space];
  const isHidden = (holder: DID) => !lists.allows(holder, asker, "READ");
  if (entries.length === 0) return holders.some(isHidden);
  if (!holders.includes(entries[0].space) || (entries[0].level ?? "NONE") !== level) return false;
  if (
    ["named", "group"].includes(reason) && !groupOf(entries[0].grantee) !== (reason === "named")
  ) {
    return false;
  }
  return entries.every(({ space: holder, grantee, level, until }, i) => {
    const [listed, group, next] = [
      lists.entriesOf(holder)[grantee],
      groupOf(grantee),
      entries[i + 1],
    ];
    if (isHidden(holder) || listed?.level !== (level ?? "NONE")) return false;
    if (until !== (lists.allows(holder, asker, "OWNER") ? listed.until : undefined)) return false;
    if (!group) return !next && grantee === (reason === "anyone" ? "*" : principal);
    return lists.isInGroup(group, principal) && (next ? next.space === group : isHidden(group));
  });
}
