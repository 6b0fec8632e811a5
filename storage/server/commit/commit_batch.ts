import type { ErrorData } from "../../../protocol/errors/error_data.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { CommitMessage } from "../../../protocol/wire/client_messages.ts";
import type { Context } from "../rounds/context.ts";
import type { Retention } from "../sessions/retention.ts";
import type { Session } from "../sessions/session.ts";
import {
  advance,
  followsConflict,
  FORGOTTEN,
  recordedFailure,
  recordedResult,
  type Watermark,
} from "../sessions/watermark.ts";
import type { Changes } from "../store/store.ts";
import type { Decisions, StagedChanges } from "./commit_hook.ts";
import type { Effects, Verdict } from "./publish.ts";
import { CONFLICT, Stage } from "./stage.ts";
import type { QueuedCommit } from "./turns.ts";

const OUT_OF_ORDER: ErrorData = {
  name: "ProtocolError",
  message: "A commit's number does not follow the one before it",
  code: "order",
  outcome: "rejected",
};

/** Commits that are decided together and share one write to the store. */
export class CommitBatch implements Decisions {
  /** The watermarks that the batch moves. */
  readonly watermarks = new Map<Session, Watermark>();
  readonly stage: Stage;
  readonly #context: Context;
  readonly #retention: Retention;
  readonly #batchFailure: ErrorData | undefined;
  /** What the commit that is being decided fails with, if that is known beforehand. */
  #failure: ErrorData | undefined;

  /** With a `failure`, every commit that is not a replay fails with it. */
  constructor(context: Context, retention: Retention, failure?: ErrorData) {
    this.#context = context;
    this.#retention = retention;
    this.stage = new Stage(context);
    this.#batchFailure = failure;
  }

  /** Decides the next commit. One whose session is over by then gets no verdict and has no effect. */
  decide(entry: QueuedCommit): Verdict | undefined {
    const { session, commit } = entry;
    if (!this.isOpen(session)) return undefined;
    let verdict = this.withoutApplying(session, commit);
    // The hooks see a commit that is to fail too, since others may be waiting for its verdict.
    this.#failure = entry.failure ?? this.#batchFailure;
    for (const hook of this.#context.commitHooks.decide) verdict ??= hook.decide(entry, this);
    return verdict ?? this.conclude(session, commit, this.apply(session, commit));
  }

  /** What the store must hold before any verdict goes out. */
  changes(summary: StagedChanges): Changes {
    const watermarks: Changes["watermarks"][number][] = [];
    for (const [{ space, actor, peer }, mark] of this.watermarks) {
      if (!peer.isInProcess) watermarks.push({ space, key: actor.key, mark });
    }
    return this.stage.changes(summary, watermarks);
  }

  // The steps of a decision: see `Decisions`.

  isOpen(session: Session): boolean {
    return !!session.openIn && !this.stage.access.revoked.has(session);
  }

  watermarkOf(session: Session): Watermark {
    return this.watermarks.get(session) ?? session.watermark!;
  }

  withoutApplying(session: Session, commit: CommitMessage): Verdict | undefined {
    const { n, settled } = commit;
    const [space, watermark] = [session.openIn!, this.watermarkOf(session)];
    // A replay gets its first answer, whatever its author may do by now.
    if (settled < n && n <= watermark.n) {
      const error = recordedFailure(watermark, n);
      return { session, space, n, error, ...!error && recordedResult(watermark, commit) };
    }
    if (n !== Math.max(watermark.n, settled) + 1) return { session, space, n, error: OUT_OF_ORDER };
    if (this.#retention.mayHaveExpired(commit.era)) {
      return this.conclude(session, commit, FORGOTTEN);
    }
    if (followsConflict(watermark, commit)) return this.conclude(session, commit, CONFLICT);
  }

  apply(session: Session, commit: CommitMessage): Effects | ErrorData {
    return this.#failure ?? this.stage.apply(session, commit, this.watermarkOf(session));
  }

  conclude(
    session: Session,
    commit: CommitMessage,
    outcome: Effects | ErrorData | undefined,
    result?: Json,
  ): Verdict {
    const effects = outcome && "changes" in outcome ? outcome : undefined;
    const error = outcome && !("changes" in outcome)
      ? { outcome: "rejected" as const, ...outcome }
      : undefined;
    const era = this.#retention.current;
    this.watermarks.set(
      session,
      advance(this.watermarkOf(session), commit, { era, error, result }),
    );
    return { session, space: session.openIn!, n: commit.n, effects, error, result };
  }
}
