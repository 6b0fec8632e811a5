import type { Commit, EventAnswer } from "../../../protocol/document/commit.ts";
import { afterChanging, type ErrorData } from "../../../protocol/errors/error_data.ts";
import { needsLevel, ValidationError } from "../../../protocol/errors/errors.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { CommitMessage } from "../../../protocol/wire/client_messages.ts";
import { accessIn, isInGroup } from "../access/levels.ts";
import { spacesForEndOfOwner } from "../access/owner_end.ts";
import { TERMS } from "../access/terms.ts";
import type { CommitHook, Decisions, Loader } from "../commit/commit_hook.ts";
import type { Verdict } from "../commit/publish.ts";
import { CONFLICT } from "../commit/stage.ts";
import type { QueuedCommit } from "../commit/turns.ts";
import type { Session } from "../sessions/session.ts";
import type { Events } from "./events.ts";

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

/** Whether a level or a membership that a handler read is another by now, with the commits that are staged so far. */
function hasOutdatedLevel({ levels }: Commit, { openIn }: Session): boolean {
  return !!levels?.some(([did, principal, level]) => {
    if (typeof level === "boolean") return isInGroup(openIn!, did, principal) !== level;
    const space = did === openIn!.did ? openIn : openIn!.tree?.spaces.get(did);
    return !!space && accessIn(space, principal) !== level;
  });
}

/** A commit of the serving runtime, as the act of an event's sender. */
function onBehalfOf({ actor }: Session, commit: CommitMessage): CommitMessage {
  return { ...commit, as: actor.principal, via: actor.via };
}

export function runsNoPatterns(): ValidationError {
  return new ValidationError("This server does not run patterns", {
    code: "served",
    outcome: "rejected",
  });
}

/** The hook of a server that runs no patterns. */
export const NO_EVENTS: CommitHook = {
  decide: (entry, batch) => entry.commit.event && refuse(entry, batch),
  check({ event }) {
    if (event) throw runsNoPatterns();
  },
};

/** An event is decided by itself only to be refused. If it is a resend, it may have had its effect elsewhere. */
function refuse({ session, commit, refusal }: QueuedCommit, batch: Decisions): Verdict {
  const error = refusal ?? batch.apply(session, commit) as ErrorData;
  return batch.conclude(session, commit, commit.era === undefined ? error : inDoubt(error));
}

/** Commits the effects that the serving runtime sends under the numbers of the events that they answer. */
export class EventCommits implements CommitHook {
  readonly #events: Events;
  /** For each batch, how many of each session's events it has answered. */
  readonly #answered = new WeakMap<Decisions, Map<Session, number>>();

  constructor(events: Events) {
    this.#events = events;
  }

  intercept(entry: QueuedCommit): boolean {
    return this.#events.hold(entry);
  }

  /** An answer changes access as its event's sender, whom the commit does not name. */
  needs({ answers, access }: Commit, { openIn }: Session, load: Loader): void {
    const sender = access && answers && this.#events.find(answers)?.events[0].session.actor;
    for (const space of sender ? spacesForEndOfOwner(openIn!, sender.principal) : []) {
      load.content(TERMS, space);
    }
  }

  decide(entry: QueuedCommit, batch: Decisions): Verdict | undefined {
    const { session, commit } = entry;
    if (commit.answers) return this.#decideEffects(batch, session, commit, commit.answers);
    if (commit.event) return refuse(entry, batch);
    if (hasOutdatedLevel(commit, session)) return batch.conclude(session, commit, CONFLICT);
    if (!commit.during) return undefined;
    const sender = this.#events.find(commit.during)?.events[0].session;
    return sender && batch.isOpen(sender) ? undefined : batch.conclude(session, commit, GONE);
  }

  /** An event gets here if the runtime was not given it, because it needs WRITE, which its sender lacked when it came. */
  check({ event }: Commit, { space }: Session): void {
    if (event) throw needsLevel(space, "WRITE");
  }

  finished({ session }: QueuedCommit, verdict: Verdict | undefined): void {
    verdict?.senders?.forEach((sender) => this.#events.answered(sender.session));
    if (session.queued === 0) this.#events.drained(session);
  }

  #answeredIn(batch: Decisions): Map<Session, number> {
    let counts = this.#answered.get(batch);
    if (!counts) this.#answered.set(batch, counts = new Map());
    return counts;
  }

  /** Decides a commit of the serving runtime, and with it the event that it answers. */
  #decideEffects(
    batch: Decisions,
    session: Session,
    commit: CommitMessage,
    answer: EventAnswer,
  ): Verdict {
    const { events = [], ahead } = this.#events.find(answer) ?? {};
    const [event] = events;
    if (!event || !batch.isOpen(event.session)) return batch.conclude(session, commit, GONE);
    const answered = this.#answeredIn(batch).get(event.session) ?? 0;
    if (ahead !== answered) {
      return batch.conclude(session, commit, ahead! < answered ? GONE : CONFLICT);
    }
    if (answer.followers) {
      return this.#decideRun(batch, session, commit, {
        events,
        answers: [answer, ...answer.followers],
      });
    }
    let sender = batch.withoutApplying(event.session, event.commit);
    const outcome = sender
      ? GONE
      : hasOutdatedLevel(commit, session)
      ? CONFLICT
      : batch.apply(session, onBehalfOf(event.session, commit));
    const verdict = batch.conclude(session, commit, outcome);
    // The runtime runs the event again, or finds the first answer to its idempotency key.
    if (outcome === CONFLICT || verdict.error?.code === "repeated") return verdict;
    this.#answeredIn(batch).set(event.session, answered + 1);
    const failure = verdict.error && onlyReports(commit, answer)
      ? inDoubt(verdict.error)
      : verdict.error ?? answer.error;
    const error = failure && afterChanging(failure, answer.changed);
    sender ??= batch.conclude(
      event.session,
      event.commit,
      error,
      error ? undefined : answer.result,
    );
    return { ...verdict, senders: [sender], cause: event };
  }

  /** The effects of several events, of which the first is its session's next. */
  #decideRun(
    batch: Decisions,
    session: Session,
    commit: CommitMessage,
    { events, answers }: { events: QueuedCommit[]; answers: readonly { result?: Json }[] },
  ): Verdict {
    const [{ session: sender, commit: { n: first } }] = events;
    const isPlain = first === batch.watermarkOf(sender).n + 1 &&
      events.every(({ commit: { n, settled, era } }) => settled < n && era === undefined);
    const verdict = batch.conclude(
      session,
      commit,
      isPlain ? batch.apply(session, onBehalfOf(sender, commit)) : CONFLICT,
    );
    if (verdict.error) return verdict;
    this.#answeredIn(batch).set(sender, (this.#answeredIn(batch).get(sender) ?? 0) + events.length);
    return {
      ...verdict,
      cause: events[0],
      senders: events.map((event, i) =>
        batch.conclude(sender, event.commit, undefined, answers[i].result)
      ),
    };
  }
}
