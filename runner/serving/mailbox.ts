import { oncePerTurn } from "../../protocol/async/once_per_tick.ts";
import type { Commit, EventAnswer } from "../../protocol/document/commit.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { toErrorData, withOutcome } from "../../protocol/errors/error_data.ts";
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

/** The events that came on one open of the sender's session. Once that is over, they are sent again. */
interface Delivery {
  readonly line: string;
  over: boolean;
}

interface Letter {
  readonly delivery: Delivery;
  readonly event: HeldEvent;
  readonly pending: PendingEvent<Json | undefined>;
  /** What must be done before its handler runs. */
  readonly preparations: (() => Promise<unknown>)[];
  /** Set if it has ended without an effect in its own space. */
  answer?: Answer;
  /** Where an earlier run set out to write. It may be on another server, and still get there. */
  intended?: DID;
  /** Whether an earlier run set out to change another space's access. */
  mayHaveChangedAccess?: boolean;
  conflicts: number;
  /** Whether the copies of other spaces are at least as new as the event. */
  fresh: boolean;
  /** It must have a commit to itself. */
  alone: boolean;
}

const inDoubt = (error: PosternError): Answer => ({
  error: toErrorData(withOutcome(error, "unknown")),
});
const senderGone = () =>
  new ConnectionError("The event's sender had gone before it ran", { code: "gone" });

const ranDifferently = () =>
  new ConnectionError("An earlier run of the event may have written to another space", {
    code: "gone",
  });

/** Past this many, the documents that earlier events needed are let go. */
const MAX_KEPT = 1_000;
const MAX_TOGETHER = 64;

/**
 * Runs one sender's events in one space, in order, each on the effects of those before it. The server
 * takes their effects only in that order, so after a conflict all that followed run again too.
 */
export class Mailbox {
  readonly #shared: Shared;
  readonly #home: DID;
  readonly #runtime: Runtime<ActorStorage>;
  readonly #receipts: Receipts;
  #waiting = new Fifo<Letter>();
  #again: Letter[] = [];
  #kept: PendingEvent<unknown>[] = [];
  #delivery: Delivery = { line: "", over: false };
  #inFlight = 0;
  #blocked = false;
  #whenLanded: (() => void) | undefined;
  /** Events that arrive together can then run together. */
  readonly #pumpSoon = oncePerTurn(() => this.#pump());

  constructor(shared: Shared, { actor, space: home }: Sender) {
    const storage = new ActorStorage(shared, { actor, home, purpose: "events" });
    this.#shared = shared;
    this.#home = home;
    this.#runtime = new Runtime(storage, { ...shared, keepsPieces: true });
    this.#receipts = new Receipts(storage, home);
  }

  get busy(): boolean {
    return this.#waiting.size + this.#inFlight > 0;
  }

  add(event: HeldEvent): void {
    const { sender, sender: { space, line }, seed, calls, n } = event;
    const pending = new PendingEvent(this.#runtime, {
      space,
      seed,
      body: () => this.#perform(event),
      commitElsewhere: (other, commit) => this.#receipts.changeAccess(event, other, commit),
    });
    if (line !== this.#delivery.line) {
      this.#delivery.over = true;
      this.#delivery = { line, over: false };
    }
    const delivery = this.#delivery;
    const letter: Letter = {
      delivery,
      event,
      pending,
      preparations: [],
      conflicts: 0,
      fresh: false,
      alone: false,
    };
    if (event.resent) {
      letter.preparations.push(() =>
        this.#receipts.find(n).then(
          (earlier) => Object.assign(letter, earlier),
          (error) => letter.answer = inDoubt(error),
        )
      );
    }
    const allocation = calls.find(([, action]) => "allocate" in action);
    if (allocation) {
      letter.preparations.push(() => allocateFor(this.#shared, sender, allocation[0]));
    }
    letter.alone = letter.preparations.length > 0;
    this.#waiting.push(letter);
    this.#pumpSoon();
  }

  close(): void {
    this.#letGo();
    this.#runtime[Symbol.dispose]();
  }

  /** Makes an event's calls, and returns the result of the last. */
  readonly #perform = ({ sender: { space }, calls }: HeldEvent): Json | undefined =>
    calls.map(([piece, action]) => {
      const name = "handler" in action ? action.handler : "create";
      const perform = () => this.#runtime.pieces.perform(space, piece, action);
      return this.#shared.activity.run({ space, piece, name }, perform);
    }).at(-1);

  #letGo(): void {
    for (const pending of this.#kept.splice(0)) pending.release();
    this.#runtime.storage.close();
  }

  #pump(): void {
    while (!this.#blocked && this.#again.length === 0 && this.#waiting.size > 0) {
      if (this.#sendTogether()) continue;
      const letter = this.#waiting.peek()!;
      const wait = this.#attempt(letter);
      if (!wait) {
        this.#waiting.shift();
        continue;
      }
      this.#blocked = true;
      wait.catch((error) => {
        if (error instanceof ConflictError) return;
        letter.answer = letter.intended ? inDoubt(error) : { error: toErrorData(error) };
      }).then(() => {
        this.#blocked = false;
        this.#pump();
      });
    }
  }

  /** Returns whether it has sent the effects of the next few letters as one commit. */
  #sendTogether(): boolean {
    const letters: Letter[] = [];
    const { delivery } = this.#waiting.peek()!;
    for (let next; letters.length < MAX_TOGETHER && (next = this.#waiting.peek(letters.length));) {
      if (next.alone || next.delivery !== delivery || delivery.over) break;
      letters.push(next);
    }
    // Whatever comes of this, there is no second try.
    for (const letter of letters) letter.alone = true;
    const together = letters.length > 1 &&
      runTogether(this.#runtime, letters.map(({ event }) => event), this.#perform);
    if (!together) return false;
    const [first, ...followers] = together.results.map((result) => ({ result }));
    letters.forEach(() => this.#waiting.shift());
    this.#commit(letters, {
      ...together.commit,
      answers: { line: delivery.line, n: letters[0].event.n, ...first, followers },
    });
    return true;
  }

  /** Sends a letter's effects, or returns what to wait for before another attempt. */
  #attempt(letter: Letter): Promise<unknown> | undefined {
    // Its effect elsewhere would overtake an earlier event that the sender has yet to send again.
    if (letter.delivery.over) letter.answer ??= inDoubt(senderGone());
    if (letter.answer) return this.#send(letter, { writes: [] }, letter.answer);
    if (letter.preparations.length > 0) return letter.preparations.shift()!();
    // Each event of a sender who is never idle may name more spaces.
    if (this.#runtime.storage.size > MAX_KEPT && letter.pending.loaded === 0) this.#letGo();
    const run = letter.pending.runOnce();
    if ("wait" in run) return run.wait;
    if (letter.pending.reachedOut && !letter.fresh) {
      letter.fresh = true;
      return this.#runtime.storage.synced();
    }
    const { result, space, commit, before } = run;
    if (letter.intended && ("thrown" in result || space !== letter.intended)) {
      const error = "thrown" in result ? asPosternError(result.thrown) : ranDifferently();
      return this.#send(letter, { writes: [] }, inDoubt(error));
    }
    if ("thrown" in result) {
      // It counts only if what it read is still so.
      const reads = space === this.#home ? commit.reads : undefined;
      return this.#send(letter, { writes: [], reads }, {
        error: toErrorData(asPosternError(result.thrown)),
      });
    }
    const isElsewhere = space !== this.#home;
    // What is done elsewhere can't be taken back if an earlier event has to run again.
    if ((before || isElsewhere) && this.#inFlight > 0) {
      return new Promise<void>((resolve) => this.#whenLanded = resolve);
    }
    const step = before?.();
    if (step || !isElsewhere) {
      return step ?? this.#send(letter, commit, { result: result.value });
    }
    return this.#receipts.write(letter.event, space, commit, result.value)
      .then((result) => letter.answer = { result });
  }

  #send(letter: Letter, effects: Commit, answer: Answer): undefined {
    this.#commit([letter], {
      ...effects,
      answers: {
        line: letter.delivery.line,
        n: letter.event.n,
        changed: letter.pending.changed,
        ...answer,
        ...answer.error && letter.mayHaveChangedAccess &&
          { error: { ...answer.error, outcome: "unknown" } },
      },
    });
  }

  #commit(letters: readonly Letter[], commit: Commit): void {
    const [{ delivery, pending }] = letters;
    this.#inFlight++;
    this.#runtime.storage.commit(this.#home, commit).then(
      () => undefined,
      (error: PosternError) => error,
    ).then((error) => {
      if (error?.code === "gone") delivery.over = true;
      if (error instanceof ConflictError || (error && letters.length > 1)) {
        this.#again.push(...letters);
      } else if (pending.loaded > 0 && this.#kept.push(pending) > MAX_KEPT) {
        this.#kept.shift()!.release();
      }
      if (--this.#inFlight === 0) this.#landed();
    });
  }

  #landed(): void {
    const [first] = this.#again;
    if (first) {
      const rest = this.#waiting.toArray();
      this.#waiting = new Fifo();
      for (const letter of [...this.#again.splice(0), ...rest]) this.#waiting.push(letter);
    }
    this.#whenLanded?.();
    if (!first || ++first.conflicts < CONFLICTS_BEFORE_TURN || this.#blocked) return this.#pump();
    // Direct writes keep changing what it reads, so they must wait for it.
    const { session } = this.#runtime.storage.open(this.#home);
    this.#blocked = true;
    session.takeTurn().then(() => {
      this.#blocked = false;
      this.#pump();
      session.releaseTurn();
    });
  }
}
