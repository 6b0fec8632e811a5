// A client's side of a query across spaces: the listed spaces' windows as one page, with its own writes on top.
import type { DID } from "../identity/did.ts";
import type { Json } from "../json/json.ts";
import { cursorOf } from "../query/cursor.ts";
import { checkVersions } from "../query/page.ts";
import type { Row } from "../query/pending_rows.ts";
import type { Plan } from "../query/plan.ts";
import { readRows } from "../query/shown_items.ts";
import { TOP } from "../query/sort_key.ts";
import type { Item } from "../query/types.ts";
import type { WindowRows } from "../query/window_rows.ts";
import type { Schema } from "../schema/parts.ts";
import { isAwaited, type Listing } from "./listing.ts";
import type { OwnRows } from "./own_writes.ts";
import { mergedKey } from "./space_plans.ts";
import type { SpaceItem, SubtreePage } from "./types.ts";

export interface MergeOptions {
  readonly plan: Plan;
  readonly listing: Listing;
  readonly own?: ReadonlyMap<DID, OwnRows>;
  readonly schema?: Schema;
}

interface Placed {
  readonly key: string;
  readonly space: DID;
  readonly row: Row;
  /** A pending write has changed or removed it. */
  readonly isReplaced?: boolean;
}

/** The item last returned for each of a space's, so that an unchanged one is the same object in the next page. */
const named = new WeakMap<Item<Json>, SpaceItem<Json>>();
/** A joined string is compared slowly the first time, so each row's is kept. */
const placedRows = new WeakMap<Row, Placed>();

function place(row: Row, space: DID): Placed {
  let placed = placedRows.get(row);
  if (!placed) placedRows.set(row, placed = { key: mergedKey(row.key, space), space, row });
  return placed;
}

/** Whether the server has yet to send some of what a listing promises, or has taken a listed space away. */
export function isBehind(windows: ReadonlyMap<DID, WindowRows>, listing: Listing): boolean {
  return !!listing.filling ||
    (Object.keys(listing.counts) as DID[])
      .some((space) => windows.get(space)?.isShort ?? isAwaited(listing, space));
}

/**
 * The page that the listed spaces' `windows` give, and whether it is pending. A space that is loading or
 * denied has no window. Throws as `pageOf` does.
 */
export function mergedPage(
  windows: ReadonlyMap<DID, WindowRows>,
  { plan, listing, own, schema }: MergeOptions,
): [SubtreePage<Json>, pending: boolean] {
  // Past the last item that the listing counts, spaces that it does not name may have items.
  let end = listing.more ? "" : TOP;
  const found: Placed[] = [];
  const invalid: NonNullable<SubtreePage<Json>["invalid"]>[number][] = [];
  let isPending = isBehind(windows, listing);
  let isIncomplete = !!listing.incomplete;
  let hasMore = listing.more;
  for (const [space, { window, current }] of windows) {
    if (schema) checkVersions(window, schema);
    const last = current[Math.min(listing.counts[space], current.length) - 1];
    if (last && place(last, space).key > end) end = place(last, space).key;
    isIncomplete ||= !!window.incomplete;
    hasMore ||= window.more;
  }
  for (const [space, { all, failures }] of windows) {
    const pending = own?.get(space)?.pending;
    for (const row of all) {
      const placed = place(row, space);
      if (placed.key > end) break;
      found.push(pending?.decides(row.id) ? { ...placed, isReplaced: true } : placed);
    }
    for (const { item } of failures) {
      if (pending?.decides(item.id)) isPending = true;
      else invalid.push({ space, ...item });
    }
  }
  for (const [space, rows] of own ?? []) {
    if (listing.within && !listing.within[space]) continue;
    for (const row of ownRows(rows, windows.get(space), plan.limit + 1)) {
      const placed = place(row, space);
      if (placed.key <= end) found.push(placed);
    }
  }
  found.sort((a, b) => a.key < b.key ? -1 : 1);

  const items: SpaceItem<Json>[] = [];
  let [count, last] = [0, ""];
  for (const { key, space, row, isReplaced } of found) {
    const isFull = count === plan.limit;
    isPending ||= isFull ? !!row.isPending && !listing.more : !!(isReplaced || row.isPending);
    if (isReplaced) continue;
    if ((hasMore ||= isFull) && isFull) break;
    [count, last] = [count + 1, key];
    const { items: [item], invalid: [unfit] } = readRows(plan, [row], schema);
    if (item) items.push(withSpace(item, space));
    else invalid.push({ space, ...unfit });
  }
  if (count < plan.limit && listing.more) last = end;
  const page = {
    items: Object.freeze(items),
    ...invalid.length > 0 && { invalid: Object.freeze(invalid) },
    ...hasMore && last && { next: cursorOf(plan.order, last) },
    ...isIncomplete && { incomplete: true as const },
  };
  return [Object.freeze(page), isPending];
}

/** The first `limit` rows that a client's pending writes put in one space, and those that have just landed. */
function ownRows({ pending, landed }: OwnRows, sent: WindowRows | undefined, limit: number): Row[] {
  const isSent = (id: string) => !!sent && Object.hasOwn(sent.window.items, id);
  const end = !sent ? "" : sent.window.more ? sent.current.at(-1)?.key ?? "" : TOP;
  const rows = [...landed.values()].filter(({ id, key }) =>
    key > end && !isSent(id) && !pending.decides(id)
  );
  const most = rows.length + limit;
  for (const row of pending.sorted) {
    if (rows.length === most) break;
    // A borrowed copy that belongs in the window and is not there has been changed or deleted since.
    if (row.borrowedKey === undefined || row.borrowedKey > end || isSent(row.id)) rows.push(row);
  }
  return rows;
}

function withSpace(item: Item<Json>, space: DID): SpaceItem<Json> {
  let known = named.get(item);
  if (known?.space !== space) named.set(item, known = Object.freeze({ space, ...item }));
  return known;
}
