import {
  type Commit,
  mayTakeAccess,
  type Read,
  type Version,
} from "../protocol/document/commit.ts";
import type { OptimisticDocument } from "../protocol/optimistic/optimistic_document.ts";
import type { Position } from "../protocol/optimistic/position.ts";
import type { UnrunWrite } from "../protocol/threads/device_state.ts";
import type { RunReport } from "../protocol/threads/worker_messages.ts";
import type { Outcome } from "../storage/client/commit_queue.ts";
import type { Replica } from "../storage/replica/replica.ts";
import type { Redelivery } from "../storage/replica/write_keeper.ts";
import type { QueuedWrite } from "../storage/replica/write_queue.ts";
import type { HostKnowledge } from "./host_knowledge.ts";

/** What a transaction needs of the space that it is in. */
export interface TransactionSpace {
  readonly replica: Replica;
  readonly knowledge: HostKnowledge;
  rerun(positions: Position[]): void;
  answer(position: Position, outcome: Outcome): void;
}

/** A transaction in the worker's queue. Its function is on the host, which reports each run. */
export class HostTransaction implements QueuedWrite {
  readonly position: Position;
  conflicts = 0;
  /** What a device keeps of it until its first run. */
  unrun: UnrunWrite | undefined;
  readonly #space: TransactionSpace;
  /** Absent while the host owes one. */
  #report: RunReport | undefined;
  #reportedAt = 0;
  /** The commit of its last run, which shows until there is another. */
  #commit: Commit | undefined;

  constructor(space: TransactionSpace, position: Position) {
    this.#space = space;
    this.position = position;
  }

  take(report: RunReport): void {
    this.#report = report;
    this.#commit = report.commit;
    this.unrun = undefined;
    this.#space.replica.queue.setMayRevoke(this.position, mayTakeAccess(report.commit));
    this.#reportedAt = this.#space.knowledge.rewrites;
  }

  prepare(): Commit | undefined {
    if (!this.#report) return undefined;
    const { commit, isLocal } = this.#report;
    const { replica } = this.#space;
    const reads: Read[] = [];
    for (const [name, version] of commit.reads ?? []) {
      const document = replica.find(name);
      const copy = document?.before(this.position);
      // The host had it from a row that has gone since. The queue resumes when it has loaded.
      if (!copy && document && !document.error && !replica.denial) return undefined;
      const missed = copy ? this.#missedIn(document!, version) : "write";
      if (missed === "change") this.conflicts++;
      if (missed) return this.#runAgain();
      reads.push(copy!.read);
    }
    if (!isLocal) return commit.reads ? { ...commit, reads } : commit;
    replica.queue.remove(this);
    this.settle({ version: undefined });
  }

  /** If it must wait behind other writes, and has missed one, it runs again now so that it shows rightly. */
  catchUp(): void {
    const { replica } = this.#space;
    if (!this.#report || replica.queue.isNext(this) || !replica.queue.hasUnsent(this)) return;
    const { reads = [] } = this.#report.commit;
    const hasMissed = reads.some(([name, version]) => {
      const document = replica.find(name);
      return document && this.#missedIn(document, version) === "write";
    });
    if (!hasMissed) return;
    this.#report = undefined;
    this.#space.rerun([this.position]);
  }

  redelivery(): Redelivery {
    if (this.unrun) return { unrun: this.unrun };
    const [{ replica }, commit] = [this.#space, this.#commit];
    const holds = ([name, version]: Read) => {
      const document = replica.find(name);
      return document?.knownBefore(this.position) && !this.#missedIn(document, version);
    };
    const isCurrent = this.#report && (commit!.reads ?? []).every(holds);
    return {
      commit,
      seen: isCurrent ? replica.valuesBefore(this.position, commit!.reads) : "outdated",
    };
  }

  settle(outcome: Outcome): void {
    this.#space.answer(this.position, outcome);
  }

  /** What its last run has missed in a document that it read at `version`, if anything. */
  #missedIn(document: OptimisticDocument, version: Version | null): "change" | "write" | undefined {
    const { batches } = this.#report!;
    const seen = { position: this.position, version, batches, rewrites: this.#reportedAt };
    return this.#space.knowledge.missedBy(seen, document);
  }

  /** Those behind it may have read its writes, so they run again with it, up to the next handler. */
  #runAgain(): undefined {
    const positions: Position[] = [];
    for (const write of this.#space.replica.queue.unsent()) {
      if (write instanceof HostTransaction) {
        if (!write.#report?.commit.reads) continue;
        write.#report = undefined;
        positions.push(write.position);
      } else if (!write.isFixed) break;
    }
    this.#space.rerun(positions);
  }
}
