// A client's side of a query: the window that the server sent, with its own pending writes on top.
import { LimitError } from "../errors/errors.ts";
import type { Json } from "../json/json.ts";
import type { Schema } from "../schema/parts.ts";
import { outdated, versioningOf } from "../schema/schema_version.ts";
import { cursorOf } from "./cursor.ts";
import type { PendingRows, Row } from "./pending_rows.ts";
import { MAX_OLDER_ITEMS } from "./limits.ts";
import { readRows } from "./shown_items.ts";
import { TOP } from "./sort_key.ts";
import type { Page, WindowFlags } from "./types.ts";
import type { WindowRows } from "./window_rows.ts";

export interface PageOptions {
  readonly pending?: PendingRows;
  readonly schema?: Schema;
}

/**
 * The page that a window gives, and whether the page is pending: it may still change without
 * a further write, because it shows a pending write or is short. Throws if the schema versions
 * of the collection's items allow no page.
 */
export function pageOf(
  rows: WindowRows,
  { pending, schema }: PageOptions = {},
): [Page<Json>, pending: boolean] {
  const { plan, window } = rows;
  if (schema) checkVersions(window, schema);
  const { all: sent, current, failures } = rows;
  const own = pending?.sorted ?? [];
  // A pending or older row past the window's end is left out: items that the server has not sent
  // may precede it.
  const end = window.more ? current.at(-1)?.key ?? "" : TOP;
  // A borrowed copy that belongs in the window and is not there has been changed or deleted since.
  const isOutdated = ({ id, borrowedKey }: Row) =>
    borrowedKey !== undefined && borrowedKey <= end && !Object.hasOwn(window.items, id);
  const kept: Row[] = [];
  let isPending = rows.isShort;
  let hasMore = false;
  for (let nextSent = 0, nextOwn = 0; !hasMore;) {
    const [theirs, ours] = [sent[nextSent], own[nextOwn]];
    const isOurs = !!ours && ours.key <= end && (!theirs || ours.key <= theirs.key);
    if (!isOurs && (!theirs || theirs.key > end)) break;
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
  for (const { item } of failures) {
    if (pending?.decides(item.id)) isPending = true;
    else invalid.push(item);
  }
  const last = hasMore ? kept.at(-1)!.key : window.more && end;
  const page = {
    items: Object.freeze(items),
    ...invalid.length > 0 && { invalid: Object.freeze(invalid) },
    ...last && { next: cursorOf(plan.order, last) },
    ...window.incomplete && { incomplete: true as const },
  };
  return [Object.freeze(page), isPending];
}

/** Throws if the schema versions of a collection's items allow no answer through `schema`. */
export function checkVersions({ newest = 1, unmigrated }: WindowFlags, schema: Schema): void {
  const known = versioningOf(schema)?.version ?? 1;
  if (newest > known) throw outdated(newest, known);
  if (unmigrated) throw tooManyOlder();
}

export function tooManyOlder(): LimitError {
  return new LimitError(
    `The query needs more items of older schema versions than it can hold (${MAX_OLDER_ITEMS}, ` +
      'or the bytes of one page): migrate the collection, or query by fields in "keeps"',
    { code: "unmigrated", max: MAX_OLDER_ITEMS },
  );
}
