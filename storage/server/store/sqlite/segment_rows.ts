// The table `change_log`. A row is a segment: some entries of one space, or of the lists of one tree.
// Segments overlap, but each lies within one window of positions, and is named by its last position.
// The newest rows are in no index, and may be mixed: they have no tree, and entries of many spaces.
import type { LoggedChange } from "../change_log.ts";
import { packSegment, unpackSegment } from "../change_segment.ts";

/** Part of the store's format. */
const WINDOW = 2_048;

export interface SegmentRow {
  readonly position: number;
  readonly entries: string | null;
}

export function windowEnd(position: number): number {
  return Math.ceil(position / WINDOW) * WINDOW;
}

/** The entries must be of one window, from whose start their offsets count. */
export function packRow(entries: readonly LoggedChange[]): string {
  return packSegment(entries, windowEnd(entries[0].position) - WINDOW);
}

export function entriesOfRow({ position, entries }: SegmentRow): LoggedChange[] {
  return entries === null ? [] : unpackSegment(entries, windowEnd(position) - WINDOW);
}

/** Splits entries that are in order. */
export function byWindow(entries: Iterable<LoggedChange>): LoggedChange[][] {
  const windows: LoggedChange[][] = [];
  let end = 0;
  for (const entry of entries) {
    if (entry.position > end) {
      windows.push([]);
      end = windowEnd(entry.position);
    }
    windows.at(-1)!.push(entry);
  }
  return windows;
}
