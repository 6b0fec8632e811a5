import type { Ticket } from "../../endpoint/barriers.ts";
import { fill } from "../cache/cache.ts";
import type { Context, Lane } from "../rounds/context.ts";
import type { Retention } from "../sessions/retention.ts";
import type { StagedChanges } from "./commit_hook.ts";
import { absentSessions, watermarkId } from "./absent_sessions.ts";
import { CommitBatch } from "./commit_batch.ts";
import { loadBatch, MAX_COMMITS } from "./batch_loader.ts";
import type { Waiting } from "./commit_queue.ts";
import { NO_WATERMARK, type Watermark } from "../sessions/watermark.ts";
import { publish, type Verdict } from "./publish.ts";
import type { Peer, Session } from "../sessions/session.ts";
import {
  interrupt,
  logStoreFailure,
  STORE_UNAVAILABLE,
  writeFailure,
} from "../rounds/store_failure.ts";
import type { Address, Changes } from "../store/store.ts";
import { type Queued, type QueuedCommit, Turns } from "./turns.ts";
import { onlyRemoves } from "./commit_rules.ts";

/** About how much heap a waiting commit takes for each character that it came as. */
const HEAP_PER_CHARACTER = 16;

type Verdicts = (Verdict | undefined)[];

/** Decides the waiting commits of all spaces, writes them once, and then tells. */
export class Commits implements Lane {
  readonly turns: Turns;
  readonly #context: Context;
  readonly #retention: Retention;
  /** Watermarks that record failures which the store could not take. Each goes with its session's next write. */
  readonly #unsaved = new Map<string, Changes["watermarks"][number]>();
  /** From a write that the store refused until it takes one that adds something. */
  #isStoreFull = false;

  constructor(context: Context, retention: Retention) {
    this.#context = context;
    this.#retention = retention;
    this.turns = new Turns(context);
    context.largeDocuments.listeners.add(() => {
      this.turns.queue.unblock();
      if (this.hasWork) context.wake();
    });
  }

  get hasWork(): boolean {
    return this.turns.queue.hasWork;
  }

  /** Whether the waiting commits take so much memory that their senders should be read no further. */
  get isMemoryShort(): boolean {
    return this.turns.queue.length * HEAP_PER_CHARACTER > this.#context.settings.heapShare;
  }

  /** Takes a commit as it arrives. */
  add(entry: QueuedCommit): void {
    for (const hook of this.#context.commitHooks.intercept) if (hook.intercept(entry)) return;
    this.turns.add(entry);
  }

  stop(): void {
    this.turns.close();
  }

  async run(): Promise<void> {
    const { queue } = this.turns;
    const { views, commitHooks } = this.#context;
    const [batch, isLoaded] = await this.#load();
    const entries = batch.map(({ entry, loan }): Queued =>
      loan?.error && entry.commit ? { ...entry, failure: loan.error } : entry
    );
    const [verdicts, durable] = isLoaded ? await this.#decideAndWrite(entries) : [[]];
    const tellViews = durable && await views.committed(durable);
    for (const verdict of verdicts) if (verdict) publish(this.#context, verdict);
    // After the revokes, and ahead of any barrier that waits for these commits.
    tellViews?.(() => causesIn(entries, verdicts));
    entries.forEach((entry, i) => {
      queue.remove(batch[i]);
      batch[i].loan?.release();
      if (!entry.commit) return grantTurn(entry.session);
      const { peer } = entry.session;
      peer.barriers.finish(entry.ticket);
      peer.commitFinished();
      entry.session.queued--;
      for (const hook of commitHooks.finished) hook.finished(entry, verdicts[i]);
    });
    // A turn that waited for this batch is granted in the frame that carries the batch's changes.
    if (this.turns.isContested) queue.takeDueTurns().forEach(grantTurn);
  }

  /** The next batch, and whether what it needs is loaded. If that fails, its sessions are held. */
  async #load(): Promise<[Waiting[], boolean]> {
    const { queue } = this.turns;
    const front = queue.front(MAX_COMMITS);
    if (this.#isStoreFull) {
      const entries = front.map(({ entry }) => entry);
      keepRemovalsApart(entries);
      front.length = entries.length;
    }
    try {
      const batch = await loadBatch(this.#context, queue, front);
      const sessions = batch.map(({ entry }) => entry.session);
      await this.loadWatermarks(sessions);
      for (const { openIn } of sessions) {
        const loading = openIn && this.#context.quota.load(openIn);
        if (loading) await loading;
      }
      const totals = this.#context.personalAllowance.load(batch.map(({ entry }) => entry));
      if (totals) await totals;
      return [batch, true];
    } catch (error) {
      logStoreFailure(this.#context, error);
      queue.unblock();
      for (const { entry: { session } } of front) {
        if (session.openIn) session.refuse(STORE_UNAVAILABLE);
      }
      return [front, false];
    }
  }

  loadWatermarks(sessions: Session[]): Promise<void> | undefined {
    return fill(sessions, {
      lacks: (session) => !session.watermark && !!session.openIn,
      read: (sessions) =>
        this.#context.store.readWatermarks(
          sessions.map(({ space, actor: { key } }) => ({ space, key })),
        ),
      keep: (session, stored) => {
        session.watermark = this.#latest({ space: session.space, key: session.actor.key }, stored);
      },
    });
  }

  #latest(session: Address, stored: Watermark | undefined): Watermark {
    const id = watermarkId(session);
    // A write that was in doubt may have landed since, with a later watermark.
    if (stored && stored.n >= (this.#unsaved.get(id)?.mark.n ?? 0)) this.#unsaved.delete(id);
    return this.#unsaved.get(id)?.mark ?? stored ?? NO_WATERMARK;
  }

  /** The watermarks of `sessions` as they are, but as used in this retention period. */
  async #renewed(sessions: readonly Address[]): Promise<Changes["watermarks"]> {
    const stored = await this.#context.store.readWatermarks(sessions);
    return sessions.map((session, i) => ({
      ...session,
      mark: { ...this.#latest(session, stored[i]), era: this.#retention.current },
    }));
  }

  /** Returns the verdicts, and what has changed if anything is durable. */
  async #decideAndWrite(entries: Queued[]): Promise<[Verdicts, StagedChanges?]> {
    const decideIn = (batch: CommitBatch) =>
      entries.map((entry) => entry.commit && batch.decide(entry));
    let batch = new CommitBatch(this.#context, this.#retention);
    let verdicts = decideIn(batch);
    if (batch.watermarks.size === 0) return [verdicts];
    const summary = batch.stage.summary();
    const changes = batch.changes(summary);
    let isDurable = true;
    try {
      const absent = absentSessions(changes);
      const watermarks = absent.length > 0
        ? [...changes.watermarks, ...await this.#renewed(absent)]
        : changes.watermarks;
      await this.#context.store.write({ ...changes, watermarks });
      if (this.#unsaved.size > 0) {
        for (const mark of watermarks) this.#unsaved.delete(watermarkId(mark));
      }
      batch.stage.finish(true);
      this.#isStoreFull &&= !!changes.makesRoom;
    } catch (error) {
      isDurable = false;
      batch.stage.finish(false);
      logStoreFailure(this.#context, error);
      const failure = writeFailure(error);
      if (!failure) {
        // The write may have landed. The clients will resend, and the stored watermarks will tell.
        for (const verdict of verdicts) if (verdict) interrupt(this.#context, verdict.space);
        return [[]];
      }
      this.#isStoreFull = true;
      verdicts = decideIn(batch = new CommitBatch(this.#context, this.#retention, failure));
      for (const mark of batch.changes(batch.stage.summary()).watermarks) {
        this.#unsaved.set(watermarkId(mark), mark);
      }
    }
    for (const [session, watermark] of batch.watermarks) session.watermark = watermark;
    return [verdicts, isDurable ? summary : undefined];
  }
}

function grantTurn({ peer, handle, openIn }: Session): void {
  if (openIn) peer.outbox.send({ type: "turn/granted", session: handle });
}

/** Cuts a batch short, so that commits which make room do not fail together with those that need it. */
function keepRemovalsApart(entries: Queued[]): void {
  const removes = ({ commit }: Queued) => !!commit && onlyRemoves(commit);
  const other = entries.findIndex((entry) => removes(entry) !== removes(entries[0]));
  if (other > 0) entries.length = other;
}

/** For each connection that has a commit in the batch, or one that the batch answers, the ticket of its first. */
function causesIn(entries: readonly Queued[], verdicts: Verdicts): Map<Peer, Ticket> {
  const causes = entries.flatMap((entry, i) => {
    const cause = verdicts[i]?.cause;
    return !entry.commit ? [] : cause ? [entry, cause] : [entry];
  });
  return new Map(causes.toReversed().map(({ session, ticket }) => [session.peer, ticket]));
}
