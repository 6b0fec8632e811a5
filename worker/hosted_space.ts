import type { Stop } from "../protocol/async/listeners.ts";
import type { Commit, Write } from "../protocol/document/commit.ts";
import type { DocumentName } from "../protocol/document/document_name.ts";
import { toErrorData, withOutcome } from "../protocol/errors/error_data.ts";
import { PosternError } from "../protocol/errors/errors.ts";
import type { Position } from "../protocol/optimistic/position.ts";
import { isQueryName } from "../protocol/query/query_name.ts";
import type { QueryWindow } from "../protocol/query/types.ts";
import type { UnrunWrite } from "../protocol/threads/device_state.ts";
import type { RunReport, WorkerEvent } from "../protocol/threads/worker_messages.ts";
import type { Outcome } from "../storage/client/commit_queue.ts";
import type { Verdict } from "../storage/replica/copy_keeper.ts";
import type { PendingObserver, Replica } from "../storage/replica/replica.ts";
import type { ReplicaEvent } from "../storage/replica/replica_document.ts";
import type { WriteKeeper } from "../storage/replica/write_keeper.ts";
import type { QueuedWrite } from "../storage/replica/write_queue.ts";
import { HostKnowledge } from "./host_knowledge.ts";
import { HostTransaction, type TransactionSpace } from "./host_transaction.ts";
import { WindowRelay } from "./window_relay.ts";

/** The worker's way to its host. */
export interface HostOutlet {
  send(event: WorkerEvent): void;
  sendStatus(space: number, status: "live" | "stale"): void;
  /** The number of the batch in which an event sent now will arrive. */
  nextBatch(): number;
  /** Call it before the status of a space is sent. */
  statusChanging(replica: Replica): void;
}

const WITHDRAWN: PosternError = new PosternError("The transaction was withdrawn");

/** The event that tells the host of a write's failure. */
export function rejection(
  keeper: WriteKeeper | undefined,
  position: Position,
  thrown: PosternError,
): WorkerEvent {
  const { error = thrown, isStored, keptAs } = keeper?.end(position, thrown) ?? {};
  return [
    "rejected",
    position,
    toErrorData(error),
    ...isStored ? [keptAs ?? true] as const : [] as const,
  ];
}

/** A write that needs no read. After an earlier one's conflict it is simply sent again. */
class PlainWrite implements QueuedWrite {
  readonly position: Position;
  readonly commit: Commit;
  readonly isFixed = true;
  conflicts = 0;
  readonly #space: HostedSpace;

  constructor(space: HostedSpace, position: Position, commit: Commit) {
    this.#space = space;
    this.position = position;
    this.commit = commit;
  }

  prepare(): Commit {
    return this.commit;
  }

  settle(outcome: Outcome): void {
    this.#space.answer(this.position, outcome);
  }
}

/** A space that the host is using. It takes the host's writes, and relays what happens in the replica. */
export class HostedSpace implements PendingObserver, TransactionSpace {
  readonly replica: Replica;
  readonly knowledge: HostKnowledge;
  readonly #id: number;
  readonly #host: HostOutlet;
  readonly #stops: Stop[];
  /** Made at the first query, which most spaces never have. */
  #windows: WindowRelay | undefined;
  #transactions: Map<Position, HostTransaction> | undefined;
  /** The pending writes that the host knows only because it was told of them. */
  #relayed: Set<Position> | undefined;
  /** Set while the replica is being shown a write that the host shows already. */
  #showing: "new" | "again" | undefined;

  constructor(id: number, replica: Replica, host: HostOutlet) {
    this.replica = replica;
    this.knowledge = new HostKnowledge(
      host.nextBatch,
      () => this.#transactions?.size ? replica.queue.oldest : Infinity,
    );
    this.#id = id;
    this.#host = host;
    this.#stops = [replica.hold(), replica.statusListeners.add(() => this.#sendStatus())];
    if (replica.live || replica.denial || replica.failure) this.#sendStatus();
    replica.pendingObserver = this;
    for (const { position, writes } of replica.pendingWrites) {
      this.shown(position, writes, undefined);
    }
  }

  /** Sends the confirmed copy and its changes. The host puts the pending writes on top itself. */
  watch(id: number, name: DocumentName): Stop {
    const changes = this.knowledge.watch(name);
    const relay = (event: ReplicaEvent) => {
      const version = document.version!;
      if (event.kind === "failed") this.#host.send(["failed", id, toErrorData(event.error)]);
      else if (event.kind === "changed") this.#host.send(["change", id, version, event.patch]);
      else if (event.kind === "loaded" && !document.error) {
        const kind = document.borrowed ? "borrowed" : "document";
        const value = document.confirmed;
        const isWindow = isQueryName(name);
        if (isWindow) this.#sendWindow(id, value as QueryWindow);
        const isBare = isWindow || value === undefined;
        this.#host.send(isBare ? [kind, id, version] : [kind, id, version, value]);
      } else return;
      this.knowledge.confirmedChanged(changes);
      if (event.kind !== "changed" && this.#transactions?.size) this.replica.queue.resume();
    };
    // A pattern may have kept it since it failed.
    this.replica.repeatFailedLoads(name);
    const stop = this.replica.observe(name, relay);
    const document = this.replica.find(name)!;
    if (document.version !== undefined) relay({ kind: "loaded" });
    return () => {
      this.knowledge.unwatch(name);
      this.#windows?.forget(id);
      stop();
    };
  }

  write(position: Position, commit: Commit): void {
    const { isTransient } = commit;
    if (isTransient) commit = { ...commit, isTransient: undefined };
    this.#show(position, commit.writes, "new");
    this.replica.keeper?.begin(this.replica.space, position, () => isTransient ? {} : { commit });
    // The host wrote it before it knew of the denial, so the device keeps it as a failed write.
    if (this.#refuse(position)) return;
    this.replica.queue.add(new PlainWrite(this, position, commit));
  }

  transact(position: Position, report: RunReport | undefined): void {
    if (this.#refuse(position)) return;
    const transaction = new HostTransaction(this, position);
    (this.#transactions ??= new Map()).set(position, transaction);
    this.replica.keeper?.begin(this.replica.space, position, () => transaction.redelivery());
    if (report) {
      this.#show(position, report.commit.writes, "new");
      transaction.take(report);
    } else this.replica.queue.setMayRevoke(position, true);
    this.replica.queue.add(transaction);
    transaction.catchUp();
  }

  describeUnrun(position: Position, write: UnrunWrite): void {
    const transaction = this.#transactions?.get(position);
    if (!transaction) return;
    transaction.unrun = write;
    this.replica.keeper?.changed(position);
  }

  /** Takes a later run of a transaction, unless that has failed meanwhile. */
  report(position: Position, report: RunReport): void {
    const transaction = this.#transactions?.get(position);
    if (!transaction) return;
    this.#show(position, report.commit.writes, "again");
    transaction.take(report);
    if (this.replica.queue.isNext(transaction)) this.replica.queue.send();
  }

  withdraw(position: Position): void {
    const transaction = this.#transactions?.get(position);
    this.#transactions?.delete(position);
    if (!transaction) return;
    this.#show(position, [], "again");
    this.replica.queue.remove(transaction);
    this.replica.keeper?.end(position, WITHDRAWN, true);
  }

  close(): void {
    this.replica.pendingObserver = undefined;
    for (const stop of this.#stops) stop();
  }

  // For the queue's writes.

  rerun(positions: Position[]): void {
    this.#host.send(["rerun", positions]);
  }

  answer(position: Position, { version, error }: Outcome): void {
    this.#transactions?.delete(position);
    const { keeper } = this.replica;
    if (error) return this.#host.send(rejection(keeper, position, error));
    keeper?.end(position);
    this.#host.send(version ? ["applied", position, version] : ["applied", position]);
  }

  // For the replica: see `PendingObserver`.

  shown(position: Position, writes: readonly Write[], before: readonly Write[] | undefined): void {
    if (this.#showing === "new") return;
    const touched = before ? [...before, ...writes] : writes;
    if (this.#showing === "again") return this.knowledge.rewritten(position, touched);
    (this.#relayed ??= new Set()).add(position);
    this.#host.send(["pending", this.#id, position, writes]);
    this.knowledge.pendingChanged(position, touched);
  }

  settled(position: Position, writes: readonly Write[], verdict: Verdict | undefined): void {
    const version = verdict?.version;
    if (this.#relayed?.delete(position)) {
      const id = this.#id;
      this.#host.send(
        verdict ? ["settled", id, position, version ?? null] : ["settled", id, position],
      );
    }
    if (writes.length === 0) return;
    if (!version) this.knowledge.pendingChanged(position, writes);
    // A write that has overtaken earlier ones is now part of what they read.
    else if (this.#transactions?.size && this.replica.queue.oldest < position) {
      this.knowledge.pendingChanged(0, writes);
    }
  }

  dropped(): void {
    this.#windows?.forget();
    this.#host.send(["dropped", this.#id]);
  }

  /** A denied replica shows no write, so one that waited for a regrant would be missing from it. */
  #refuse(position: Position): boolean {
    const { denial } = this.replica;
    if (denial) this.answer(position, { error: withOutcome(denial, "rejected") });
    return !!denial;
  }

  #show(position: Position, writes: readonly Write[], showing: "new" | "again"): void {
    this.#showing = showing;
    this.replica.show(position, writes);
    this.#showing = undefined;
  }

  #sendWindow(watch: number, window: QueryWindow): void {
    this.#windows ??= new WindowRelay((patch) => this.#host.send(["window", this.#id, patch]));
    this.#windows.send(watch, window);
  }

  #sendStatus(): void {
    const { denial, failure, live } = this.replica;
    const error = denial ?? failure;
    this.#host.statusChanging(this.replica);
    if (!error) return this.#host.sendStatus(this.#id, live ? "live" : "stale");
    this.#windows?.forget();
    this.#host.send(["refused", this.#id, denial ? "denied" : "failed", toErrorData(error)]);
  }
}
