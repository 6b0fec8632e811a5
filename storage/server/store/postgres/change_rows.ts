// How the change log lies in the table `changes`. A write takes its positions from a sequence, in
// blocks. A row has one space's entries of one block, so that a purge removes whole rows.
import type { DID } from "../../../../protocol/identity/did.ts";
import { rootOf } from "../../../../protocol/identity/space_did.ts";
import { isPurgeable, type LoggedChange } from "../change_log.ts";
import { packSegment, unpackSegment } from "../change_segment.ts";

/** The positions in a block. Stored data depends on this. */
export const BLOCK = 256;

export interface ChangeRow {
  /** That of the first entry that the row was written with. The rows of one block interleave. */
  readonly position: number;
  readonly tree: DID;
  /** The space whose purge removes the row. A row of lists and deleted spaces has none. */
  readonly space: DID | undefined;
  readonly count: number;
  readonly entries: string;
}

export type PackedRow = Pick<ChangeRow, "position" | "entries">;

export const blockStart = (position: number): number => position - position % BLOCK;

/** The entries of each space must be in order. */
export function changeRows(entries: readonly LoggedChange[]): ChangeRow[] {
  const blocks = Map.groupBy(entries, ({ position }) => blockStart(position));
  return [...blocks].flatMap(([start, block]) => {
    const rows = Map.groupBy(
      block,
      (entry) => isPurgeable(entry) ? entry.space : `lists of ${rootOf(entry.space)}`,
    );
    return Array.from(rows.values(), (row) => ({
      position: row[0].position,
      tree: rootOf(row[0].space),
      space: isPurgeable(row[0]) ? row[0].space : undefined,
      count: row.length,
      entries: packSegment(row, start),
    }));
  });
}

export function entriesOf({ position, entries }: PackedRow): LoggedChange[] {
  return unpackSegment(entries, blockStart(position));
}
