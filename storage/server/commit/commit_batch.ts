import type { CommitMessage } from "../../../protocol/wire/client_messages.ts";
import type { EventAnswer } from "../../../protocol/document/commit.ts";
import { afterChanging, type ErrorData } from "../../../protocol/errors/error_data.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Context } from "../rounds/context.ts";
import {
  advance,
  followsConflict,
  FORGOTTEN,
  type Mark,
  recordedFailure,
  recordedResult,
} from "../sessions/watermark.ts";
import type { Verdict } from "./publish.ts";
import type { ItemChange } from "../queries/indexes.ts";
import { QueryView } from "../queries/query_view.ts";
import type { Rounds } from "../rounds/rounds.ts";
import type { Session } from "../sessions/session.ts";
import { CONFLICT, type Effects, Stage } from "./stage.ts";
import type { Changes } from "../store/store.ts";
import type { QueuedCommit } from "./turns.ts";

const OUT_OF_ORDER: ErrorData = {
  name: "ProtocolError",
  message: "A commit's number does not follow the one before it",
  code: "order",
  outcome: "rejected",
};

const GONE: ErrorData = {
  name: "ConnectionError",
  message: "The event's sender has gone",
  code: "gone",
};

const inDoubt = (error: ErrorData): ErrorData => ({ ...error, outcome: "unknown" });

/** Whether an answer has no effects of its own, and may tell of some that were made in another space. */
function onlyReports({ writes, access, oversize }: CommitMessage, { error }: EventAnswer): boolean {
  return writes.length === 0 && !access && !oversize && (!error || error.outcome === "unknown");
}

/** Commits that are decided together and share one write to the store. */
export class Group {
  /** The marks that the group moves. */
  readonly marks = new Map<Session, Mark>();
  readonly #context: Context;
  readonly #rounds: Rounds;
  /** How many of each session's events it has answered. */
  readonly #answered = new Map<Session, number>();
  readonly #stage: Stage;
  readonly #failure: ErrorData | undefined;

  /** With a `failure`, every commit that is not a replay fails with it. */
  constructor(context: Context, rounds: Rounds, failure?: ErrorData) {
    this.#context = context;
    this.#rounds = rounds;
    this.#stage = new Stage(context, (session, [name, version], items) => {
      const view = rounds.views.find(session, name);
      return view instanceof QueryView && !view.loading && view.version === version &&
        !items.some((item) => rounds.queries.touches(item, view));
    });
    this.#failure = failure;
  }

  /** Decides the next commit. One whose session is over by then gets no verdict and has no effect. */
  decide({ session, commit, refusal }: QueuedCommit): Verdict | undefined {
    if (!this.#isOpen(session)) return undefined;
    const settled = this.#withoutApplying(session, commit);
    if (settled) return settled;
    if (commit.answers) return this.#decideEffects(session, commit, commit.answers);
    if (commit.during && !this.#isAwaited(commit.during)) {
      return this.#conclude(session, commit, GONE);
    }
    const outcome = refusal ?? this.#apply(session, commit);
    // An event gets here only to be refused. If it is a resend, it may have had its effect elsewhere.
    const doubtful = commit.event && commit.era !== undefined;
    return this.#conclude(session, commit, doubtful ? inDoubt(outcome as ErrorData) : outcome);
  }

  #isOpen(session: Session): boolean {
    return !!session.openIn && !this.#stage.revoked.has(session);
  }

  #isAwaited(event: EventAnswer): boolean {
    const sender = this.#rounds.events.find(event)?.events[0].session;
    return !!sender && this.#isOpen(sender);
  }

  #markOf(session: Session): Mark {
    return this.marks.get(session) ?? session.mark!;
  }

  /** The verdict on a replay, or on a commit that is out of order or too late. */
  #withoutApplying(session: Session, commit: CommitMessage): Verdict | undefined {
    const { n, settled } = commit;
    const [space, mark] = [session.openIn!, this.#markOf(session)];
    // A replay gets its first answer, whatever its author may do by now.
    if (settled < n && n <= mark.n) {
      const error = recordedFailure(mark, n);
      return { session, space, n, error, ...!error && commit.event && recordedResult(mark, n) };
    }
    if (n !== Math.max(mark.n, settled) + 1) return { session, space, n, error: OUT_OF_ORDER };
    if (this.#rounds.eras.mayHaveExpired(commit.era)) {
      return this.#conclude(session, commit, FORGOTTEN);
    }
    if (followsConflict(mark, commit)) return this.#conclude(session, commit, CONFLICT);
  }

  #apply(session: Session, commit: CommitMessage): Effects | ErrorData {
    return this.#failure ?? this.#stage.apply(session, commit, this.#markOf(session));
  }

  #conclude(
    session: Session,
    commit: CommitMessage,
    outcome: Effects | ErrorData | undefined,
    result?: Json,
  ): Verdict {
    const effects = outcome && "changes" in outcome ? outcome : undefined;
    const error = outcome && !("changes" in outcome)
      ? { outcome: "rejected" as const, ...outcome }
      : undefined;
    this.marks.set(
      session,
      advance(this.#markOf(session), commit, { era: this.#rounds.eras.current, error, result }),
    );
    return { session, space: session.openIn!, n: commit.n, effects, error, result };
  }

  /** Decides a commit of the serving runtime, and with it the event that it answers. */
  #decideEffects(session: Session, commit: CommitMessage, answer: EventAnswer): Verdict {
    const { events = [], ahead } = this.#rounds.events.find(answer) ?? {};
    const [event] = events;
    if (!event || !this.#isOpen(event.session)) return this.#conclude(session, commit, GONE);
    const answered = this.#answered.get(event.session) ?? 0;
    if (ahead !== answered) {
      return this.#conclude(session, commit, ahead! < answered ? GONE : CONFLICT);
    }
    if (answer.followers) {
      return this.#decideRun(session, commit, { events, answers: [answer, ...answer.followers] });
    }
    let sender = this.#withoutApplying(event.session, event.commit);
    const outcome = sender
      ? GONE
      : this.#apply(session, { ...commit, as: event.session.actor.principal });
    const verdict = this.#conclude(session, commit, outcome);
    if (outcome === CONFLICT) return verdict;
    this.#answered.set(event.session, answered + 1);
    const failure = verdict.error && onlyReports(commit, answer)
      ? inDoubt(verdict.error)
      : verdict.error ?? answer.error;
    const error = failure && afterChanging(failure, answer.changed);
    sender ??= this.#conclude(
      event.session,
      event.commit,
      error,
      error ? undefined : answer.result,
    );
    return { ...verdict, senders: [sender] };
  }

  /** The effects of several events, of which the first is its session's next. */
  #decideRun(
    session: Session,
    commit: CommitMessage,
    { events, answers }: { events: QueuedCommit[]; answers: readonly { result?: Json }[] },
  ): Verdict {
    const [{ session: sender, commit: { n: first } }] = events;
    const isPlain = first === this.#markOf(sender).n + 1 &&
      events.every(({ commit: { n, settled, era } }) => settled < n && era === undefined);
    const verdict = this.#conclude(
      session,
      commit,
      isPlain ? this.#apply(session, { ...commit, as: sender.actor.principal }) : CONFLICT,
    );
    if (verdict.error) return verdict;
    this.#answered.set(sender, (this.#answered.get(sender) ?? 0) + events.length);
    return {
      ...verdict,
      senders: events.map((event, i) =>
        this.#conclude(sender, event.commit, undefined, answers[i].result)
      ),
    };
  }

  /** What the store must hold before any verdict goes out. */
  get changes(): Changes {
    const marks: Changes["marks"][number][] = [];
    for (const [{ space, actor, peer }, mark] of this.marks) {
      if (!peer.isVisitor) marks.push({ space, key: actor.key, mark });
    }
    return this.#stage.changes(marks);
  }

  get items(): ItemChange[] {
    return this.#stage.items;
  }

  /** Brings the cache in line with the store, once the write has succeeded or failed. */
  finish(durable: boolean): void {
    this.#stage.finish(durable);
  }
}
