import { isViewName } from "../../../protocol/document/document_name.ts";
import { overwrites } from "../../../protocol/json/patch.ts";
import { PIECE_INDEX } from "../../../protocol/pieces/pieces.ts";
import { itemOf } from "../../../protocol/query/items.ts";
import type { Ticket } from "../../endpoint/barriers.ts";
import { fill } from "../cache/cache.ts";
import type { Context, Lane } from "../rounds/context.ts";
import { Group } from "./commit_batch.ts";
import { instanceKey } from "../../../protocol/document/instance_key.ts";
import { NO_MARK } from "../sessions/watermark.ts";
import { publish, type Verdict } from "./publish.ts";
import { catalogKey, type ItemChange } from "../queries/indexes.ts";
import type { Rounds } from "../rounds/rounds.ts";
import { guardKeys } from "../serving/piece_guard.ts";
import type { Peer, Session } from "../sessions/session.ts";
import { TERMS } from "../access/terms.ts";
import type { Document } from "../cache/space.ts";
import {
  interrupt,
  logStoreFailure,
  STORE_UNAVAILABLE,
  writeFailure,
} from "../rounds/store_failure.ts";
import type { Address, Changes } from "../store/store.ts";
import type { Queued } from "./turns.ts";

/** Bounds on a group: its commits, and their text plus the documents that it must read. */
const MAX_COMMITS = 4096;
const MAX_BYTES = 16 * 2 ** 20;

type Verdicts = (Verdict | undefined)[];

const markId = ({ space, key }: Address): string => `${space} ${key}`;

/** Group commit: decides the waiting commits of all spaces, writes them once, and then tells. */
export class Commits implements Lane {
  readonly #context: Context;
  readonly #rounds: Rounds;
  /** Marks that record failures which the store could not take. Each goes with its session's next write. */
  readonly #unsaved = new Map<string, Changes["marks"][number]>();

  constructor(context: Context, rounds: Rounds) {
    this.#context = context;
    this.#rounds = rounds;
  }

  get hasWork(): boolean {
    return this.#rounds.turns.queue.size > 0;
  }

  async run(): Promise<void> {
    const { turns: { queue }, events, queries } = this.#rounds;
    const entries: Queued[] = [];
    while (entries.length < MAX_COMMITS && queue.peek(entries.length)?.session.opening === false) {
      entries.push(queue.peek(entries.length)!);
    }
    const [verdicts, items] = await this.#load(entries)
      ? await this.#decideAndWrite(entries)
      : [[], []];
    const showPages = items.length > 0 ? await queries.update(items) : undefined;
    for (const verdict of verdicts) if (verdict) publish(this.#context, verdict);
    // After the revokes, and ahead of any barrier that waits for these commits.
    showPages?.(() => this.#causes(entries, verdicts));
    entries.forEach((entry, i) => {
      queue.shift();
      const { peer, handle, openIn } = entry.session;
      if (!entry.commit) {
        return openIn && peer.outbox.send({ type: "turn/granted", session: handle });
      }

      peer.barriers.finish(entry.ticket);
      peer.commitFinished();
      verdicts[i]?.senders?.forEach(({ session }) => events.answered(session));
      if (--entry.session.queued === 0) events.drained(entry.session);
    });
  }

  #causes(entries: readonly Queued[], verdicts: Verdicts): Map<Peer, Ticket> {
    const causes = entries.flatMap((entry, i) => {
      const sender = verdicts[i]?.senders?.[0].session;
      return !entry.commit ? [] : sender ? [entry, this.#rounds.events.oldestOf(sender)] : [entry];
    });
    return new Map(causes.toReversed().map(({ session, ticket }) => [session.peer, ticket]));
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
      const find = (name: string) => cache.document(space, instanceKey(name, session.actor));
      const need = (document: Document) => {
        named.push(document);
        if (!document.loaded) bases.push(document);
      };
      if (commit.access || commit.invites) {
        [space.listDocument, cache.document(space, TERMS)].forEach(need);
      }
      for (const [name] of commit.reads ?? []) if (!isViewName(name)) named.push(find(name));
      for (const [name, patch] of commit.writes) {
        const document = find(name);
        named.push(document);
        if (!document.loaded && !overwrites(patch)) bases.push(document);
        const item = itemOf(document.key);
        if (item) need(cache.document(space, catalogKey(item.collection)));
      }
      if (this.#context.settings.serving && commit.writes.length > 0) {
        need(cache.document(space, PIECE_INDEX));
        for (const key of guardKeys(commit, session.peer.isServing)) {
          named.push(cache.document(space, key));
        }
      }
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
      await this.loadMarks(entries.map(({ session }) => session));
      return true;
    } catch (error) {
      logStoreFailure(this.#context, error);
      for (const { session } of entries) if (session.openIn) session.refuse(STORE_UNAVAILABLE);
      return false;
    }
  }

  loadMarks(sessions: Session[]): Promise<void> | undefined {
    return fill(sessions, {
      lacks: (session) => !session.mark && !!session.openIn,
      read: (sessions) =>
        this.#context.store.readMarks(
          sessions.map(({ space, actor: { key } }) => ({ space, key })),
        ),
      keep: (session, stored) => {
        const id = markId({ space: session.space, key: session.actor.key });
        // A write that was in doubt may have landed since, with a later mark.
        if (stored && stored.n >= (this.#unsaved.get(id)?.mark.n ?? 0)) this.#unsaved.delete(id);
        session.mark = this.#unsaved.get(id)?.mark ?? stored ?? NO_MARK;
      },
    });
  }

  async #decideAndWrite(entries: Queued[]): Promise<[Verdicts, ItemChange[]]> {
    const decideIn = (group: Group) => entries.map((entry) => entry.commit && group.decide(entry));
    let group = new Group(this.#context, this.#rounds);
    let verdicts = decideIn(group);
    if (group.marks.size === 0) return [verdicts, []];
    const { changes } = group;
    let { items } = group;
    try {
      await this.#context.store.write(changes);
      if (this.#unsaved.size > 0) {
        for (const mark of changes.marks) this.#unsaved.delete(markId(mark));
      }
      group.finish(true);
    } catch (error) {
      group.finish(false);
      items = [];
      logStoreFailure(this.#context, error);
      const failure = writeFailure(error);
      if (!failure) {
        // The write may have landed. The clients will resend, and the stored marks will tell.
        for (const verdict of verdicts) if (verdict) interrupt(this.#context, verdict.space);
        return [[], []];
      }
      verdicts = decideIn(group = new Group(this.#context, this.#rounds, failure));
      for (const mark of group.changes.marks) this.#unsaved.set(markId(mark), mark);
    }
    for (const [session, mark] of group.marks) session.mark = mark;
    return [verdicts, items];
  }
}
