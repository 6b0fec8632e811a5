import type { Stop } from "../../../protocol/async/listeners.ts";
import { type Commit, mayTakeAccess } from "../../../protocol/document/commit.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import { type Fate, fateOf } from "../../../protocol/document/stamp.ts";
import { withOutcome } from "../../../protocol/errors/error_data.ts";
import {
  ConflictError,
  ConnectionError,
  isDenial,
  type PosternError,
  ValidationError,
} from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Position } from "../../../protocol/optimistic/position.ts";
import { DEFAULT_OFFLINE } from "../../../protocol/wire/server_messages.ts";
import type { Outcome } from "../../client/commit_queue.ts";
import type { Replica } from "../../replica/replica.ts";
import type { StorageManager } from "../../replica/storage_manager.ts";
import type { NamedCall } from "../../replica/write_keeper.ts";
import type { QueuedWrite } from "../../replica/write_queue.ts";
import type { Device } from "../device.ts";
import type { RequestOrder } from "../requests/request_order.ts";
import type { Outbox } from "./outbox.ts";
import { type Copy, redo } from "./redo.ts";
import { StampWatch } from "./stamp_watch.ts";
import { overdue, storeChange, type StoredWrite, unverified } from "./stored_write.ts";
import { WriteAbsence } from "./write_absence.ts";

/** Runs a handler at a position in the call order, and resolves when what it did is durable. */
export type RunCall = (
  space: DID,
  position: Position,
  call: NamedCall,
  beforeRun: () => void,
) => Promise<unknown>;

export interface ForeignContext {
  readonly device: Device;
  readonly storage: StorageManager;
  readonly outbox: Outbox;
  readonly order: RequestOrder;
  readonly runCall: RunCall;
  /** The write has ended, as far as this tab is concerned. */
  ended(write: ForeignWrite): void;
}

const inDoubt = (): PosternError =>
  new ConnectionError("The write was sent before a restart, and what became of it is not known", {
    code: "expired",
    outcome: "unknown",
  });

/** The server's message blames the app, which may have been upgraded since it made the write. */
const madeBeforeMigration = ({ space }: StoredWrite): PosternError =>
  new ValidationError("The write was made for an earlier schema version than its data now has", {
    code: "outdated",
    space,
  });

const ERRORS: Record<Exclude<Fate, "open">, () => PosternError | undefined> = {
  applied: () => undefined,
  unknown: inDoubt,
  skipped: () =>
    new ConnectionError("The write was rejected, and the answer that gave the cause was lost", {
      code: "lost",
      outcome: "rejected",
    }),
};

type State =
  /** It is in no queue, and does not show. */
  | { readonly state: "parked" | "failing" | "ended" }
  | { readonly state: "queued" | "sent" | "running"; readonly stops: Stop[] };

/**
 * Another tab's write, in this tab's queue. It shows, and later writes wait behind it, until the server's
 * stamps say that it has been decided. Once it is adopted, this tab delivers it.
 */
export class ForeignWrite implements QueuedWrite {
  stored: StoredWrite;
  position: Position = 0;
  conflicts = 0;
  /** Set once this tab holds the lock of the write's own. */
  adoption: { readonly mayHaveBeenSent: boolean } | undefined;
  /** Set once another tab has ended it, and removed it from the store. */
  isRemoved = false;
  readonly #context: ForeignContext;
  readonly #replica: Replica;
  readonly #stamps: StampWatch;
  readonly #release: Stop;
  #state: State = { state: "parked" };
  readonly #watched = new Set<DocumentName>();
  /** Whether the replica's kept copies have been told that it was applied. */
  #isInCopies = false;
  /** Absent if there was a record of stamps when this tab heard of it. */
  readonly #absence: WriteAbsence | undefined;

  constructor(context: ForeignContext, stored: StoredWrite) {
    this.#context = context;
    this.stored = stored;
    this.#replica = context.storage.open(stored.space);
    this.#release = this.#replica.hold();
    this.#stamps = StampWatch.of(this.#replica);
    this.#absence = this.#stamps.record ? undefined : new WriteAbsence(stored, {
      device: context.device,
      replica: this.#replica,
      found: () => this.check(),
    });
  }

  get state(): State["state"] {
    return this.#state.state;
  }

  /** Gives a parked write a place, by default behind every write so far, if its space can take it. */
  enqueue(position?: Position): void {
    const replica = this.#replica;
    if (this.state !== "parked" || replica.denial || replica.failure) return this.check();
    this.position = position ?? this.#context.storage.positions.next();
    this.#state = { state: "queued", stops: [] };
    this.#watched.clear();
    replica.queue.insert(this);
    const { commit, call } = this.stored;
    replica.queue.setMayRevoke(
      this.position,
      !!call || !!commit?.event || mayTakeAccess(commit ?? {}),
    );
    this.check();
  }

  /** Takes it out of the queue, so that later writes go ahead of it. */
  park(): void {
    if (this.state !== "queued") return;
    this.#enter({ state: "parked" });
    this.#replica.queue.remove(this);
  }

  /** Brings it in line with the stamps, the space's verdict and the server's store. */
  check(): void {
    const replica = this.#replica;
    const fate = this.#fate();
    // Its own tab's last commits have arrived late, ahead of this tab's.
    const isPassed = fate === "applied" || (fate === "skipped" && this.state === "sent");
    if (isPassed && ["sent", "running"].includes(this.state)) replica.show(this.position, []);
    if (this.state !== "queued" && this.state !== "parked") return;
    this.#passToCopies();
    // Only whoever holds its tab's lock removes it from the store.
    if (fate && fate !== "open") return this.adoption ? this.end(ERRORS[fate]()) : this.park();
    const refusal = this.#refusal();
    if (refusal) return this.adoption ? this.end(refusal) : this.park();
    if (this.state !== "queued") return;
    const { tab, n, commit } = this.stored;
    const mayShow = this.#stamps.record || this.#absence?.isKnown;
    const writes = mayShow ? this.#stamps.lacking(commit?.writes ?? [], [tab, n, 0]) : [];
    replica.show(this.position, writes);
    if (this.adoption) replica.queue.resume();
  }

  /** An adopted write is removed from the store, and goes to the failed writes if it has an `error`. */
  end(error?: PosternError): void {
    if (this.state === "ended") return;
    this.#passToCopies();
    this.park();
    this.#enter({ state: "ended" });
    const { device, outbox } = this.#context;
    if (this.adoption) outbox.finish(this.stored, error);
    if (this.adoption && error) {
      outbox.unsettled.add(this);
      device.save().catch(() => {}).then(() => outbox.unsettled.delete(this));
    }
    this.#context.ended(this);
    this.#release();
  }

  prepare(): Commit | undefined {
    const { tab, commit, call, isUnstamped } = this.stored;
    // After a conflict it waits in the queue again.
    if (this.#state.state === "sent") this.#state = { ...this.#state, state: "queued" };
    const fate = this.#fate();
    if (!this.adoption || !this.#replica.live || !fate) return undefined;
    if (fate !== "open") return void this.end(ERRORS[fate]());
    const { device, storage, outbox } = this.#context;
    const { space, queue } = this.#replica;
    if (outbox.unsettled.holdsBack(space, { position: this.position, tab }, queue.resume)) return;
    if (isUnstamped && this.adoption.mayHaveBeenSent) return void this.end(inDoubt());
    const limit = storage.client.greeting?.offline ?? DEFAULT_OFFLINE;
    const late = overdue(this.stored, { now: device.clock.now(), limit });
    if (late) return void this.#fail(late);
    if (call && !commit?.event) return void this.#run(call);
    const made = redo(this.stored, (name) => this.#copyOf(name));
    if (made === "loading") return undefined;
    if (made instanceof ConflictError) return void this.#fail(made);
    if (!commit) this.#replica.show(this.position, made.writes);
    this.#takeOn();
    this.#state = { ...this.#state as State & { state: "queued" }, state: "sent" };
    return made;
  }

  settle({ error }: Outcome): void {
    const { session } = this.#replica;
    const hasVerdict = this.state !== "queued" && !session.termination &&
      session.state !== "closed";
    this.#enter({ state: "parked" });
    if (!error) return this.end();
    if (!this.adoption) return;
    if (error.outcome === "unknown") this.adoption = { mayHaveBeenSent: true };
    if (!hasVerdict) return void (isDenial(error) && this.end(unverified(error)));
    this.#fail(error);
  }

  /** Ends an adopted write with `error`, unless its own tab's last attempt turns out to have been applied. */
  #fail(error: PosternError): void {
    this.park();
    this.#enter({ state: "failing" });
    this.#context.outbox.unsettled.add(this);
    this.#replica.session.synced().then(() => {
      const fate = this.#fate();
      if (fate === "applied") return this.end();
      // Until a later stamp has passed it, an attempt that is still on its way can be applied.
      const isInDoubt = fate === "unknown" || (fate !== "skipped" && this.#sentSince !== undefined);
      const cause = error.code === "outdated" ? madeBeforeMigration(this.stored) : error;
      this.end(withOutcome(cause, isInDoubt ? "unknown" : error.outcome ?? "rejected"));
    });
  }

  /** Has the documents that the device keeps take the write, once it is known to have been applied. */
  #passToCopies(): void {
    if (this.#isInCopies || !this.#replica.copies || this.#fate() !== "applied") return;
    this.#isInCopies = true;
    const { tab, n, commit } = this.stored;
    this.#replica.copies.applied(commit?.writes ?? [], [tab, n, 0]);
  }

  /** The earliest retention period in which another tab may have sent it, if one may have. */
  get #sentSince(): number | undefined {
    const era = this.stored.server?.era ?? 0;
    const isDoubted = era <= this.#stamps.record?.doubted!;
    return this.adoption?.mayHaveBeenSent === false && !isDoubted ? undefined : era;
  }

  #fate(): Fate | undefined {
    const { record } = this.#stamps;
    const { tab, n, isUnstamped } = this.stored;
    const fate = record && fateOf(record, { tab, n, sentSince: this.#sentSince });
    // Its effect is in another space, where it leaves no stamp.
    return fate === "skipped" && isUnstamped ? "unknown" : fate;
  }

  /** Why it can't be delivered at all, if it can't. */
  #refusal(): PosternError | undefined {
    const { order, outbox } = this.#context;
    const denial = order.isAdmitting(this.stored.space) ? undefined : this.#replica.denial;
    const error = denial ?? storeChange(this.stored, outbox.server);
    return error ? unverified(error) : undefined;
  }

  /** A document as it is before this write. The queue resumes when it has loaded. */
  #copyOf(name: DocumentName): Copy {
    const replica = this.#replica;
    if (!this.#watched.has(name) && "stops" in this.#state) {
      this.#watched.add(name);
      // Each write needs an observer of its own, or the first to end would stop the watch for all.
      this.#state.stops.push(replica.observe(name, () => replica.queue.resume()));
    }
    const document = replica.find(name)!;
    const copy = document.borrowed ? undefined : document.before(this.position);
    return copy ?? (document.error ? "failed" : "loading");
  }

  /** The handler's own entry takes this one's position in the queue. */
  #run(call: NamedCall): void {
    const { position, stored } = this;
    this.#replica.queue.handOver(this);
    this.#state = { state: "running", stops: [] };
    this.#takeOn();
    // Once its own tab's last attempt has arrived, a further run would show its effect twice.
    const beforeRun = () => {
      if (this.#fate() === "applied") throw inDoubt();
    };
    this.#context.runCall(stored.space, position, call, beforeRun).then(
      () => this.settle({ version: undefined }),
      (error) => this.settle({ error }),
    );
  }

  #takeOn(): void {
    const { outbox } = this.#context;
    outbox.adopt(this.position, this.stored, this.#sentSince);
    outbox.unsettled.add(this);
  }

  #enter(state: State): void {
    if ("stops" in this.#state) { for (const stop of this.#state.stops) stop(); }
    this.#context.outbox.release(this.position);
    this.#context.outbox.unsettled.delete(this);
    this.#state = state;
  }
}
