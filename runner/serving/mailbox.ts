import { oncePerTick } from "../../protocol/async/once_per_tick.ts";
import type { Commit } from "../../protocol/document/commit.ts";
import { ConflictError, type PosternError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { HeldEvent, Sender } from "../../protocol/threads/serving_messages.ts";
import { CONFLICTS_BEFORE_TURN } from "../../protocol/transaction/run.ts";
import { Fifo } from "../../protocol/util/fifo.ts";
import type { Shared } from "./actor_storage.ts";
import { EventRunner } from "./event_runner.ts";
import {
  type Delivery,
  failureOf,
  mayJoin,
  preload,
  type QueuedEvent,
  whileLoading,
} from "./queued_event.ts";
import type { Obstacle } from "./run_together.ts";

/** The most events that share a commit, or whose documents load at one time. */
const MAX_TOGETHER = 64;

/** Given to the mailbox of a session that ends with its one event. */
interface OneShot {
  /** In whose share the event's documents stay loaded after the session. */
  readonly holder: object;
  answered(): void;
}

/**
 * Runs one sender's events in one space, in order, each on the effects of the events before it. The
 * server accepts their effects only in that order, so after a conflict all later events run again
 * too.
 */
export class Mailbox {
  readonly #shared: Shared;
  readonly #eventSpace: DID;
  readonly #principal: DID;
  readonly #runner: EventRunner;
  readonly #oneShot: OneShot | undefined;
  #waiting = new Fifo<QueuedEvent>();
  #toRerun: QueuedEvent[] = [];
  #delivery: Delivery = { line: "", over: false };
  #inFlight = 0;
  /** What the first event is waiting for, if anything. */
  #blocked: "documents" | "other" | undefined;
  #whenAllAnswered: (() => void) | undefined;
  /** Ends the write turn, if the mailbox has taken it for its next job. */
  #releaseTurn: (() => void) | undefined;
  /** Asks for one job at a time, so that events which arrive together can run together. */
  readonly #requestJob: () => void;

  constructor(shared: Shared, sender: Sender, oneShot?: OneShot) {
    this.#oneShot = oneShot;
    this.#shared = shared;
    this.#requestJob = oncePerTick(
      () => this.#pump(),
      (job) => shared.time.add(sender.actor.principal, job),
    );
    this.#eventSpace = sender.space;
    this.#principal = sender.actor.principal;
    this.#runner = new EventRunner(shared, sender, {
      commit: (batch, commit) => this.#commit(batch, commit),
      allAnswered: () =>
        this.#inFlight > 0 ? new Promise((resolve) => this.#whenAllAnswered = resolve) : undefined,
    });
  }

  get busy(): boolean {
    return this.#waiting.size + this.#inFlight > 0;
  }

  add(event: HeldEvent): void {
    const { line } = event.sender;
    if (line !== this.#delivery.line) {
      this.#delivery.over = true;
      this.#delivery = { line, over: false };
    }
    this.#waiting.push(this.#runner.prepare(event, this.#delivery));
    this.#pumpSoon();
  }

  close(): void {
    this.#runner.close();
  }

  /** Closes the mailbox of a session that will not come back, and deletes that session's documents. */
  endSession(): void {
    this.#runner.runtime.storage.deleteSessionDocuments();
    this.close();
  }

  get #canRun(): boolean {
    return !this.#blocked && this.#toRerun.length === 0 && this.#waiting.size > 0;
  }

  #pumpSoon(): void {
    if (this.#canRun || this.#releaseTurn || this.#nextToLoad()) this.#requestJob();
  }

  /** Runs events until the slice of time is over, but at least one. */
  #pump(): void {
    while (this.#canRun) {
      if (!this.#tryTogether()) this.#runNext();
      if (this.#shared.time.isSliceOver) break;
    }
    this.#releaseTurn?.();
    this.#releaseTurn = undefined;
    for (let next; !this.#shared.time.isSliceOver && (next = this.#nextToLoad());) {
      this.#loadAhead(next);
    }
    this.#pumpSoon();
  }

  /**
   * While the mailbox waits for documents, the next event whose own have yet to be looked for. So
   * the events of a queue wait for the server together, and not one after another.
   */
  #nextToLoad(): QueuedEvent | undefined {
    if (this.#blocked !== "documents" || this.#shared.offences.isKnown(this.#principal)) return;
    for (let i = 0, next; i < MAX_TOGETHER && (next = this.#waiting.peek(i)); i++) {
      if (mayJoin(next) && next.documents === "unknown") return next;
    }
  }

  /** Runs an event out of turn, only to start loading what it reads. */
  #loadAhead(queued: QueuedEvent): void {
    const trial = this.#runner.runTogether([queued], { isAhead: true });
    if ("missing" in trial && trial.missing.length > 0) preload(queued, trial.missing);
    else queued.documents = "present";
  }

  #runNext(): void {
    const queued = this.#waiting.peek()!;
    const wait = this.#runner.attempt(queued);
    if (!wait) return void this.#waiting.shift();
    const ended = wait.catch((error) => {
      queued.alone = true;
      if (!(error instanceof ConflictError)) queued.answer = failureOf(queued, error);
    });
    this.#block(queued.alone ? "other" : "documents", whileLoading(queued, ended));
  }

  #block(cause: "documents" | "other", until: Promise<unknown>): void {
    this.#blocked = cause;
    until.then(() => {
      this.#blocked = undefined;
      this.#pumpSoon();
    });
  }

  /** Tries to run the next few events as one commit. Returns `false` if no two may share one. */
  #tryTogether(): boolean {
    const batch: QueuedEvent[] = [];
    const { delivery, event } = this.#waiting.peek()!;
    if (this.#shared.offences.refusalOf(event)) return false;
    for (let next; batch.length < MAX_TOGETHER && (next = this.#waiting.peek(batch.length));) {
      if (!mayJoin(next) || next.delivery !== delivery || delivery.over) break;
      batch.push(next);
    }
    if (batch.length < 2) return false;
    const together = this.#runner.runTogether(batch);
    if ("at" in together) return this.#clear(together, batch), true;
    batch.length = together.results.length;
    const [first, ...followers] = together.results.map((result) => ({ result }));
    // If the commit fails, each of its events runs again alone.
    for (const queued of batch) queued.alone = true;
    batch.forEach(() => this.#waiting.shift());
    this.#commit(batch, {
      ...together.commit,
      answers: { line: delivery.line, n: batch[0].event.n, ...first, followers },
    });
    return true;
  }

  /** Deals with what kept a batch from running, so that the next try gets further. */
  #clear({ at, missing }: Obstacle, batch: readonly QueuedEvent[]): void {
    if (at === undefined) return batch.forEach((queued) => queued.alone = true);
    if (missing.length === 0) return void (batch[at].alone = true);
    const loading = preload(batch[at], missing);
    if (at > 0 && batch[0].hasYielded) return;
    // A load costs less than a commit, so the events before the cold one wait to share its commit.
    for (const queued of batch.slice(0, at)) {
      queued.hasYielded = true;
      queued.documents = "present";
    }
    this.#block("documents", loading);
  }

  #commit(batch: readonly QueuedEvent[], commit: Commit): void {
    const [{ delivery }] = batch;
    this.#inFlight++;
    this.#runner.runtime.storage.commit(this.#eventSpace, commit).then(
      () => undefined,
      (error: PosternError) => error,
    ).then((error) => {
      if (error?.code === "gone") delivery.over = true;
      if (error instanceof ConflictError || (error && batch.length > 1)) {
        this.#toRerun.push(...batch);
      } else for (const { pending } of batch) this.#runner.keep(pending, this.#oneShot?.holder);
      if (--this.#inFlight === 0) this.#allAnswered();
    });
  }

  #allAnswered(): void {
    const [first] = this.#toRerun;
    if (first) {
      const rest = this.#waiting.toArray();
      this.#waiting = new Fifo();
      for (const queued of [...this.#toRerun.splice(0), ...rest]) this.#waiting.push(queued);
    }
    this.#whenAllAnswered?.();
    if (!this.busy) this.#oneShot?.answered();
    if (!first || ++first.conflicts < CONFLICTS_BEFORE_TURN || this.#blocked) {
      return this.#pumpSoon();
    }
    // Direct writes keep changing what the event reads, so take the write turn, which makes them
    // wait.
    const { session } = this.#runner.runtime.storage.open(this.#eventSpace);
    const turn = session.takeTurn().then(() => this.#releaseTurn = () => session.releaseTurn());
    this.#block("other", turn);
  }
}
