// A session's watermark ends with its client. A write that outlives its client on a device carries a
// stamp, by which the server applies it at most once, whichever session delivers it.
import type { DocumentName } from "./document_name.ts";

/**
 * Names a write: the tab that made it, and its number among that tab's writes to the space, from 1.
 * Nobody will ask what became of the tab's writes before `oldest`, which is 0 if another tab sends it.
 * That tab adds `sentSince`, the earliest retention period in which it may have been sent before, if it may.
 */
export type Stamp = readonly [tab: string, n: number, oldest: number, sentSince?: number];

/** What one tab's writes have done in one space. */
export type TabRecord = {
  /** The last that was applied. */
  readonly n: number;
  /** The retention period in which that was. */
  readonly era: number;
  /** The earlier ones that were not applied. */
  readonly gaps?: readonly (readonly [first: number, last: number])[];
  /** Gaps up to this number are no longer listed. */
  readonly forgotten?: number;
};

/** The stamps that the server has applied for one principal in one space. */
export type StampRecord = {
  readonly tabs?: Readonly<Record<string, TabRecord>>;
  /** The latest retention period of a tab that is no longer listed. */
  readonly forgotten?: number;
  /** The latest retention period in which a tab sent writes that its failing store went on calling unsent. */
  readonly doubted?: number;
};

/** The view of the watcher's own `StampRecord`. It changes in the frame of the commit. */
export const STAMPS_VIEW: DocumentName = 'view:["stamps"]';

/** `open`: the write can still be delivered. `skipped`: a later one was applied, and this one was not. */
export type Fate = "open" | "applied" | "skipped" | "unknown";

/** `sentSince` is the earliest retention period in which the write can have been sent, if it can have been. */
export function fateOf(
  { tabs = {}, forgotten }: StampRecord,
  { tab, n, sentSince }: { tab: string; n: number; sentSince: number | undefined },
): Fate {
  if (!Object.hasOwn(tabs, tab)) return sentSince! <= forgotten! ? "unknown" : "open";
  const record = tabs[tab];
  if (n > record.n) return "open";
  if (n <= record.forgotten!) return "unknown";
  return record.gaps?.some(([first, last]) => first <= n && n <= last) ? "skipped" : "applied";
}

/** Whether the write had been decided when the record was made. */
export function hasStamp(record: StampRecord | undefined, [tab, n]: Stamp): boolean {
  return (record?.tabs?.[tab]?.n ?? 0) >= n;
}

/** Whether `record` has a write that `other` lacks. */
export function isAhead(record: StampRecord | undefined, other: StampRecord | undefined): boolean {
  return Object.entries(record?.tabs ?? {}).some(([tab, { n, era }]) =>
    other?.tabs?.[tab] ? n > other.tabs[tab].n : !(era <= other?.forgotten!)
  );
}
