// The rows of several spaces in one order, as far as that is known to lack none.
import type { DID } from "../identity/did.ts";
import type { Json } from "../json/json.ts";
import type { Row } from "../query/pending_rows.ts";
import { TOP } from "../query/sort_key.ts";
import type { InvalidItem } from "../query/types.ts";
import type { WindowRows } from "../query/window_rows.ts";
import type { Schema } from "../schema/parts.ts";
import type { Listing } from "./listing.ts";
import type { OwnRows } from "./own_writes.ts";
import { mergedKey } from "./space_plans.ts";
import type { SpaceItem } from "./types.ts";

/** The windows of a listing's spaces. A space that is loading or denied has none. */
export type Windows = ReadonlyMap<DID, WindowRows>;

interface Placed {
  readonly key: string;
  readonly space: DID;
  readonly row: Row;
  /** A pending write has changed or removed it. */
  readonly isReplaced?: boolean;
  /** What a schema last made of it. */
  read?: {
    readonly schema: Schema | undefined;
    readonly shown: SpaceItem<Json> | (InvalidItem & { readonly space: DID });
  };
}

/** A joined string is compared slowly the first time, so each row's is kept. */
const placedRows = new WeakMap<Row, Placed>();

function place(row: Row, space: DID): Placed {
  let placed = placedRows.get(row);
  if (!placed) placedRows.set(row, placed = { key: mergedKey(row.key, space), space, row });
  return placed;
}

const byKey = (a: { key: string }, b: { key: string }): number => a.key < b.key ? -1 : 1;

/** The key up to which a space's window has every item. */
function endOf(sent: WindowRows | undefined): string {
  return !sent ? "" : sent.window.more ? sent.current.at(-1)?.key ?? "" : TOP;
}

const isIn = (sent: WindowRows | undefined, id: string): boolean =>
  !!sent && Object.hasOwn(sent.window.items, id);

/** The acknowledged rows that a space's window does not reach yet, in order. */
function landedPast(sent: WindowRows | undefined, own: OwnRows | undefined): Row[] {
  if (!own?.landed.size) return [];
  const end = endOf(sent);
  return [...own.landed.values()].filter(({ id, key }) => key > end && !isIn(sent, id)).sort(byKey);
}

/** `end` is the last item that the listing counts. Past it, spaces that the listing does not name may have items. */
export function mergedRows(
  windows: Windows,
  { listing, own, limit }: { listing: Listing; own: ReadonlyMap<DID, OwnRows>; limit: number },
): { rows: Placed[]; end: string } {
  const spaces = [...new Set([...windows.keys(), ...own.keys()])]
    .filter((space) => !listing.within || listing.within[space] || windows.has(space))
    .map((space) => {
      const sent = windows.get(space);
      return { space, sent, landed: landedPast(sent, own.get(space)) };
    });
  let end = listing.more ? "" : TOP;
  for (const { space, sent, landed } of spaces) {
    const known = landed.length > 0 ? [...sent?.current ?? [], ...landed] : sent?.current ?? [];
    const last = known[Math.min(listing.counts[space] ?? 0, known.length) - 1];
    if (last && place(last, space).key > end) end = place(last, space).key;
  }
  const rows: Placed[] = [];
  for (const { space, sent, landed } of spaces) {
    const pending = own.get(space)?.pending;
    for (const confirmed of [sent?.all ?? [], landed]) {
      for (const row of confirmed) {
        const placed = place(row, space);
        if (placed.key > end) break;
        rows.push(pending?.decides(row.id) ? { ...placed, isReplaced: true } : placed);
      }
    }
    let room = limit + 1;
    for (const row of pending?.sorted ?? []) {
      if (room === 0 || place(row, space).key > end) break;
      // A borrowed copy that belongs in the window and is not there has been changed or deleted since.
      if (row.borrowedKey && row.borrowedKey <= endOf(sent) && !isIn(sent, row.id)) continue;
      rows.push(place(row, space));
      room--;
    }
  }
  return { rows: rows.sort(byKey), end };
}
