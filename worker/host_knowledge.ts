import { ABSENT, type Version, type Write } from "../protocol/document/commit.ts";
import type { DocumentName } from "../protocol/document/document_name.ts";
import type { OptimisticDocument } from "../protocol/optimistic/optimistic_document.ts";
import type { Position } from "../protocol/optimistic/position.ts";
import { ChangeTimes } from "./change_times.ts";

/** When a watched document last changed in a way that a run on the host could have missed. */
export interface LastChanges {
  /** The batch of events that tells of a new confirmed value. */
  confirmed: number;
  /** The batch that tells of a pending write that the host did not make, or of one that was dropped. */
  pending: ChangeTimes | undefined;
  /** What stands for `pending` until there is one: the latest such batch before the watch began. */
  readonly earlierPending: number;
  /** The count of `rewrites` at which one of the host's own transactions wrote it anew. */
  rewritten: ChangeTimes | undefined;
}

/** What a run saw of one document, and when. */
interface Seen {
  /** The run saw only the writes before this. */
  readonly position: Position;
  readonly version: Version | null;
  readonly batches: number;
  readonly rewrites: number;
}

/**
 * Tells whether a transaction that ran on the host saw a document as the replica now has it. The
 * host's mirror is always a little behind, and an earlier transaction may have run again since.
 */
export class HostKnowledge {
  /** How often one of the host's transactions has replaced what it showed. */
  rewrites = 0;
  readonly #nextBatch: () => number;
  readonly #oldestTransaction: () => Position;
  readonly #documents = new Map<DocumentName, LastChanges>();
  /** The latest `pending` of any document, for one that was not being watched at the time. */
  #lastPending = 0;

  /** `nextBatch` gives the number of the batch in which an event sent now will reach the host. */
  constructor(nextBatch: () => number, oldestTransaction: () => Position) {
    this.#oldestTransaction = oldestTransaction;
    this.#nextBatch = nextBatch;
  }

  watch(name: DocumentName): LastChanges {
    const changes = {
      confirmed: 0,
      pending: undefined,
      earlierPending: this.#lastPending,
      rewritten: undefined,
    };
    this.#documents.set(name, changes);
    return changes;
  }

  unwatch(name: DocumentName): void {
    this.#documents.delete(name);
  }

  confirmedChanged(changes: LastChanges): void {
    changes.confirmed = this.#nextBatch();
  }

  pendingChanged(position: Position, writes: readonly Write[]): void {
    this.#lastPending = this.#nextBatch();
    for (const [name] of writes) {
      const changes = this.#documents.get(name);
      if (!changes) continue;
      changes.pending ??= new ChangeTimes(changes.earlierPending);
      changes.pending.add(position, this.#lastPending, this.#oldestTransaction());
    }
  }

  rewritten(position: Position, writes: readonly Write[]): void {
    this.rewrites++;
    for (const [name] of writes) {
      const changes = this.#documents.get(name);
      if (!changes) continue;
      changes.rewritten ??= new ChangeTimes();
      changes.rewritten.add(position, this.rewrites, this.#oldestTransaction());
    }
  }

  /** What a run has missed, if anything: another's `change`, or one of this client's own `write`s. */
  missedBy(seen: Seen, document: OptimisticDocument): "change" | "write" | undefined {
    const changes = this.#documents.get(document.name);
    if (
      !changes ||
      (changes.pending?.lastBefore(seen.position) ?? changes.earlierPending) > seen.batches ||
      (changes.rewritten?.lastBefore(seen.position) ?? 0) > seen.rewrites
    ) {
      return "write";
    }
    // Being sent the version that it had from a query is no change.
    const isSameVersion = seen.version === document.version && seen.version !== ABSENT;
    return changes.confirmed > seen.batches && !isSameVersion ? "change" : undefined;
  }
}
