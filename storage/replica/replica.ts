import { Listeners, type Stop } from "../../protocol/async/listeners.ts";
import type { CountPlan } from "../../protocol/count/count_plan.ts";
import type { PendingCounts } from "../../protocol/count/pending_counts.ts";
import {
  type Commit,
  type Read,
  UNMATCHED,
  type Version,
  type Write,
} from "../../protocol/document/commit.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import { withOutcome } from "../../protocol/errors/error_data.ts";
import {
  type AuthorizationError,
  isDenial,
  type PosternError,
} from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Credential } from "../../protocol/identity/login.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { LocalDocuments, PendingWrite } from "../../protocol/optimistic/local_documents.ts";
import type { Position } from "../../protocol/optimistic/position.ts";
import type { PendingRows } from "../../protocol/query/pending_rows.ts";
import type { Plan } from "../../protocol/query/plan.ts";
import type { WindowRows } from "../../protocol/query/window_rows.ts";
import type { Outcome } from "../client/commit_queue.ts";
import type { MemoryClient } from "../client/memory_client.ts";
import type { SessionConsumer } from "../client/session_host.ts";
import type { SpaceSession } from "../client/space_session.ts";
import type { CopyKeeper, Verdict } from "./copy_keeper.ts";
import type { Positions } from "./positions.ts";
import { type PullError, toPullError } from "./pull_error.ts";
import type { RecentDocuments } from "./recent_documents.ts";
import type { DocumentObserver, ReplicaDocument } from "./replica_document.ts";
import type { RevokeOrder } from "./revoke_order.ts";
import type { RoomPacer } from "./room_pacer.ts";
import { type CopyListeners, Watches } from "./watches.ts";
import type { SeenValues, WriteKeeper } from "./write_keeper.ts";
import { WriteQueue } from "./write_queue.ts";

export interface ReplicaOwner {
  readonly client: MemoryClient;
  readonly signer: Credential;
  readonly positions: Positions;
  readonly recent: RecentDocuments;
  readonly copyListeners: CopyListeners;
  readonly revokeOrder: RevokeOrder;
  keeper(): WriteKeeper | undefined;
  accessChanged(replica: Replica): void;
  askingAgain(replica: Replica): void;
  reset(replica: Replica): void;
  /** The connection has as many spaces open as it may. */
  crowdedOut(replica: Replica): void;
  /** It has neither holders, nor documents, nor pending writes. */
  unused(replica: Replica): void;
}

/** Hears of each change to a replica's pending writes. */
export interface PendingObserver {
  /** The write at `position` shows as `writes`, in place of `before` if it has run again. */
  shown(position: Position, writes: readonly Write[], before: readonly Write[] | undefined): void;
  /** With a `verdict` it was applied, and if that has a version, it has joined the confirmed copies. */
  settled(position: Position, writes: readonly Write[], verdict: Verdict | undefined): void;
  /** The confirmed copies have been dropped, without a denial. */
  dropped(): void;
}

/** The local copy of one space: the documents in use, their pending writes, and the verdict. */
export class Replica implements SessionConsumer<ReplicaDocument> {
  readonly space: DID;
  readonly session: SpaceSession;
  /** The standing refusal. Only an admission clears it: a blip neither makes nor masks one. */
  denial: AuthorizationError | undefined;
  /** Why the session ended, when that was not a denial. */
  failure: PullError | undefined;
  /** Whether the copies are confirmed on the current connection. */
  live = false;
  /** Told after a change of `denial`, `failure` or `live`. */
  readonly statusListeners: Listeners = new Listeners();
  /** Called before a document takes what the server has sent. */
  beforeUpdate: (() => void) | undefined;
  pendingObserver: PendingObserver | undefined;
  /** Set if its copies are kept beyond this client's life. */
  copies: CopyKeeper | undefined;
  /** Set if the documents of its first open must arrive together, as when it shows anything older. */
  opensWhole = false;
  /** Set if its observers send to another thread, which can fall behind. */
  pacer: RoomPacer | undefined;
  readonly #owner: ReplicaOwner;
  readonly #watches: Watches;
  readonly #documents: LocalDocuments<ReplicaDocument>;
  #queue: WriteQueue | undefined;
  #holds = 0;

  constructor(space: DID, owner: ReplicaOwner) {
    this.space = space;
    this.#owner = owner;
    this.#watches = new Watches(this, owner.recent, owner.copyListeners);
    this.#documents = this.#watches.documents;
    this.session = owner.client.mount({ space, signer: owner.signer, consumer: this });
    this.session.subscribeTermination((error) => this.#terminated(error));
  }

  get used(): boolean {
    return this.#holds + this.#documents.size + this.session.pendingCommits > 0 ||
      !!this.#queue?.size;
  }

  get keeper(): WriteKeeper | undefined {
    return this.#owner.keeper();
  }

  /** The client's writes to this space, in call order. */
  get queue(): WriteQueue {
    return this.#queue ??= new WriteQueue(this, this.#owner.revokeOrder);
  }

  get pendingWrites(): readonly PendingWrite<unknown>[] {
    return this.#documents.pendingWrites;
  }

  /** Resolves when the queue's writes so far have ended. `undefined` if they have already. */
  queueSettled(): Promise<void> | undefined {
    return this.#queue?.settledBefore(this.#owner.positions.end);
  }

  /** Keeps the session, and so the verdict, while no document is in use. */
  hold(): Stop {
    let held = true;
    this.#holds++;
    return () => {
      if (held) this.#holds--;
      held = false;
      this.checkUse();
    };
  }

  /** The copy of a document that is watched or has pending writes. */
  find(name: DocumentName): ReplicaDocument | undefined {
    return this.#documents.find(name);
  }

  /** The copies that are watched or have pending writes. */
  documents(): Iterable<ReplicaDocument> {
    return this.#documents.all();
  }

  /** Gives a watched document a copy that was kept. The session must not be on the wire. */
  restore(document: ReplicaDocument, version: Version, value: Json | undefined): void {
    this.opensWhole = true;
    this.#documents.load(document, version, value);
  }

  /** Forgets all that the server sent, without a denial. The session must not be on the wire. */
  dropCopies(): void {
    if (this.#watches.purge()) this.pendingObserver?.dropped();
  }

  /** What the write at `position` finds in the documents that it has read. They must be known. */
  valuesBefore(position: Position, reads: readonly Read[] = []): SeenValues {
    return reads.map(([name]) => [name, this.find(name)?.before(position)?.value]);
  }

  /** Keeps a document current. `observer` is not called for what has happened already. */
  observe(name: DocumentName, observer: DocumentObserver): Stop {
    return this.#watches.observe(name, observer);
  }

  /** Sets this client's value in a room, or clears it. Others see it while the room's view is observed. */
  setPresence(name: DocumentName, value: Json | undefined): void {
    this.session.setPresence(name, value, this.find(name)?.watch);
  }

  /** Asks again for the documents that the server would not watch, or for one of them. */
  repeatFailedLoads(only?: DocumentName): void {
    this.#watches.repeatFailed(only);
  }

  /** What the pending writes do to the result of a query that is in use. */
  pendingRows(name: DocumentName, plan: Plan, Rows: typeof PendingRows): PendingRows | undefined {
    return this.#documents.pendingRows(this.find(name)!, plan, Rows);
  }

  /** What the pending writes add to a count that is in use. */
  pendingCounts(
    name: DocumentName,
    plan: CountPlan,
    Counts: typeof PendingCounts,
  ): PendingCounts | undefined {
    return this.#documents.pendingCounts(this.find(name)!, plan, Counts);
  }

  /** The rows of a query's window, which must be known. */
  windowRows(name: DocumentName, plan: Plan, Rows: typeof WindowRows): WindowRows {
    return this.#documents.windowRows(this.find(name)!, plan, Rows);
  }

  /** The document as the server has it now. A denied one reads as absent; other failures throw. */
  async sync(name: DocumentName): Promise<Json | undefined> {
    const stop = this.observe(name, () => {});
    try {
      await this.session.synced();
      const document = this.find(name)!;
      const failure = this.failure ?? document.error;
      if (failure) throw failure;
      return document.value;
    } finally {
      stop();
    }
  }

  /** Shows and sends a commit at once, outside the queue, and takes it back if it fails. */
  commit(commit: Commit, answered: (outcome: Outcome) => void): void {
    const position = this.#owner.positions.next();
    this.show(position, commit.writes);
    this.send(position, commit, (outcome) => {
      this.settle(position, outcome.error ? undefined : outcome);
      answered(outcome);
      this.checkUse();
    });
  }

  /** Shows a pending write, in place of what its last run showed. */
  show(position: Position, writes: readonly Write[]): void {
    // While a retry is under way the denial still stands, and nothing may show in the space.
    if (this.denial) return;
    this.keeper?.changed(position);
    const before = this.#documents.pendingAt(position)?.writes;
    if (this.#documents.show(position, writes)) {
      this.pendingObserver?.shown(position, writes, before);
    }
  }

  /** Sends the commit of a write that is being shown. It keeps showing until `settle`. */
  send(position: Position, commit: Commit, answered: (outcome: Outcome) => void): void {
    if (this.denial) return answered({ error: withOutcome(this.denial, "rejected") });
    const reads = commit.reads?.map((read) => this.#numbered(read));
    const pending = this.#documents.pendingAt(position);
    if (pending) pending.commit = this.session.nextCommit;
    if (pending && commit.event) {
      for (const document of pending.documents) document.lastPrediction = position;
    }
    const stamp = this.keeper?.stampFor(this.space, position);
    const { copies } = this;
    const origin = stamp ?? copies?.revision;
    const noted = copies && ((outcome: Outcome) => {
      if (!outcome.error) copies.applied(commit.writes, origin!, outcome);
      answered(outcome);
    });
    const writes = commit.writes.some(([, , isNew]) => isNew)
      ? commit.writes.map(([name, patch]): Write => [name, patch])
      : commit.writes;
    const sent = reads || stamp || commit.edits || writes !== commit.writes
      ? { ...commit, writes, reads, stamp, edits: undefined }
      : commit;
    this.session.commit(sent, noted ?? answered);
  }

  /** Stops showing a write as pending. With a `verdict`, it has been applied. */
  settle(position: Position, verdict: Verdict | undefined): void {
    const write = this.#documents.settle(position, verdict?.version, !!verdict);
    if (write) this.pendingObserver?.settled(position, write.writes, verdict);
  }

  checkUse(): void {
    if (!this.used) this.#owner.unused(this);
  }

  // The rest is for the session: see `SessionConsumer`.

  mayOpen(): boolean {
    return this.copies?.mayOpen() ?? true;
  }

  holding(document: ReplicaDocument): Version | undefined {
    return this.#watches.holding(document);
  }

  parts(document: ReplicaDocument): Record<string, Version> | undefined {
    return this.#watches.parts(document);
  }

  commitsFailed(error: PosternError): void {
    this.#queue?.failUnsent(error);
  }

  liveChanged(live: boolean): void {
    const restored = live && this.denial !== undefined;
    this.live = live;
    if (live) {
      this.denial = this.failure = undefined;
      this.#owner.recent.trimSoon();
    }
    this.statusListeners.emit();
    if (restored) this.#owner.accessChanged(this);
  }

  askingAgain(): void {
    this.#owner.askingAgain(this);
  }

  reset(): void {
    this.#owner.reset(this);
  }

  /** A read as the server takes it: with the number of the first pending commit that it saw. */
  #numbered(read: Read): Read {
    const [name, version, position] = read;
    if (position === undefined) return read;
    const commit = this.#documents.pendingAt(position)?.commit;
    // The server could not tell that a prediction was wrong, so what read one runs again after it.
    const sawPrediction = (this.find(name)?.lastPrediction ?? 0) >= position;
    return commit === undefined || sawPrediction ? [name, UNMATCHED] : [name, version, commit];
  }

  #terminated(error: PosternError): void {
    const lost = isDenial(error) && !this.denial;
    this.failure = isDenial(error) ? undefined : toPullError(error);
    if (isDenial(error)) this.denial = error;
    // After an earlier denial there is a copy only if a catch-up broke off.
    const purged = isDenial(error) && this.#watches.purge();
    if (lost || purged || !isDenial(error)) this.statusListeners.emit();
    if (lost) this.#owner.accessChanged(this);
    if (error.code === "spacesPerConnection" || error.code === "treeMemory") {
      this.#owner.crowdedOut(this);
    }
  }
}
