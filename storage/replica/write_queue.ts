import { oncePerTick } from "../../protocol/async/once_per_tick.ts";
import type { Commit } from "../../protocol/document/commit.ts";
import { withOutcome } from "../../protocol/errors/error_data.ts";
import { ConflictError, type PosternError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { ByPosition, type Position } from "../../protocol/optimistic/position.ts";
import { CONFLICTS_BEFORE_TURN } from "../../protocol/transaction/run.ts";
import type { Outcome } from "../client/commit_queue.ts";
import type { SpaceSession } from "../client/space_session.ts";
import type { Verdict } from "./copy_keeper.ts";
import type { OrderedWrite, RevokeOrder } from "./revoke_order.ts";
import type { WriteKeeper } from "./write_keeper.ts";

/** A write in a space's queue: a plain one, a transaction or a handler's call. It shows itself. */
export interface QueuedWrite extends OrderedWrite {
  /** Whether it writes the same whatever comes before it. */
  readonly isFixed?: boolean;
  /** How often it has had to be sent or run again because of someone else's write. */
  conflicts: number;
  /**
   * Called when all the writes before it have been sent. Returns the commit to send. If it has none
   * yet, it must later `resume` the queue or `remove` itself. It may be called again meanwhile.
   */
  prepare(): Commit | undefined;
  /** Called once, unless it removes itself. */
  settle(outcome: Outcome): void;
}

/** What the queue needs of its replica. */
interface Space {
  readonly space: DID;
  readonly session: SpaceSession;
  readonly keeper: WriteKeeper | undefined;
  send(position: Position, commit: Commit, answered: (outcome: Outcome) => void): void;
  settle(position: Position, verdict: Verdict | undefined): void;
  checkUse(): void;
}

/** While a turn is held, other sessions' writes wait for ours, up to the position `through`. */
type Turn = { readonly state: "asked" } | { readonly state: "held"; readonly through: Position };

/**
 * Makes a client's writes to one space take effect in call order. They are sent without waiting for
 * answers, and each that is sent behind an unanswered transaction says that it `follows` it. So when
 * that conflicts, the server refuses all of them, and they go again in the same order.
 */
export class WriteQueue {
  readonly #space: Space;
  readonly #revokeOrder: RevokeOrder;
  readonly #unsent = new ByPosition<QueuedWrite>();
  readonly #sent = new ByPosition<QueuedWrite>();
  /** Those that have conflicted. Nothing is sent until the rest are answered, and they are unsent again. */
  readonly #conflicted = new ByPosition<QueuedWrite>();
  readonly #waiters = new ByPosition<{ readonly position: Position; resolve(): void }>();
  /** How many of the sent commits can conflict, and the number of the first since there were none. */
  #conditional = { count: 0, since: 0 };
  #turn: Turn | undefined;
  /**
   * Whether the last turn was needed: a write that was sent in it had been overtaken by another's.
   * The next write that can conflict then asks for a turn at once, and spares the runs that would fail.
   */
  #isContended = false;
  #isSending = false;
  /** Looks at the first unsent write again, once the rest of the server's frame has been applied. */
  readonly resume: () => void = oncePerTick(() => this.send());

  constructor(space: Space, revokeOrder: RevokeOrder) {
    this.#space = space;
    this.#revokeOrder = revokeOrder;
  }

  get size(): number {
    return this.#unsent.size + this.#sent.size + this.#conflicted.size;
  }

  /** The position of its first write, or `Infinity`. */
  get oldest(): Position {
    return Math.min(
      this.#sent.peek()?.position ?? Infinity,
      this.#conflicted.peek()?.position ?? Infinity,
      this.#unsent.peek()?.position ?? Infinity,
    );
  }

  /** The writes that have not been sent, in order. */
  *unsent(): Iterable<QueuedWrite> {
    for (let i = 0; i < this.#unsent.size; i++) yield this.#unsent.peek(i)!;
  }

  /** Whether all the writes before this one have been sent. */
  isNext(write: QueuedWrite): boolean {
    return this.#conflicted.size === 0 && this.#unsent.peek() === write;
  }

  /** Whether this write is still waiting to be sent. */
  hasUnsent(write: QueuedWrite): boolean {
    return this.#unsent.find(write.position) === write;
  }

  /** Says whether a write may take access away, as one may that has not run yet. See `RevokeOrder`. */
  setMayRevoke(position: Position, mayRevoke: boolean): void {
    this.#revokeOrder.set(this.#space.space, position, mayRevoke);
  }

  /** Gives a write its place, and does not look at it yet. */
  insert(write: QueuedWrite): void {
    this.#revokeOrder.add(this.#space.space, write);
    this.#unsent.insert(write);
  }

  /** Gives a write its place, and sends it now if it is ready. */
  add(write: QueuedWrite): void {
    this.insert(write);
    if (this.#unsent.peek() === write) this.send();
  }

  /** Takes out a write that is not on its way to the server. */
  remove({ position }: QueuedWrite): void {
    if (!this.#unsent.remove(position) && !this.#conflicted.remove(position)) return;
    this.#end(position, undefined);
    this.resume();
  }

  /** Takes out an unsent write, whose position another is about to take. It keeps showing. */
  handOver({ position }: QueuedWrite): void {
    this.#unsent.remove(position);
  }

  /** Resolves when the writes before `position` have ended. `undefined` if they have already. */
  settledBefore(position: Position): Promise<void> | undefined {
    if (this.oldest >= position) return undefined;
    return new Promise((resolve) => this.#waiters.insert({ position, resolve }));
  }

  /** Sends the writes that are ready, in order, up to the first that is not. */
  send(): void {
    if (this.#isSending) return;
    this.#isSending = true;
    try {
      for (let write; (write = this.#unsent.peek()) && this.#maySend(write);) {
        const commit = write.prepare();
        if (commit) this.#send(write, commit);
        else if (this.#unsent.peek() === write) break;
      }
    } finally {
      this.#isSending = false;
    }
    const next = this.#unsent.peek()?.position ?? Infinity;
    if (this.#turn?.state === "held" && next > this.#turn.through) this.#releaseTurn();
  }

  /** Fails the write at `position`, if it is waiting to be sent. */
  fail(position: Position, error: PosternError): void {
    const write = this.#unsent.find(position);
    if (!write) return;
    this.remove(write);
    write.settle({ error: withOutcome(error, "rejected") });
  }

  /** Fails the writes that are not on their way to the server. */
  failUnsent(error: PosternError): void {
    for (let write; (write = this.#conflicted.shift() ?? this.#unsent.shift());) {
      this.#end(write.position, undefined);
      write.settle({ error: withOutcome(error, "rejected") });
    }
    this.resume();
  }

  #maySend(write: QueuedWrite): boolean {
    if (this.#conflicted.size > 0 || this.#turn?.state === "asked") return false;
    // A handler from another space may arrive late. It can't read past later writes until they have landed.
    if (this.#sent.countBefore(write.position) < this.#sent.size) return false;
    const { space, keeper } = this.#space;
    const isHeld = this.#revokeOrder.holdsBack(space, write, this.resume) ||
      keeper?.holdsBack(space, write.position, this.resume);
    if (isHeld) {
      // The write that it waits for may be a served handler that has to write here.
      if (this.#turn) this.#releaseTurn();
      return false;
    }
    const needsTurn = write.conflicts >= CONFLICTS_BEFORE_TURN ||
      (this.#isContended && !write.isFixed);
    if (!needsTurn || this.#turn) return true;
    this.#isContended = false;
    this.#turn = { state: "asked" };
    this.#space.session.takeTurn().then(() => {
      const through = this.#unsent.peek(this.#unsent.size - 1)?.position ?? 0;
      this.#turn = { state: "held", through };
      this.send();
    });
    return false;
  }

  #releaseTurn(): void {
    this.#turn = undefined;
    this.#space.session.releaseTurn();
  }

  #send(write: QueuedWrite, commit: Commit): void {
    if (this.#turn && write.conflicts > 0) this.#isContended = true;
    const conditional = this.#conditional;
    const follows = conditional.count > 0 ? conditional.since : undefined;
    if (commit.reads && conditional.count++ === 0) {
      conditional.since = this.#space.session.nextCommit;
    }
    this.#sent.push(this.#unsent.shift()!);
    this.#space.send(write.position, follows ? { ...commit, follows } : commit, (outcome) => {
      if (commit.reads) conditional.count--;
      this.#answered(write, outcome);
    });
  }

  #answered(write: QueuedWrite, outcome: Outcome): void {
    this.#sent.remove(write.position);
    const hasConflicted = outcome.error instanceof ConflictError;
    if (hasConflicted) {
      write.conflicts++;
      this.#conflicted.insert(write);
    }
    if (this.#sent.size === 0 && this.#conflicted.size > 0) this.#startOver();
    if (!hasConflicted) {
      this.#end(write.position, outcome.error ? undefined : outcome);
      write.settle(outcome);
    }
    if (this.#unsent.size > 0) this.resume();
  }

  /** The conflicted writes keep showing until their next runs replace them. */
  #startOver(): void {
    const all = [...this.#conflicted.takeAll(), ...this.#unsent.takeAll()];
    for (const write of all) this.#unsent.insert(write);
    if (this.#turn?.state === "held") this.#releaseTurn();
  }

  #end(position: Position, verdict: Verdict | undefined): void {
    this.#space.settle(position, verdict);
    this.setMayRevoke(position, false);
    const waiters = this.#waiters;
    while (waiters.size > 0 && waiters.peek()!.position <= this.oldest) waiters.shift()!.resolve();
    this.#space.checkUse();
  }
}
