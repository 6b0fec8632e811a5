import { type Entry, isLevel, levelOfEntry } from "../../../protocol/access/access_list.ts";
import { groupIn, isNamed, parentIn } from "../../../protocol/access/grantees.ts";
import type { ExportedList } from "../../../protocol/document/export.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { allows } from "../access/policy.ts";
import { loadTerms, TERMS, termsIn } from "../access/terms.ts";
import { entriesOf } from "../cache/list_state.ts";
import type { Space } from "../cache/space.ts";
import type { Context } from "../rounds/context.ts";

/** Call it from a task, for a `principal` who owns the space. */
export async function exportList(
  context: Context,
  space: Space,
  { principal, withAncestors }: { principal: DID; withAncestors?: boolean },
): Promise<ExportedList> {
  await loadTerms(context, [space]);
  const { did, parent, tree } = space;
  const { endings = {} } = termsIn(space.documents.get(TERMS)!);
  const list = entriesOf(space.list);
  const access: Record<string, Entry> = {};
  const revokedAbove = new Set<DID>();
  for (const key in list) {
    const group = groupIn(key);
    if (parentIn(key) || (group && !tree?.has(group))) continue;
    const level = levelOfEntry(list, key as DID);
    access[key] = isLevel(level) ? level : "NONE";
    if (isNamed(key) && tree?.graph.isRevokedAbove(did, key)) revokedAbove.add(key);
  }
  for (const ancestor of withAncestors && tree?.graph.ancestorsOf(did) || []) {
    const above = tree!.spaces.get(ancestor)!;
    if (!allows(context.settings, { space: above, principal, needs: "READ" })) continue;
    for (const [key, entry] of Object.entries(entriesOf(above.list))) {
      if (entry === "NONE" && isNamed(key)) revokedAbove.add(key);
    }
  }
  const ending = Object.entries(endings).filter(([key]) => isLevel(access[key]));
  return {
    ...parent && { parent },
    children: [...tree?.graph.childrenOf(did) ?? []].filter((child) => tree!.has(child)).sort(),
    access,
    until: Object.fromEntries(ending.map(([key, { at }]) => [key, at])),
    continues: ending.filter(([, { then, rejoins }]) => then || rejoins).map(([key]) => key),
    revokedAbove: [...revokedAbove],
  };
}
