// Versions can't be ordered, but the records of stamps that came with them can.
import type { Stamp, StampRecord } from "../../../protocol/document/stamp.ts";
import type { Head } from "./layout.ts";

const MAX_ADVANCES = 32;

/** The `advances` of the head that follows `head`, and has `stamps`. */
export function advancesTo(
  head: Head | undefined,
  stamps: StampRecord | undefined,
): Head["advances"] {
  // The head of a denial may have the revision of the documents that are stored after it.
  if (!head?.space) return undefined;
  const added = Object.entries(stamps?.tabs ?? {}).flatMap(([tab, { n }]) => {
    const before = head.stamps?.tabs?.[tab]?.n ?? 0;
    return n > before ? [[tab, before, head.revision] as const] : [];
  });
  return [...head.advances ?? [], ...added].slice(-MAX_ADVANCES);
}

/** A revision up to which no stored document included the write. */
export function lackedThrough(head: Head | undefined, [tab, n]: Stamp): number {
  return head?.advances?.findLast(([other, before]) => other === tab && before < n)?.[2] ?? 0;
}
