import type { Level } from "../../../protocol/access/access_list.ts";
import type { CommitMessage } from "../../../protocol/wire/client_messages.ts";
import type { EventAnswer, PieceEvent } from "../../../protocol/document/commit.ts";
import type { ErrorData } from "../../../protocol/errors/error_data.ts";
import { Fifo } from "../../../protocol/util/fifo.ts";
import type { Sender } from "../../../protocol/threads/serving_messages.ts";
import { MAX_READER_CALLS } from "../../../protocol/errors/limits.ts";
import { allows } from "../access/policy.ts";
import type { Context, Lane } from "../rounds/context.ts";
import { followsConflict } from "../sessions/watermark.ts";
import type { Commits } from "../commit/commits.ts";
import type { Retention } from "../sessions/retention.ts";
import type { Session } from "../sessions/session.ts";
import { logStoreFailure, STORE_UNAVAILABLE } from "../rounds/store_failure.ts";
import type { QueuedCommit } from "../commit/turns.ts";

const LEVELS: readonly Level[] = ["OWNER", "WRITE", "READ"];

/** Whether an event only calls a few handlers. Only the runtime knows what those need. */
function mayBeAReaders({ calls }: PieceEvent): boolean {
  return calls.length > 0 && calls.length <= MAX_READER_CALLS &&
    calls.every(([, action]) => "handler" in action);
}

/** One session's commits, from its first unanswered event on. */
interface Line {
  readonly sender: Sender;
  /** The events that the serving runtime has been given. Their numbers follow each other. */
  readonly running: Fifo<QueuedCommit>;
  readonly waiting: Fifo<QueuedCommit>;
  /**
   * Set once the runtime has given up those that are running, until they have been taken back: their
   * failure, or that they are to run again.
   */
  lost?: ErrorData | "rerun";
}

/** The sender's level and the retention period, as an event is handed to the runtime. */
export interface Dispatch {
  readonly level: Level;
  readonly period: number;
}

/**
 * Holds each event, and its session's later commits, until the serving runtime has answered it. The
 * effects then commit under the event's own number, so its sender's watermark makes them happen once.
 */
export class Events implements Lane {
  /** Takes an event to the serving runtime. The runtime's bridge sets it. */
  dispatch!: (sender: Sender, commit: CommitMessage, state: Dispatch) => void;
  readonly #context: Context;
  readonly #commits: Commits;
  readonly #retention: Retention;
  readonly #lines = new Map<Session, Line>();
  readonly #due = new Set<Session>();
  readonly #senders = new WeakMap<Session, Sender>();
  readonly #linesByName = new Map<string, Line>();
  #failure: ErrorData | undefined;

  constructor(context: Context, commits: Commits, retention: Retention) {
    this.#context = context;
    this.#commits = commits;
    this.#retention = retention;
  }

  get hasWork(): boolean {
    return this.#due.size > 0;
  }

  /** Takes a commit if it is an event, or comes behind one of its session's. Returns whether it did. */
  hold(entry: QueuedCommit): boolean {
    const { session, commit } = entry;
    let line = this.#lines.size > 0 ? this.#lines.get(session) : undefined;
    if (!line && !commit.event) return false;
    line ??= this.#openLine(session);
    line.waiting.push(entry);
    // Not waiting for a round lets the runtime work while this thread does.
    if (session.openIn && session.watermark) this.#advance(session);
    else this.#due.add(session);
    return true;
  }

  /** The events that an answer is for, if they are all running, and how many of their session's are ahead of them. */
  find({ line, n, followers }: EventAnswer): { events: QueuedCommit[]; ahead: number } | undefined {
    const running = this.#linesByName.get(line)?.running;
    const ahead = n - (running?.peek()?.commit.n ?? Infinity);
    const length = 1 + (followers?.length ?? 0);
    if (ahead < 0 || ahead + length > running!.size) return undefined;
    return { events: Array.from({ length }, (_, i) => running!.peek(ahead + i)!), ahead };
  }

  /** A session's oldest running event has had its verdict. */
  answered(session: Session): void {
    const { ticket } = this.#lines.get(session)!.running.shift()!;

    session.peer.barriers.finish(ticket);
    session.peer.commitFinished();
    this.#due.add(session);
  }

  /** A session has nothing left in the queue for a batch. */
  drained(session: Session): void {
    if (this.#lines.size > 0) this.#stir(session);
  }

  /** While there is a failure, it answers every event, also those that the runtime was given. */
  setFailure(failure: ErrorData | undefined): void {
    this.#failure = failure;
    for (const [session, line] of this.#lines) {
      line.lost ??= failure;
      this.#stir(session);
    }
  }

  /** Gives the running events to the runtime again, which has dropped them. */
  rerun(): void {
    for (const [session, line] of this.#lines) {
      line.lost ??= "rerun";
      this.#stir(session);
    }
  }

  async run(): Promise<void> {
    const sessions = [...this.#due].filter((session) => !session.opening);
    for (const session of sessions) this.#due.delete(session);
    try {
      await this.#commits.loadWatermarks(sessions);
    } catch (error) {
      logStoreFailure(this.#context, error);
      for (const session of sessions) {
        if (session.openIn && !session.watermark) session.refuse(STORE_UNAVAILABLE);
      }
    }
    for (const session of sessions) {
      this.#takeBack(session);
      this.#advance(session);
    }
  }

  #openLine(session: Session): Line {
    const { space, actor, peer } = session;
    const sender = this.#senders.get(session) ??
      { line: this.#context.clock.token(12), space, actor, isOneShot: peer.isInProcess };
    const line: Line = { sender, running: new Fifo(), waiting: new Fifo() };
    this.#senders.set(session, sender);
    this.#lines.set(session, line);
    this.#linesByName.set(sender.line, line);
    session.onLeave = () => this.#stir(session);
    return line;
  }

  /** Queues a line's events as if their sender had resent them. A new name voids the old line's answers. */
  #resend(session: Session, { sender, running, waiting }: Line): void {
    this.#senders.delete(session);
    this.#linesByName.delete(sender.line);
    const line = this.#openLine(session);
    for (const { commit, ...entry } of running.toArray()) {
      const era = commit.era ?? this.#retention.current;
      line.waiting.push({ ...entry, commit: { ...commit, era } });
    }
    for (const entry of waiting.toArray()) line.waiting.push(entry);
  }

  /** Only between batches, since one that is being written may have answered them. */
  #takeBack(session: Session): void {
    const line = this.#lines.get(session);
    if (!line?.lost) return;
    if (line.lost === "rerun") return this.#resend(session, line);
    // Their handlers may have had an effect in another space.
    const refusal: ErrorData = { ...line.lost, outcome: "unknown" };
    while (line.running.size > 0) this.#commits.turns.add({ ...line.running.shift()!, refusal });
    line.lost = undefined;
  }

  #stir(session: Session): void {
    if (this.#lines.has(session)) this.#due.add(session);
    this.#context.wake();
  }

  #advance(session: Session): void {
    const line = this.#lines.get(session);
    if (!line) return;
    const { running, waiting } = line;
    while (!session.openIn && running.size > 0) this.answered(session);
    if (line.lost) return;
    for (let entry; (entry = waiting.peek()); waiting.shift()) {
      const level = entry.commit.event && this.#levelOf(session);
      const runs = level && this.#isToRun(entry, level, running.peek(running.size - 1));
      if (runs ? session.queued > 0 : running.size > 0) return;
      if (!runs) {
        const refusal = entry.commit.event && this.#failure;
        this.#commits.turns.add(refusal ? { ...entry, refusal } : entry);
        continue;
      }
      running.push(entry);
      this.dispatch(line.sender, entry.commit, { level, period: this.#retention.current });
    }
    if (running.size > 0) return;
    this.#lines.delete(session);
    this.#linesByName.delete(line.sender.line);
  }

  #levelOf({ openIn: space, actor: { principal } }: Session): Level | undefined {
    return space &&
      LEVELS.find((needs) => allows(this.#context.settings, { space, principal, needs }));
  }

  /** Any other event gets its answer, a replay's or a refusal, from the batch that it joins. */
  #isToRun(
    { session, commit }: QueuedCommit,
    level: Level,
    previous: QueuedCommit | undefined,
  ): boolean {
    if (this.#failure || (level === "READ" && !mayBeAReaders(commit.event!))) return false;
    if (this.#retention.mayHaveExpired(commit.era)) return false;
    if (followsConflict(session.watermark!, commit)) return false;
    return previous ? commit.n === previous.commit.n + 1 : commit.n > session.watermark!.n;
  }
}
