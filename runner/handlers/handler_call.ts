import type { Commit } from "../../protocol/document/commit.ts";
import {
  afterChanging,
  fromErrorData,
  toErrorData,
  withOutcome,
} from "../../protocol/errors/error_data.ts";
import { ConflictError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Position } from "../../protocol/optimistic/position.ts";
import { orderedId } from "../../protocol/query/items.ts";
import { commitOf, type RunMemory, type RunResult } from "../../protocol/transaction/run.ts";
import type { Outcome } from "../../storage/client/commit_queue.ts";
import type { Replica } from "../../storage/replica/replica.ts";
import type { StorageManager } from "../../storage/replica/storage_manager.ts";
import type { QueuedWrite } from "../../storage/replica/write_queue.ts";
import type { CellRuntime } from "../cells/cell_runtime.ts";
import { asPosternError, mustBeServed } from "../transaction/pattern_errors.ts";
import { type KeyedCall, ranDifferently } from "./keyed_call.ts";
import { type FinishedRun, PendingEvent } from "./pending_event.ts";

/** What to run, and where it stands in the client's call order. */
export interface Call<T> {
  /** The space of the handler's piece. */
  readonly space: DID;
  readonly body: () => T;
  /** By default, after every write so far. */
  readonly position?: Position;
  /** What a run in an earlier client has settled. */
  readonly memory?: RunMemory;
  /** Set if the call has an idempotency key. */
  readonly keyed?: KeyedCall;
  /** Hears of each run that had all that it needed, before its writes show. */
  ran?(run: FinishedRun<T>, memory: RunMemory): void;
}

/** Runs `body` as a handler, in call order with the client's writes. Resolves when what it did is durable. */
export function callHandler<T>(runtime: CellRuntime<StorageManager>, call: Call<T>): Promise<T> {
  return new HandlerCall(runtime, call).done.promise;
}

/** A call's entry in one space's queue. */
interface Entry extends QueuedWrite {
  readonly replica: Replica;
}

/**
 * A call of a handler on a client. Which space it writes is known only once it has run, so it takes
 * its place in each space that it turns out to change, and holds them all until its commit is sent.
 */
class HandlerCall<T> {
  readonly done: PromiseWithResolvers<T> = Promise.withResolvers();
  readonly #storage: StorageManager;
  readonly #event: PendingEvent<T>;
  readonly #position: Position;
  readonly #ran: Call<T>["ran"];
  readonly #space: DID;
  readonly #keyed: KeyedCall | undefined;
  readonly #entries = new Map<DID, Entry>();
  /** The entry without which it can't go on: in its own space, and once sent, where it was sent. */
  #main: Entry;
  /** The entry of the space that its last run wrote. */
  #target: Entry;
  /** The result of the run whose commit was last sent, unless the server is to run the handler. */
  #result: RunResult<T> | undefined;
  /** What it is waiting for before it runs again. A `step` changes another space. */
  #waiting: { readonly until: Promise<unknown>; readonly isStep: boolean } | undefined;
  /** Whether its queue has run it since it last waited for a load or for other writes. */
  #hasRun = false;
  #hasEnded = false;
  /** As the run whose commit was last sent had it. */
  #isForReaders: boolean | undefined;

  constructor(
    runtime: CellRuntime<StorageManager>,
    { space, body, position, memory, ran, keyed }: Call<T>,
  ) {
    this.#space = space;
    this.#keyed = keyed;
    this.#ran = ran;
    const storage = this.#storage = runtime.storage;
    this.#position = position ?? storage.positions.next();
    this.#event = new PendingEvent(runtime, {
      anchors: memory?.anchors,
      space,
      body,
      position: this.#position,
      // A later call may run first, so the place of this one's ids is fixed now. Without patterns
      // nothing runs here, and the server makes the ids in call order.
      seed: memory?.seed ?? (runtime.hasPatterns ? orderedId(runtime.clock) : undefined),
      keyed,
      commitElsewhere: (other, commit) => storage.commit(other, commit),
    });
    this.#main = this.#target = this.#newEntry(space);
    this.#main.replica.queue.setMayRevoke(this.#position, true);
    this.#main.replica.queue.add(this.#main);
    this.#preview();
  }

  get #isNext(): boolean {
    return [this.#main, this.#target].every((entry) => entry.replica.queue.isNext(entry));
  }

  /**
   * Unless its queue has run it, shows what it would write if the writes before it came out as they
   * show now.
   */
  #preview(): void {
    if (!this.#hasRun && !this.#hasEnded) this.#showTrial();
  }

  #showTrial(): void {
    const run = this.#event.runOnce(true);
    if (!("wait" in run)) return this.#show(run);
    run.wait.then(() => this.#preview(), () => {});
  }

  #prepare(entry: Entry): Commit | undefined {
    if (this.#waiting || !this.#isNext) return undefined;
    if (entry !== this.#target) return void this.#target.replica.queue.resume();
    if (this.#keyed?.first) return void this.#end({ value: this.#keyed.first.result as T });
    const isFirst = !this.#hasRun;
    this.#hasRun = true;
    const run = this.#event.runOnce();
    if ("wait" in run) {
      if (isFirst && run.isForWrites) this.#showTrial();
      return this.#waitFor(run.wait);
    }
    this.#show(run);
    if (entry !== this.#target) return undefined;
    const { result, before } = run;
    const hasSteps = before && "value" in result;
    // One space can't take back what another has done, so nothing that this run built on may be in doubt.
    const earlier = [...run.unsettled, ...hasSteps ? this.#entries.keys() : []]
      .flatMap((space) => this.#storage.open(space).queue.settledBefore(this.#position) ?? []);
    if (earlier.length > 0) return this.#waitFor(Promise.all(earlier));
    // A server that runs the handler looks after its key.
    const keyed = run.commit.event ? undefined : this.#keyed;
    const lookingUp = keyed?.lookUpFor(run);
    if (lookingUp) return this.#waitFor(lookingUp);
    if (keyed?.intended && ("thrown" in result || run.space !== keyed.intended)) {
      const error = "thrown" in result ? asPosternError(result.thrown) : ranDifferently();
      return void this.#end({ thrown: withOutcome(error, "unknown") });
    }
    const step = hasSteps && before();
    if (step) return this.#waitFor(step, true);
    const isElsewhere = "value" in result && run.space !== this.#space;
    if (keyed && isElsewhere && !keyed.intended) {
      return this.#waitFor(this.#recordIntent(keyed, run.space));
    }
    const plain = commitOf(result, run.commit);
    const commit = keyed?.commit(plain ?? { writes: [] }, result) ?? plain;
    if (!commit) return void this.#end(result);
    this.#result = commit.event ? undefined : result;
    this.#isForReaders = run.isForReaders;
    this.#main = entry;
    if (this.#entries.size > 1) this.#leave(entry);
    return commit;
  }

  /** After a conflict, too, the next run looks the key up and goes by what it finds. */
  #recordIntent(keyed: KeyedCall, elsewhere: DID): Promise<unknown> {
    return this.#storage.commit(this.#space, keyed.intent({ writes: [] }, elsewhere)).catch(
      (error) => {
        if (!(error instanceof ConflictError)) throw error;
      },
    );
  }

  #show(run: FinishedRun<T>): void {
    const { result, space, commit, revokes, others } = run;
    this.#ran?.(run, this.#event.memory);
    const isKnown = this.#entries.has(space);
    const target = this.#entries.get(space) ?? this.#newEntry(space);
    if (target !== this.#target) {
      this.#target.replica.settle(this.#position, undefined);
      target.replica.queue.resume();
    }
    this.#target = target;
    target.replica.show(this.#position, "value" in result ? commit.writes : []);
    const added = others.filter((other) => !this.#entries.has(other)).map((other) =>
      this.#newEntry(other)
    );
    for (const entry of isKnown ? added : [target, ...added]) entry.replica.queue.insert(entry);
    for (const { replica } of this.#entries.values()) {
      replica.queue.setMayRevoke(this.#position, revokes);
    }
  }

  #waitFor(until: Promise<unknown>, isStep = false): undefined {
    this.#waiting = { until, isStep };
    until.then(() => {
      this.#waiting = undefined;
      if (this.#hasEnded) return;
      this.#target.replica.queue.resume();
      if (isStep) return;
      // The queue looks at it first. If an earlier write or a request for the turn has got in its way
      // by then, it must show meanwhile.
      this.#hasRun = false;
      queueMicrotask(() => this.#preview());
    }, (thrown) => this.#end({ thrown }));
  }

  #settled(entry: Entry, { error, result }: Outcome): void {
    this.#entries.delete(entry.replica.space);
    if (!error) return this.#end(this.#result ?? { value: result as T });
    if (entry === this.#main) {
      if (this.#isForReaders && error.code === "level") {
        error = withOutcome(mustBeServed("READ"), error.outcome ?? "rejected");
      }
      // A step that is on its way may yet change its space, and the error must say so.
      const step = this.#waiting?.isStep ? this.#waiting.until : undefined;
      this.#hasEnded = true;
      this.#leave();
      if (step) step.then(() => this.#end({ thrown: error }), () => {});
      else this.#end({ thrown: error });
      return;
    }
    // Another space has failed. The next run finds that out, if it still needs that space.
    if (entry === this.#target) this.#target = this.#main;
    this.#target.replica.queue.resume();
  }

  #end(result: RunResult<T>): void {
    this.#hasEnded = true;
    this.#leave();
    this.#event.release();
    if ("value" in result) return this.done.resolve(result.value);
    const [error, { changed }] = [asPosternError(result.thrown), this.#event];
    this.done.reject(changed ? fromErrorData(afterChanging(toErrorData(error), changed)) : error);
  }

  /** Gives up its place in every queue but that of `kept`. */
  #leave(kept?: Entry): void {
    for (const [space, entry] of this.#entries) {
      if (entry === kept) continue;
      this.#entries.delete(space);
      entry.replica.queue.remove(entry);
    }
  }

  #newEntry(space: DID): Entry {
    const entry: Entry = {
      replica: this.#storage.open(space),
      position: this.#position,
      conflicts: 0,
      prepare: () => this.#prepare(entry),
      settle: (outcome) => this.#settled(entry, outcome),
    };
    this.#entries.set(space, entry);
    return entry;
  }
}
