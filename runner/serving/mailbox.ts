import { oncePerTick } from "../../protocol/async/once_per_tick.ts";
import type { Commit, EventAnswer } from "../../protocol/document/commit.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { fromErrorData, toErrorData, withOutcome } from "../../protocol/errors/error_data.ts";
import { ConflictError, ConnectionError, type PosternError } from "../../protocol/errors/errors.ts";
import { Fifo } from "../../protocol/util/fifo.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { HeldEvent, Sender } from "../../protocol/threads/serving_messages.ts";
import { CONFLICTS_BEFORE_TURN } from "../../protocol/transaction/run.ts";
import { asPosternError } from "../transaction/pattern_errors.ts";
import { PendingEvent } from "../handlers/pending_event.ts";
import { Runtime } from "../runtime.ts";
import { ActorStorage, type Shared } from "./actor_storage.ts";
import { allocateFor } from "./allocate.ts";
import { Receipts } from "./receipts.ts";
import { runTogether } from "./run_together.ts";

type Answer = Pick<EventAnswer, "result" | "error">;

/**
 * The events that came on one open of the sender's session. Once that open is `over`, the client
 * resends them.
 */
interface Delivery {
  readonly line: string;
  over: boolean;
}

interface QueuedEvent {
  readonly delivery: Delivery;
  readonly event: HeldEvent;
  readonly pending: PendingEvent<Json | undefined>;
  /** The steps that must finish before the event's handler runs. */
  readonly preparations: (() => Promise<unknown>)[];
  /** Set if the event has ended without an effect in its own space. */
  answer?: Answer;
  /**
   * The space in which an earlier run began to write. That run may be on another server, and its
   * write may still arrive.
   */
  intended?: DID;
  /** Whether an earlier run set out to change another space's access. */
  mayHaveChangedAccess?: boolean;
  conflicts: number;
  /** The other spaces whose copies are at least as new as the event. */
  fresh?: Set<DID>;
  /** Whether the event must have a commit to itself. */
  alone: boolean;
}

const inDoubt = (error: PosternError): Answer => ({
  error: toErrorData(withOutcome(error, "unknown")),
});
const failureOf = ({ intended }: QueuedEvent, error: PosternError): Answer =>
  intended ? inDoubt(error) : { error: toErrorData(error) };
const senderGone = () =>
  new ConnectionError("The event's sender had gone before it ran", { code: "gone" });

const ranDifferently = () =>
  new ConnectionError("An earlier run of the event may have written to another space", {
    code: "gone",
  });

/**
 * The most finished events whose documents stay loaded, and the most spaces that stay open between
 * events.
 */
const MAX_KEPT = 1_000;
const MAX_TOGETHER = 64;

/**
 * Runs one sender's events in one space, in order, each on the effects of the events before it. The
 * server accepts their effects only in that order, so after a conflict all later events run again
 * too.
 */
export class Mailbox {
  readonly #shared: Shared;
  readonly #eventSpace: DID;
  readonly #runtime: Runtime<ActorStorage>;
  readonly #receipts: Receipts;
  #waiting = new Fifo<QueuedEvent>();
  #toRerun: QueuedEvent[] = [];
  #kept: PendingEvent<unknown>[] = [];
  #delivery: Delivery = { line: "", over: false };
  #inFlight = 0;
  #blocked = false;
  #whenAllAnswered: (() => void) | undefined;
  /** Ends the write turn, if the mailbox has taken it for its next job. */
  #releaseTurn: (() => void) | undefined;
  /** Asks for one job at a time, so that events which arrive together can run together. */
  readonly #requestJob: () => void;

  constructor(shared: Shared, { actor, space: eventSpace }: Sender) {
    const storage = new ActorStorage(shared, { actor, admittedTo: eventSpace, purpose: "events" });
    this.#shared = shared;
    this.#requestJob = oncePerTick(
      () => this.#pump(),
      (job) => shared.time.add(actor.principal, job),
    );
    this.#eventSpace = eventSpace;
    this.#runtime = new Runtime(storage, { ...shared, keepsPieces: true });
    this.#receipts = new Receipts(storage, eventSpace);
  }

  get busy(): boolean {
    return this.#waiting.size + this.#inFlight > 0;
  }

  add(event: HeldEvent): void {
    const { sender: { space, line }, seed, calls, anchors, n } = event;
    const pending: QueuedEvent["pending"] = new PendingEvent(this.#runtime, {
      space,
      seed,
      anchors,
      body: () => this.#perform(event, pending.changed),
      commitElsewhere: (other, commit) => this.#receipts.changeAccess(event, other, commit),
    });
    if (line !== this.#delivery.line) {
      this.#delivery.over = true;
      this.#delivery = { line, over: false };
    }
    const delivery = this.#delivery;
    const queued: QueuedEvent = {
      delivery,
      event,
      pending,
      preparations: [],
      conflicts: 0,
      alone: false,
    };
    if (event.resent) {
      queued.preparations.push(() =>
        this.#receipts.find(n).then(
          (earlier) => Object.assign(queued, earlier),
          (error) => queued.answer = inDoubt(error),
        )
      );
    }
    const allocation = calls.find(([, action]) => "allocate" in action);
    if (allocation) {
      queued.preparations.push(async () =>
        this.#shared.offences.refusalOf(event) ??
          await allocateFor(this.#shared, event, allocation[0])
      );
    }
    queued.alone = queued.preparations.length > 0 || anchors !== undefined;
    this.#waiting.push(queued);
    this.#pumpSoon();
  }

  close(): void {
    this.#releaseDocuments();
    this.#runtime[Symbol.dispose]();
  }

  /** Makes an event's calls, and returns the result of the last. */
  #perform(event: HeldEvent, changed?: readonly DID[]): Json | undefined {
    const { space, actor: { principal } } = event.sender;
    return event.calls.map(([piece, action]) => {
      const work = { space, piece, name: "handler" in action ? action.handler : "create" };
      const perform = () => this.#runtime.pieces.perform(space, piece, action);
      return this.#shared.time.runAs({ principal, work, event, changed }, perform);
    }).at(-1);
  }

  #releaseDocuments(): void {
    for (const pending of this.#kept.splice(0)) pending.release();
    this.#runtime.storage.close();
  }

  get #canRun(): boolean {
    return !this.#blocked && this.#toRerun.length === 0 && this.#waiting.size > 0;
  }

  #pumpSoon(): void {
    if (this.#canRun || this.#releaseTurn) this.#requestJob();
  }

  /** Runs events until the slice of time is over, but at least one. */
  #pump(): void {
    while (this.#canRun) {
      if (!this.#tryTogether()) this.#runNext();
      if (this.#shared.time.isSliceOver) break;
    }
    this.#releaseTurn?.();
    this.#releaseTurn = undefined;
    this.#pumpSoon();
  }

  #runNext(): void {
    const queued = this.#waiting.peek()!;
    const wait = this.#attempt(queued);
    if (!wait) return void this.#waiting.shift();
    this.#blocked = true;
    wait.catch((error) => {
      if (!(error instanceof ConflictError)) queued.answer = failureOf(queued, error);
    }).then(() => {
      this.#blocked = false;
      this.#pumpSoon();
    });
  }

  /** Tries to run the next few events as one commit. Returns `false` if no two may share one. */
  #tryTogether(): boolean {
    const batch: QueuedEvent[] = [];
    const { time, offences } = this.#shared;
    const { delivery, event } = this.#waiting.peek()!;
    if (offences.refusalOf(event)) return false;
    for (let next; batch.length < MAX_TOGETHER && (next = this.#waiting.peek(batch.length));) {
      if (next.alone || next.delivery !== delivery || delivery.over) break;
      batch.push(next);
    }
    const together = batch.length > 1 &&
      runTogether(this.#runtime, batch.map(({ event }) => event), {
        perform: (event) => this.#perform(event),
        isTimeUp: () => time.isSliceOver,
      });
    if (together) batch.length = together.results.length;
    // An event gets one try in a batch. If it has to run again, it runs alone.
    for (const queued of batch) queued.alone = true;
    if (!together) return batch.length > 1;
    const [first, ...followers] = together.results.map((result) => ({ result }));
    batch.forEach(() => this.#waiting.shift());
    this.#commit(batch, {
      ...together.commit,
      answers: { line: delivery.line, n: batch[0].event.n, ...first, followers },
    });
    return true;
  }

  /** Runs an event and sends its effects, or returns what to wait for before another attempt. */
  #attempt(queued: QueuedEvent): Promise<unknown> | undefined {
    // The event's effect in another space would overtake an earlier event that the sender has yet
    // to resend.
    if (queued.delivery.over) queued.answer ??= inDoubt(senderGone());
    if (queued.answer) return this.#send(queued, { writes: [] }, queued.answer);
    if (queued.preparations.length > 0) return queued.preparations.shift()!();
    const refusal = this.#shared.offences.refusalOf(queued.event);
    if (refusal) {
      return this.#send(queued, { writes: [] }, failureOf(queued, fromErrorData(refusal)));
    }
    // Bounds the open spaces of a sender who is never idle, each of whose events may name more
    // spaces.
    if (this.#runtime.storage.size > MAX_KEPT && queued.pending.loaded === 0) {
      this.#releaseDocuments();
    }
    const run = queued.pending.runOnce();
    if ("wait" in run) return run.wait;
    const stale = queued.pending.otherSpaces.filter((space) => !queued.fresh?.has(space));
    if (stale.length > 0) {
      queued.fresh = new Set([...queued.fresh ?? [], ...stale]);
      return this.#runtime.storage.catchUp(stale);
    }
    const { result, space, commit, before } = run;
    if (queued.intended && ("thrown" in result || space !== queued.intended)) {
      const error = "thrown" in result ? asPosternError(result.thrown) : ranDifferently();
      return this.#send(queued, { writes: [] }, inDoubt(error));
    }
    if ("thrown" in result) {
      // The error stands only if the documents that the handler read are unchanged.
      const reads = space === this.#eventSpace ? commit.reads : undefined;
      return this.#send(queued, { writes: [], reads }, {
        error: toErrorData(asPosternError(result.thrown)),
      });
    }
    const isElsewhere = space !== this.#eventSpace;
    // An effect in another space can't be undone if an earlier event has to run again, so wait for
    // those events.
    if ((before || isElsewhere) && this.#inFlight > 0) {
      return new Promise<void>((resolve) => this.#whenAllAnswered = resolve);
    }
    const step = before?.();
    if (step || !isElsewhere) {
      return step ?? this.#send(queued, commit, { result: result.value });
    }
    return this.#receipts.write(queued.event, space, commit, result.value)
      .then((result) => queued.answer = { result });
  }

  #send(queued: QueuedEvent, effects: Commit, answer: Answer): undefined {
    this.#commit([queued], {
      ...effects,
      answers: {
        line: queued.delivery.line,
        n: queued.event.n,
        changed: queued.pending.changed,
        ...answer,
        ...answer.error && queued.mayHaveChangedAccess &&
          { error: { ...answer.error, outcome: "unknown" } },
      },
    });
  }

  #commit(batch: readonly QueuedEvent[], commit: Commit): void {
    const [{ delivery, pending }] = batch;
    this.#inFlight++;
    this.#runtime.storage.commit(this.#eventSpace, commit).then(
      () => undefined,
      (error: PosternError) => error,
    ).then((error) => {
      if (error?.code === "gone") delivery.over = true;
      if (error instanceof ConflictError || (error && batch.length > 1)) {
        this.#toRerun.push(...batch);
      } else if (pending.loaded > 0 && this.#kept.push(pending) > MAX_KEPT) {
        this.#kept.shift()!.release();
      }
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
    if (!first || ++first.conflicts < CONFLICTS_BEFORE_TURN || this.#blocked) {
      return this.#pumpSoon();
    }
    // Direct writes keep changing what the event reads, so take the write turn, which makes them
    // wait.
    const { session } = this.#runtime.storage.open(this.#eventSpace);
    this.#blocked = true;
    session.takeTurn().then(() => {
      this.#blocked = false;
      this.#releaseTurn = () => session.releaseTurn();
      this.#pumpSoon();
    });
  }
}
