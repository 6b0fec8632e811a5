import { isViewName } from "../../../protocol/document/document_name.ts";
import { overwrites } from "../../../protocol/json/patch.ts";
import type { Ticket } from "../../endpoint/barriers.ts";
import { fill } from "../cache/cache.ts";
import type { Context, Lane } from "../rounds/context.ts";
import type { Retention } from "../sessions/retention.ts";
import type { Loader, StagedChanges } from "./commit_hook.ts";
import { onlyRemoves } from "./commit_rules.ts";
import { CommitBatch } from "./commit_batch.ts";
import { instanceKey } from "../../../protocol/document/instance_key.ts";
import { NO_WATERMARK } from "../sessions/watermark.ts";
import { publish, type Verdict } from "./publish.ts";
import type { Peer, Session } from "../sessions/session.ts";
import type { Document } from "../cache/space.ts";
import {
  interrupt,
  logStoreFailure,
  STORE_UNAVAILABLE,
  writeFailure,
} from "../rounds/store_failure.ts";
import type { Address, Changes } from "../store/store.ts";
import { type Queued, type QueuedCommit, Turns } from "./turns.ts";

/** Bounds on a batch: its commits, and their text plus the documents that it must read. */
const MAX_COMMITS = 4096;
const MAX_BYTES = 16 * 2 ** 20;

type Verdicts = (Verdict | undefined)[];

const watermarkId = ({ space, key }: Address): string => `${space} ${key}`;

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
  }

  get hasWork(): boolean {
    return this.turns.queue.size > 0;
  }

  /** Takes a commit as it arrives. */
  add(entry: QueuedCommit): void {
    for (const hook of this.#context.commitHooks) if (hook.intercept?.(entry)) return;
    this.turns.add(entry);
  }

  stop(): void {
    this.turns.close();
  }

  async run(): Promise<void> {
    const { queue } = this.turns;
    const { views, commitHooks } = this.#context;
    const entries: Queued[] = [];
    while (entries.length < MAX_COMMITS && queue.peek(entries.length)?.session.opening === false) {
      entries.push(queue.peek(entries.length)!);
    }
    if (this.#isStoreFull) keepRemovalsApart(entries);
    const [verdicts, durable] = await this.#load(entries)
      ? await this.#decideAndWrite(entries)
      : [[]];
    const tellViews = durable && await views.committed(durable);
    for (const verdict of verdicts) if (verdict) publish(this.#context, verdict);
    // After the revokes, and ahead of any barrier that waits for these commits.
    tellViews?.(() => causesIn(entries, verdicts));
    entries.forEach((entry, i) => {
      queue.shift();
      const { peer, handle, openIn } = entry.session;
      if (!entry.commit) {
        return openIn && peer.outbox.send({ type: "turn/granted", session: handle });
      }
      peer.barriers.finish(entry.ticket);
      peer.commitFinished();
      entry.session.queued--;
      for (const hook of commitHooks) hook.finished?.(entry, verdicts[i]);
    });
  }

  /** Loads what the commits need, and cuts `entries` down to what fits. Holds them if it can't. */
  async #load(entries: Queued[]): Promise<boolean> {
    const { cache } = this.#context;
    const named: Document[] = [];
    const patched = entries.map(({ session, commit }) => {
      if (session.openIn && this.#context.isOverdue(session.openIn)) {
        interrupt(this.#context, session.openIn);
      }
      const space = session.openIn;
      const bases: Document[] = [];
      if (!space || !commit) return bases;
      const head = (key: string) => {
        const document = cache.document(space, key);
        named.push(document);
        return document;
      };
      const load: Loader = {
        head,
        content(key) {
          const document = head(key);
          if (!document.loaded) bases.push(document);
        },
      };
      for (const [name] of commit.reads ?? []) {
        if (!isViewName(name)) head(instanceKey(name, session.actor));
      }
      for (const [name, patch] of commit.writes) {
        load[overwrites(patch) ? "head" : "content"](instanceKey(name, session.actor));
      }
      for (const hook of this.#context.commitHooks) hook.needs?.(commit, session, load);
      return bases;
    });
    try {
      await cache.loadHeads(named);
      const bases = new Set<Document>();
      let count = 0;
      for (let bytes = 0; count < entries.length && bytes < MAX_BYTES; count++) {
        const entry = entries[count];
        if (entry.commit) bytes += entry.size;
        for (const base of patched[count]) {
          if (!bases.has(base)) bytes += bases.add(base) && base.size;
        }
      }
      entries.length = count;
      await cache.loadBodies([...bases]);
      await this.loadWatermarks(entries.map(({ session }) => session));
      for (const { session: { openIn } } of entries) {
        const loading = openIn && this.#context.quota.load(openIn);
        if (loading) await loading;
      }
      return true;
    } catch (error) {
      logStoreFailure(this.#context, error);
      for (const { session } of entries) if (session.openIn) session.refuse(STORE_UNAVAILABLE);
      return false;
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
        const id = watermarkId({ space: session.space, key: session.actor.key });
        // A write that was in doubt may have landed since, with a later watermark.
        if (stored && stored.n >= (this.#unsaved.get(id)?.mark.n ?? 0)) this.#unsaved.delete(id);
        session.watermark = this.#unsaved.get(id)?.mark ?? stored ?? NO_WATERMARK;
      },
    });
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
      await this.#context.store.write(changes);
      if (this.#unsaved.size > 0) {
        for (const mark of changes.watermarks) this.#unsaved.delete(watermarkId(mark));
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
