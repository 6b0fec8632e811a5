import type { Timer } from "../../../protocol/async/clock.ts";
import type { CommitMessage } from "../../../protocol/wire/client_messages.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { ErrorData } from "../../../protocol/errors/error_data.ts";
import { mayWrite } from "../sessions/admission.ts";
import type { Ticket } from "../../endpoint/barriers.ts";
import type { Context } from "../rounds/context.ts";
import type { Session } from "../sessions/session.ts";
import { CommitQueue } from "./commit_queue.ts";

export interface QueuedCommit {
  readonly session: Session;
  readonly commit: CommitMessage;
  readonly ticket: Ticket;
  /** Its share of the frame that it came in. */
  readonly size: number;
  /** Set for an event that the serving runtime will not answer. */
  readonly refusal?: ErrorData;
  /** Set if it, or what it changes, does not fit in memory. */
  readonly failure?: ErrorData;
}

/** An entry in the order of commits: one of them, or the point at which a turn begins. */
export type Queued = QueuedCommit | { readonly session: Session; readonly commit?: undefined };

interface Contest {
  readonly holder: Session;
  readonly timeout: Timer;
  readonly waiting: Set<Session>;
  readonly parked: QueuedCommit[];
  readonly parkedBy: Set<Session>;
}

/**
 * Puts commits in order. A session whose transaction keeps conflicting can take a turn, during
 * which other sessions' commits to that space wait; they all go through before the next turn.
 */
export class Turns {
  readonly queue = new CommitQueue();
  readonly #context: Context;
  readonly #contests = new Map<DID, Contest>();

  constructor(context: Context) {
    this.#context = context;
  }

  /** Whether any session holds a turn. */
  get isContested(): boolean {
    return this.#contests.size > 0;
  }

  add(entry: QueuedCommit): void {
    const { session, commit } = entry;
    session.queued++;
    const contest = this.#contests.size > 0 ? this.#contests.get(session.space) : undefined;
    // A commit that writes nothing, such as a revoke, waits only behind its own session's.
    const waits = contest && contest.holder !== session &&
      (commit.writes.length > 0 || contest.parkedBy.has(session));
    if (!waits) return this.queue.push(entry);
    contest.parked.push(entry);
    contest.parkedBy.add(session);
  }

  take(session: Session): void {
    const contest = this.#contests.get(session.space);
    // One who may not write is answered at once, and holds nobody up.
    if (!mayWrite(this.#context.settings, session) || contest?.holder === session) {
      this.queue.push({ session });
    } else if (contest) contest.waiting.add(session);
    else this.#begin(session, new Set());
  }

  release(session: Session): void {
    const contest = this.#contests.get(session.space);
    if (contest?.holder !== session) return;
    contest.timeout.cancel();
    this.#contests.delete(session.space);
    for (const entry of contest.parked) this.queue.push(entry);
    for (const next of contest.waiting) {
      contest.waiting.delete(next);
      if (!next.openIn) continue;
      this.#begin(next, contest.waiting);
      break;
    }
    this.#context.wake();
  }

  close(): void {
    for (const { timeout } of this.#contests.values()) timeout.cancel();
    this.#contests.clear();
  }

  #begin(holder: Session, waiting: Set<Session>): void {
    const { clock, settings } = this.#context;
    const timeout = clock.after(settings.timing.turn, () => this.release(holder));
    this.#contests.set(holder.space, { holder, timeout, waiting, parked: [], parkedBy: new Set() });
    this.queue.push({ session: holder });
  }
}
