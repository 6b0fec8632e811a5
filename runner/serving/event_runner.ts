import type { Commit } from "../../protocol/document/commit.ts";
import { isSessionName } from "../../protocol/document/document_name.ts";
import { type ErrorData, fromErrorData } from "../../protocol/errors/error_data.ts";
import { ConnectionError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Json } from "../../protocol/json/json.ts";
import { nameOfAction } from "../../protocol/pieces/pieces.ts";
import type { Work } from "../../protocol/threads/activity.ts";
import type { HeldEvent, Sender } from "../../protocol/threads/serving_messages.ts";
import { handlerFrame } from "../cells/frame.ts";
import { KeyedCall, ranDifferently } from "../handlers/keyed_call.ts";
import { PendingEvent } from "../handlers/pending_event.ts";
import { Runtime } from "../runtime.ts";
import { ActorStorage, type Shared } from "./actor_storage.ts";
import { allocateFor } from "./allocate.ts";
import { errorForClient } from "./client_errors.ts";
import { EventNeeds } from "./event_needs.ts";
import {
  type Answer,
  type Delivery,
  failureOf,
  inDoubt,
  type QueuedEvent,
} from "./queued_event.ts";
import { Receipts } from "./receipts.ts";
import { type Obstacle, runTogether, type Together } from "./run_together.ts";

const senderGone = () =>
  new ConnectionError("The event's sender had gone before it ran", { code: "gone" });

/** The most spaces that stay open between events. */
const MAX_SPACES = 1_000;

/** Where the effects of events go, in order. */
interface Outbox {
  commit(batch: readonly QueuedEvent[], commit: Commit): void;
  /** Resolves when every commit so far is answered. `undefined` if they all are. */
  allAnswered(): Promise<void> | undefined;
}

/** Runs one event of a sender, as that sender, and decides its answer. The mailbox decides when. */
export class EventRunner {
  readonly runtime: Runtime<ActorStorage>;
  readonly #shared: Shared;
  readonly #eventSpace: DID;
  readonly #outbox: Outbox;
  readonly #receipts: Receipts;
  /** The call that ran last. */
  #work!: Work;

  constructor(shared: Shared, { actor, space: eventSpace }: Sender, outbox: Outbox) {
    const storage = new ActorStorage(shared, { actor, admittedTo: eventSpace, purpose: "events" });
    this.runtime = new Runtime(storage, { ...shared, keepsPieces: true });
    this.#shared = shared;
    this.#eventSpace = eventSpace;
    this.#outbox = outbox;
    this.#receipts = new Receipts(storage, eventSpace);
  }

  prepare(event: HeldEvent, delivery: Delivery): QueuedEvent {
    const { sender: { space }, seed, calls, anchors, stamp } = event;
    const keyed = KeyedCall.of(this.runtime.storage, space, calls);
    const pending: QueuedEvent["pending"] = new PendingEvent(this.runtime, {
      space,
      seed,
      anchors,
      keyed,
      body: () =>
        this.#perform(event, queued.needs = this.#newNeeds(), { changed: pending.changed }),
      commitElsewhere: (other, commit) => this.#receipts.changeAccess(queued, other, commit),
    });
    const queued: QueuedEvent = {
      delivery,
      event,
      pending,
      keyed,
      needs: this.#newNeeds(),
      preparations: [],
      conflicts: 0,
      alone: false,
      documents: "unknown",
    };
    if (event.resent || stamp?.isAdopted) {
      queued.preparations.push(() =>
        this.#receipts.find(event).then(
          ({ answer, ...earlier }) => {
            Object.assign(queued, earlier);
            if (answer) this.#wroteElsewhere(queued, earlier.intended!, answer);
          },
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
    queued.alone = queued.preparations.length > 0 || anchors !== undefined || !!queued.keyed;
    return queued;
  }

  #newNeeds(): EventNeeds {
    return new EventNeeds(this.#eventSpace, this.runtime.storage.isUnrestricted);
  }

  /** Makes an event's calls, and returns the result of the last. */
  #perform(
    event: HeldEvent,
    needs: EventNeeds,
    { changed, isAhead }: { changed?: readonly DID[]; isAhead?: boolean } = {},
  ): Json | undefined {
    const { space, actor: { principal } } = event.sender;
    handlerFrame("An event").run.guard = needs;
    return event.calls.map(([piece, action]) => {
      const work = this.#work = { space, piece, name: nameOfAction(action) };
      needs.beginCall(event, piece, action);
      const perform = () => this.runtime.pieces.perform(space, piece, action);
      return this.#shared.time.runAs({ principal, work, event, changed, isAhead }, perform);
    }).at(-1);
  }

  /** Runs events as one transaction, until the slice of time is over: see `runTogether`. */
  runTogether(batch: readonly QueuedEvent[], options?: { isAhead: boolean }): Together | Obstacle {
    const needs = this.#newNeeds();
    const outcome = runTogether(this.runtime, batch.map(({ event }) => event), {
      perform: (event) => this.#perform(event, needs, options),
      isTimeUp: () => this.#shared.time.isSliceOver,
    });
    if ("at" in outcome) return outcome;
    return { ...outcome, commit: { ...outcome.commit, ...needs.fields } };
  }

  /** Runs an event and sends its effects, or returns what to wait for before another attempt. */
  attempt(queued: QueuedEvent): Promise<unknown> | undefined {
    // The event's effect in another space would overtake an earlier event that the sender has yet
    // to resend.
    if (queued.delivery.over) queued.answer ??= inDoubt(senderGone());
    const { keyed } = queued;
    queued.answer ??= keyed?.first;
    queued.intended ??= keyed?.intended;
    if (queued.answer) return this.#send(queued, { writes: [] }, queued.answer);
    if (queued.preparations.length > 0) return queued.preparations.shift()!();
    const refusal = this.#shared.offences.refusalOf(queued.event);
    if (refusal) {
      return this.#send(queued, { writes: [] }, failureOf(queued, fromErrorData(refusal)));
    }
    // Bounds the open spaces of a sender who is never idle, each of whose events may name more
    // spaces.
    if (this.runtime.storage.size > MAX_SPACES && !queued.hasRun) {
      this.#releaseDocuments();
    }
    queued.hasRun = true;
    const run = queued.pending.runOnce();
    if ("wait" in run) return run.wait;
    queued.alone = true;
    const stale = queued.pending.otherSpaces.filter((space) => !queued.fresh?.has(space));
    if (stale.length > 0) {
      queued.fresh = new Set([...queued.fresh ?? [], ...stale]);
      return this.runtime.storage.catchUp(stale);
    }
    const lookingUp = keyed?.lookUpFor(run);
    if (lookingUp) return lookingUp;
    const { result, space, commit, before } = run;
    const withKey = (effects: Commit) => keyed?.commit(effects, result) ?? effects;
    if (queued.intended && ("thrown" in result || space !== queued.intended)) {
      const error = "thrown" in result
        ? fromErrorData(this.#errorOf(result.thrown))
        : ranDifferently();
      return this.#send(queued, { writes: [] }, inDoubt(error));
    }
    if ("thrown" in result) {
      // The error stands only if the documents that the handler read are unchanged.
      const reads = space === this.#eventSpace ? commit.reads : undefined;
      const error = this.#errorOf(result.thrown);
      // An earlier run may have had the level, and have made a space with it.
      const isInDoubt = queued.event.resent && queued.needs.isRefused;
      return this.#send(queued, withKey({ writes: [], reads }), {
        error: isInDoubt ? { ...error, outcome: "unknown" } : error,
      });
    }
    const isElsewhere = space !== this.#eventSpace;
    // An effect in another space can't be undone if an earlier event has to run again, so wait for
    // those events.
    const earlier = (before || isElsewhere) && this.#outbox.allAnswered();
    if (earlier) return earlier;
    const step = before?.();
    if (step || !isElsewhere) {
      return step ?? this.#send(queued, withKey(commit), { result: result.value });
    }
    return this.#receipts.write(queued, space, withKey(commit), result.value)
      .then((result) => this.#wroteElsewhere(queued, space, { result }));
  }

  /** The server records an event's stamp only if its answer shows an effect. */
  #wroteElsewhere(queued: QueuedEvent, space: DID, answer: Answer): void {
    queued.answer = answer;
    if (queued.event.stamp) queued.pending.noteChange(space);
  }

  #errorOf(thrown: unknown): ErrorData {
    const { principal } = this.runtime.storage;
    return errorForClient(thrown, { work: this.#work, principal }, this.#shared.reportCrash);
  }

  #send(queued: QueuedEvent, effects: Commit, answer: Answer): undefined {
    this.#outbox.commit([queued], {
      ...effects,
      ...queued.needs.fields,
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

  /** Keeps a finished event's documents loaded, for the events after it. With an `heir`, those are other sessions' events. */
  keep(pending: PendingEvent<unknown>, heir?: object): void {
    const { resident } = this.#shared;
    for (const { replica, name } of pending.loads) {
      if (!heir || !isSessionName(name)) resident.keep(heir ?? this, replica, name);
    }
    pending.release();
  }

  close(): void {
    this.#releaseDocuments();
    this.runtime[Symbol.dispose]();
  }

  #releaseDocuments(): void {
    this.#shared.resident.release(this);
    this.runtime.storage.close();
  }
}
