import type { Position } from "../../../protocol/optimistic/position.ts";
import type { Fifo } from "../../../protocol/util/fifo.ts";
import type { Redelivery } from "../../replica/write_keeper.ts";
import type { StoredWrite } from "./stored_write.ts";

/** A write that this tab delivers: its own, or one that it has adopted. */
export interface Entry {
  write: StoredWrite;
  /** Absent for a request or an adopted write, which is stored as it is. */
  readonly describe?: () => Redelivery;
  /** Whether the store may have it. */
  isStored: boolean;
  /** Whether the store has it as it now stands. */
  isSaved: boolean;
  ended?: "applied" | "failed";
  /** Absent if `describe` is. */
  readonly position?: Position;
  wasSent?: boolean;
  /** For an adopted write: see `Stamp`. */
  readonly sentSince?: number;
  /** Set once this tab has let go of an adopted write. To store it again could undo its removal. */
  isReleased?: boolean;
  /** Set once a later stamp may be applied ahead of it, after which the server would refuse its own. */
  mayBePassed?: boolean;
}

/** This tab's writes to one space. */
export interface Numbering {
  last: number;
  /** From the first that has not ended, or is still stored. */
  readonly open: Fifo<Entry>;
}

/** The latest writes, as far back as they have later positions than `position`, without those that have ended. */
export function takenAfter({ open }: Numbering, position: Position): Entry[] {
  const later: Entry[] = [];
  for (let i = open.size - 1; i >= 0; i--) {
    const entry = open.peek(i)!;
    if (entry.position! < position) break;
    if (!entry.ended) later.push(entry);
  }
  return later.reverse();
}
