// A client's side of a query: the window that the server sent, with its own pending writes on top.
import type { Json } from "../json/json.ts";
import type { Schema } from "../schema/parts.ts";
import { cursorOf } from "./cursor.ts";
import { byKey, type PendingRows, type Row } from "./pending_rows.ts";
import type { Plan } from "./plan.ts";
import { readRows } from "./shown_items.ts";
import { keyOfItem, TOP } from "./sort_key.ts";
import type { Page, QueryWindow } from "./types.ts";

export interface PageOptions {
  readonly pending?: PendingRows;
  readonly schema?: Schema;
}

/** Each window's rows in order. A window is frozen, and only ever read in one order. */
const sortedRows = new WeakMap<QueryWindow["items"], readonly Row[]>();
/** The row for each entry of a window. An unchanged entry is the same object in the next window. */
const rowsByEntry = new WeakMap<object, Row>();

function rowsOf(plan: Plan, { items }: QueryWindow): readonly Row[] {
  let rows = sortedRows.get(items);
  if (rows) return rows;
  rows = Object.entries(items).map(([id, entry]) => {
    let row = rowsByEntry.get(entry);
    if (!row) {
      rowsByEntry.set(
        entry,
        row = { id, value: entry[1], key: keyOfItem(plan.order, id, entry[1]) },
      );
    }
    return row;
  }).sort(byKey);
  sortedRows.set(items, rows);
  return rows;
}

/** Whether the window lacks items that the query asks for, or the server is still working on it. */
export function isShort(plan: Plan, window: QueryWindow): boolean {
  return !!window.filling || (window.more && rowsOf(plan, window).length < plan.limit);
}

/**
 * The page that a frozen window gives, and whether the page is pending: it may still change without
 * a further write, because it shows a pending write or is short.
 */
export function pageOf(
  plan: Plan,
  window: QueryWindow,
  { pending, schema }: PageOptions = {},
): [Page<Json>, pending: boolean] {
  const sent = rowsOf(plan, window);
  const own = pending?.sorted ?? [];
  // A pending row past the window's end is left out: items that the server has not sent may precede
  // it.
  const end = window.more ? sent.at(-1)?.key ?? "" : TOP;
  // A borrowed copy that belongs in the window and is not there has been changed or deleted since.
  const isOutdated = ({ id, borrowedKey }: Row) =>
    borrowedKey !== undefined && borrowedKey <= end && !Object.hasOwn(window.items, id);
  const kept: Row[] = [];
  let isPending = isShort(plan, window);
  let hasMore = false;
  for (let nextSent = 0, nextOwn = 0; !hasMore;) {
    const [theirs, ours] = [sent[nextSent], own[nextOwn]];
    const isOurs = !!ours && ours.key <= end && (!theirs || ours.key <= theirs.key);
    if (!isOurs && !theirs) break;
    const isFull = kept.length === plan.limit;
    const isReplaced = !isOurs && !!pending?.decides(theirs.id);
    if (isOurs) nextOwn++;
    else nextSent++;
    // The page is pending if a pending write is in it, has removed an item from it, or is all that
    // follows it.
    isPending ||= isFull ? isOurs && !window.more : isOurs || isReplaced;
    if (isReplaced || (isOurs && isOutdated(ours))) continue;
    if (isFull) hasMore = true;
    else kept.push(isOurs ? ours : theirs);
  }
  const { items, invalid } = readRows(plan, kept, schema);
  const last = hasMore ? kept.at(-1)!.key : window.more && end;
  const page = {
    items: Object.freeze(items),
    ...invalid.length > 0 && { invalid: Object.freeze(invalid) },
    ...last && { next: cursorOf(plan.order, last) },
  };
  return [Object.freeze(page), isPending];
}
