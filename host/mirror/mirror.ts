import type { Stop } from "../../protocol/async/listeners.ts";
import type { Commit, Version, Write } from "../../protocol/document/commit.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { type DocumentName, isViewName } from "../../protocol/document/document_name.ts";
import { withOutcome } from "../../protocol/errors/error_data.ts";
import type { PosternError } from "../../protocol/errors/errors.ts";
import { OptimisticDocument } from "../../protocol/optimistic/optimistic_document.ts";
import type { Command, Derivation, SpaceStatus } from "../../protocol/threads/worker_messages.ts";
import { IdleSet } from "./idle_set.ts";
import { follow, type Live } from "../live/live.ts";
import {
  derivationKey,
  DerivedEntry,
  DocumentEntry,
  type Entry,
  MirrorSpace,
  type PendingCommit,
} from "./mirror_space.ts";

/** How many values, and how many spaces, stay current after their last use. */
const IDLE_LIMIT = 1_000;
/** With one more, this many of the largest pages are all that a server keeps for a client by default. */
const IDLE_VIEWS = 3;

/** The host's copy of the values that it uses, with its own unanswered writes on top. */
export class Mirror {
  readonly #send: (command: Command) => void;
  readonly #spaces = new Map<DID, MirrorSpace>();
  readonly #spacesById = new Map<number, MirrorSpace>();
  readonly #watched = new Map<number, Entry>();
  readonly #idleEntries = new IdleSet<Entry>(IDLE_LIMIT, (entry) => this.#unwatch(entry));
  readonly #idleViews = new IdleSet<Entry>(IDLE_VIEWS, (entry) => this.#unwatch(entry));
  readonly #idleSpaces = new IdleSet<MirrorSpace>(IDLE_LIMIT, (space) => this.#close(space));
  #dirty: Entry[] = [];
  #toldThisTurn = false;
  #lastId = 0;
  #ending: PosternError | undefined;

  constructor(send: (command: Command) => void) {
    this.#send = send;
  }

  /** Opens a space if need be. The caller must put it to use at once. */
  space(did: DID): MirrorSpace {
    let space = this.#spaces.get(did);
    if (space && !space.used) this.#idleSpaces.delete(space);
    if (space) return space;
    space = new MirrorSpace(++this.#lastId, did);
    this.#spaces.set(did, space);
    this.#spacesById.set(space.id, space);
    this.#send(["open", space.id, did]);
    if (this.#ending) this.setStatus(space, "failed", this.#ending);
    return space;
  }

  /** Keeps a space open while `job` runs. */
  async inSpace<T>(did: DID, job: (space: MirrorSpace) => Promise<T>): Promise<T> {
    const space = this.space(did);
    space.holds++;
    try {
      return await job(space);
    } finally {
      space.holds--;
      this.#settleSpace(space);
    }
  }

  /** Keeps what is idle to a small share of the sessions and watches that the server allows. */
  fitIdleInto(room: number): void {
    const max = Math.max(1, Math.min(IDLE_LIMIT, Math.floor(room / 4)));
    this.#idleEntries.resize(max);
    this.#idleSpaces.resize(max);
  }

  /** Asks again for those of a space's documents that the server would not watch. */
  rewatchFailed(did: DID, only?: DocumentName): void {
    const entries = this.#spaces.get(did)?.entries;
    for (const entry of (only ? [entries?.get(only)] : entries?.values()) ?? []) {
      if (!(entry instanceof DocumentEntry && entry.error)) continue;
      this.#stopWatch(entry);
      this.changed(this.#use(entry));
    }
    this.notify();
  }

  /** A number that no space or watch has. */
  newId(): number {
    return ++this.#lastId;
  }

  spaceById(id: number): MirrorSpace | undefined {
    return this.#spacesById.get(id);
  }

  /** Why nothing can be written to a space, if that is known already. */
  refusalOf(did: DID): PosternError | undefined {
    return this.#ending ?? this.#spaces.get(did)?.error;
  }

  watched(id: number): Entry | undefined {
    return this.#watched.get(id);
  }

  /** A document's entry if there is one, with no effect. */
  peek(did: DID, name: DocumentName): DocumentEntry | undefined {
    return this.#spaces.get(did)?.entries.get(name) as DocumentEntry | undefined;
  }

  /** A document's entry, which from now on is kept current for a while. */
  document(did: DID, name: DocumentName): DocumentEntry {
    return this.#use(this.#entry(this.space(did), name));
  }

  derived(did: DID, what: Derivation): DerivedEntry {
    const space = this.space(did);
    const known = space.entries.get(derivationKey(what)) as DerivedEntry | undefined;
    return this.#use(known ?? this.#add(new DerivedEntry(space, what)));
  }

  /** Keeps an entry current, and calls `changed` when it may have changed, until stopped. */
  hold(entry: Entry, changed?: () => void): Stop {
    let held = true;
    const stop = changed && entry.listeners.add(changed);
    if (entry.holds++ === 0) this.#idle(entry).delete(entry);
    return () => {
      stop?.();
      if (held && --entry.holds === 0) this.#idle(entry).add(entry);
      held = false;
    };
  }

  /** Holds an entry until `job` has ended. */
  async holdDuring<T>(entry: Entry, job: () => Promise<T>, listener?: () => void): Promise<T> {
    const release = this.hold(entry, listener);
    try {
      return await job();
    } finally {
      release();
    }
  }

  /** Implements `subscribe` for a handle whose state comes from `entry`. */
  follow<State>(handle: Live<State>, entry: Entry, listener: (state: State) => void): Stop {
    return follow(handle, (check) => this.hold(entry, check), listener);
  }

  /** Shows a commit and sends it. Call `notify` afterwards. */
  commit(did: DID, commit: Commit, settle: PendingCommit["settle"]): void {
    const space = this.space(did);
    const n = ++space.sent;
    const entries = commit.writes.map(([name, patch]) => {
      const entry = this.#entry(space, name);
      entry.copy.addPending(n, patch);
      this.#written(entry);
      return entry;
    });
    space.commits.push({ entries, settle });
    this.#send(["commit", space.id, commit]);
  }

  /** Shows a write that can't be sent yet, until the returned function is called. In call order. */
  preview(did: DID, [name, patch]: Write): Stop {
    const entry = this.#entry(this.space(did), name);
    const waiting = entry.waiting ??= new OptimisticDocument(name);
    waiting.addPending(0, patch);
    this.#written(entry);
    return () => {
      waiting.settlePending(undefined);
      if (!waiting.pending) entry.waiting = undefined;
      this.#written(entry);
      this.#dropIfUnused(entry);
      this.#settleSpace(entry.space);
    };
  }

  /** Ends a space's oldest commit. Returns what tells its writer, for after `notify`. */
  settle(space: MirrorSpace, version: Version | undefined): PendingCommit["settle"] {
    const { entries, settle } = space.commits.shift()!;
    for (const entry of entries) {
      entry.copy.settlePending(version);
      this.#written(entry);
      this.#dropIfUnused(entry);
    }
    this.#settleSpace(space);
    return settle;
  }

  setStatus(space: MirrorSpace, status: SpaceStatus, error?: PosternError): void {
    const repeated = status === "denied" && space.status === "denied";
    if (!repeated) [space.status, space.error] = [status, error];
    for (const entry of space.entries.values()) {
      if (this.#ending) entry.clear();
      else if (status === "denied" && entry instanceof DocumentEntry) {
        // After a first denial the handles' states hold no content, and keep their identity.
        if (repeated) entry.copy.unload();
        else entry.clear();
      } else if (status === "denied" && !repeated) (entry as DerivedEntry).state = undefined;
      this.changed(entry);
    }
  }

  changed(entry: Entry): void {
    if (entry.dirty || entry.holds === 0) return;
    entry.dirty = true;
    this.#dirty.push(entry);
  }

  /** Tells the listeners of all that has changed. */
  notify(): void {
    const dirty = this.#dirty;
    if (dirty.length === 0) return;
    this.#dirty = [];
    for (const entry of dirty) {
      entry.dirty = false;
      entry.listeners.emit();
    }
  }

  /**
   * Tells the listeners of a turn's first write at once, as a text field needs, and of the rest
   * together at its end. Each telling costs a copy of the containers that changed.
   */
  notifyOfWrite(): void {
    if (this.#dirty.length === 0 || this.#toldThisTurn) return;
    this.#toldThisTurn = true;
    queueMicrotask(() => {
      this.#toldThisTurn = false;
      this.notify();
    });
    this.notify();
  }

  /** The worker is gone: nothing is current any more, and no commit will be answered. */
  end(error: PosternError): void {
    this.#ending = error;
    const writers: PendingCommit["settle"][] = [];
    for (const space of this.#spaces.values()) {
      while (space.commits.size > 0) writers.push(this.settle(space, undefined));
      this.setStatus(space, "failed", error);
    }
    this.notify();
    for (const settle of writers) settle(withOutcome(error, "unknown"));
  }

  #idle({ key }: Entry): IdleSet<Entry> {
    return isViewName(key) ? this.#idleViews : this.#idleEntries;
  }

  #written(entry: DocumentEntry): void {
    this.changed(entry);
    const pending = entry.copy.pending || !!entry.waiting;
    for (const query of entry.space.queries.written(entry.key, entry, pending)) {
      query.revision++;
      this.changed(query);
    }
  }

  #entry(space: MirrorSpace, name: DocumentName): DocumentEntry {
    return space.entries.get(name) as DocumentEntry ?? this.#add(new DocumentEntry(space, name));
  }

  #add<E extends Entry>(entry: E): E {
    entry.space.entries.set(entry.key, entry);
    if (entry instanceof DocumentEntry) entry.space.queries.track(entry.key, entry, true);
    return entry;
  }

  #use<E extends Entry>(entry: E): E {
    if (entry.watch === undefined) {
      const id = entry.watch = ++this.#lastId;
      this.#watched.set(id, entry);
      this.#send(
        entry instanceof DerivedEntry
          ? ["derive", id, entry.space.id, entry.what]
          : ["watch", id, entry.space.id, entry.key],
      );
    }
    if (entry.holds === 0) this.#idle(entry).add(entry);
    return entry;
  }

  #stopWatch(entry: Entry): void {
    this.#send(["unwatch", entry.watch!]);
    this.#watched.delete(entry.watch!);
    entry.watch = undefined;
    entry.clear();
  }

  #unwatch(entry: Entry): void {
    this.#stopWatch(entry);
    this.#dropIfUnused(entry);
    this.#settleSpace(entry.space);
  }

  #dropIfUnused(entry: Entry): void {
    if (entry.watch !== undefined || (entry instanceof DocumentEntry && entry.shown.pending)) {
      return;
    }
    entry.space.entries.delete(entry.key);
    if (entry instanceof DocumentEntry) entry.space.queries.track(entry.key, entry, false);
  }

  #settleSpace(space: MirrorSpace): void {
    if (!space.used) this.#idleSpaces.add(space);
  }

  #close(space: MirrorSpace): void {
    this.#send(["close", space.id]);
    this.#spaces.delete(space.did);
    this.#spacesById.delete(space.id);
  }
}
