import { isLevel, levelOfEntry } from "../../../protocol/access/access_list.ts";
import type {
  AccessExplanation,
  AccessReason,
  ListEntry,
} from "../../../protocol/access/explanation.ts";
import { type Grantee, isNamed } from "../../../protocol/access/grantees.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { accessIn, pathOf } from "../access/levels.ts";
import { allows, barOn, demand } from "../access/policy.ts";
import { loadTerms, TERMS, termsIn } from "../access/terms.ts";
import { entriesOf } from "../cache/list_state.ts";
import type { Space } from "../cache/space.ts";
import type { Context } from "../rounds/context.ts";

/** Why `principal` has the level that they have. Call it from a task, for an `asker` who may read the space. */
export async function explain(
  context: Context,
  space: Space,
  { asker, principal }: { asker: DID; principal: DID },
): Promise<AccessExplanation> {
  const { settings } = context;
  const asOwner = { space, principal: asker, needs: "OWNER" } as const;
  if (asker !== principal) demand(settings, asOwner);
  else if (!allows(settings, asOwner)) return { level: accessIn(space, principal), entries: [] };
  if (settings.serviceDids.has(principal)) {
    return { level: "OWNER", reason: "service", entries: [] };
  }
  if (barOn(settings, principal)) return { level: "none", reason: "disabled", entries: [] };

  const path = pathOf(space, principal);
  const reason = reasonFor(space, path[0]);
  const hidden = path.findIndex(([holder]) =>
    !allows(settings, { space: holder, principal: asker, needs: "READ" })
  );
  const shown = reason === "unlisted" ? [] : path.slice(0, hidden < 0 ? undefined : hidden);
  await loadTerms(context, shown.map(([holder]) => holder));
  const mayKnowEnd = (holder: Space) => allows(settings, { ...asOwner, space: holder });
  const entries = shown.map(([holder, grantee]): ListEntry => {
    const level = levelOfEntry(entriesOf(holder.list), grantee);
    const until = termsIn(holder.documents.get(TERMS)!).endings?.[grantee]?.at;
    const end = until !== undefined && mayKnowEnd(holder) && { until };
    return { space: holder.did, grantee, level: isLevel(level) ? level : null, ...end };
  });
  return { level: accessIn(space, principal), reason, entries };
}

function reasonFor(space: Space, [holder, grantee]: readonly [Space, Grantee]): AccessReason {
  const entry = entriesOf(holder.list)[grantee];
  if (grantee === "*") return isLevel(entry) ? "anyone" : "unlisted";
  if (entry === "NONE") return "revoked";
  if (holder !== space) return "ancestor";
  return isNamed(grantee) ? "named" : "group";
}
