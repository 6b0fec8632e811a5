// Versions can't be ordered, but the records of stamps that came with them can.
import type { Stamp, StampRecord } from "../../../protocol/document/stamp.ts";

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
