// A client's side of a query across spaces: the listed spaces' windows as one page, with its own writes on top.
import type { DID } from "../identity/did.ts";
import type { Json } from "../json/json.ts";
import { cursorOf } from "../query/cursor.ts";
import { checkVersions } from "../query/page.ts";
import type { Plan } from "../query/plan.ts";
import { readRows } from "../query/shown_items.ts";
import type { InvalidItem, Item } from "../query/types.ts";
import type { Schema } from "../schema/parts.ts";
import { isAwaited, type Listing } from "./listing.ts";
import { mergedRows, type Windows } from "./merged_rows.ts";
import type { OwnRows } from "./own_writes.ts";
import type { SpaceItem, SubtreePage } from "./types.ts";

export interface MergeOptions {
  readonly plan: Plan;
  readonly listing: Listing;
  readonly own?: ReadonlyMap<DID, OwnRows>;
  readonly schema?: Schema;
}

/** The item last returned for each of a space's, so that an unchanged one is the same object in the next page. */
const named = new WeakMap<Item<Json>, SpaceItem<Json>>();

/** Whether the server has yet to send some of what a listing promises, or has taken a listed space away. */
export function isBehind(windows: Windows, listing: Listing): boolean {
  return !!listing.filling ||
    (Object.keys(listing.counts) as DID[])
      .some((space) => windows.get(space)?.isShort ?? isAwaited(listing, space));
}

/** The page that the listed spaces' windows give, and whether it is pending. Throws as `pageOf` does. */
export function mergedPage(
  windows: Windows,
  { plan, listing, own = new Map(), schema }: MergeOptions,
): [SubtreePage<Json>, pending: boolean] {
  const items: SpaceItem<Json>[] = [];
  const invalid: (InvalidItem & { space: DID })[] = [];
  let isPending = isBehind(windows, listing);
  let { more: hasMore, incomplete } = listing;
  for (const [space, { window, failures }] of windows) {
    if (schema) checkVersions(window, schema);
    hasMore ||= window.more;
    incomplete ||= window.incomplete;
    for (const { item } of failures) {
      if (own.get(space)?.pending.decides(item.id)) isPending = true;
      else invalid.push({ space, ...item });
    }
  }
  const { rows, end } = mergedRows(windows, { listing, own, limit: plan.limit });
  let [count, last] = [0, ""];
  for (const placed of rows) {
    const { key, space, row, isReplaced } = placed;
    const isFull = count === plan.limit;
    // The page is pending if a pending write is in it, has removed an item from it, or is all that follows it.
    isPending ||= isFull ? !!row.isPending && !listing.more : !!(isReplaced || row.isPending);
    if (isReplaced) continue;
    hasMore ||= isFull;
    if (isFull) break;
    [count, last] = [count + 1, key];
    if (!placed.read || placed.read.schema !== schema) {
      const { items: [item], invalid: [unfit] } = readRows(plan, [row], schema);
      placed.read = { schema, shown: item ? withSpace(item, space) : { space, ...unfit } };
    }
    if ("error" in placed.read.shown) invalid.push(placed.read.shown);
    else items.push(placed.read.shown);
  }
  if (count < plan.limit && listing.more) last = end;
  const page = {
    items: Object.freeze(items),
    ...invalid.length > 0 && { invalid: Object.freeze(invalid) },
    ...hasMore && last && { next: cursorOf(plan.order, last) },
    ...incomplete && { incomplete },
  };
  return [Object.freeze(page), isPending];
}

function withSpace(item: Item<Json>, space: DID): SpaceItem<Json> {
  let known = named.get(item);
  if (known?.space !== space) named.set(item, known = Object.freeze({ space, ...item }));
  return known;
}
