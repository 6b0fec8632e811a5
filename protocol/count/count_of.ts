// A client's side of a count: what the server counted, with older items and pending writes on top.
import type { Json } from "../json/json.ts";
import { checkVersions } from "../query/page.ts";
import { sortKey } from "../query/sort_key.ts";
import type { Scalar } from "../query/types.ts";
import type { Schema } from "../schema/parts.ts";
import { type CountPlan, TOTAL } from "./count_plan.ts";
import { addTo, type PendingCounts } from "./pending_counts.ts";
import type { CountDocument, Counts } from "./types.ts";

/**
 * The count that a view's document gives, and whether it may still change without a further write.
 * Throws if the schema versions of the collection's items allow no count.
 */
export function countOf(
  plan: CountPlan,
  value: Json | undefined,
  { pending, schema }: { readonly pending?: PendingCounts; readonly schema?: Schema } = {},
): [count: number | Counts, pending: boolean] {
  const document = value as CountDocument;
  if (schema) checkVersions(document, schema);
  const counts = new Map(Object.entries(document.counts));
  for (const [id, item] of Object.entries(document.older ?? {})) {
    addTo(counts, plan.groupsOf(id, item), 1);
  }
  const [sums = [], hasWrites = false] = pending?.read() ?? [];
  for (const [group, sum] of sums) addTo(counts, [group], sum);
  // A device can have kept an item that is newer than its count, so a sum can be below zero.
  const count = plan.by === undefined ? Math.max(0, counts.get(TOTAL) ?? 0) : listOf(counts);
  return [count, hasWrites || !!document.filling];
}

export function listOf(counts: ReadonlyMap<string, number>): Counts {
  return [...counts].filter(([, count]) => count > 0)
    .map(([group, count]) => {
      const value: Scalar = JSON.parse(group);
      return [sortKey(value), { value, count }] as const;
    })
    .sort(([a], [b]) => a < b ? -1 : 1).map(([, entry]) => entry);
}
