import { Listeners, type Stop } from "../../protocol/async/listeners.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import { fromErrorData } from "../../protocol/errors/error_data.ts";
import { isCrowdedOut, type PosternError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { patched } from "../../protocol/json/draft.ts";
import type { Patch } from "../../protocol/json/patch.ts";
import type { DocumentEvent, DocumentKeeper } from "../../protocol/optimistic/local_documents.ts";
import { isQueryName } from "../../protocol/query/query_name.ts";
import type {
  Command,
  Derivation,
  SpaceStatus,
  WorkerEvent,
} from "../../protocol/threads/worker_messages.ts";
import {
  derivationKey,
  DerivedEntry,
  DocumentEntry,
  type Entry,
  MirrorDocument,
  MirrorSpace,
} from "./entries.ts";
import { IDLE_LIMIT, IdleEntries } from "./idle_entries.ts";
import { IdleSet } from "./idle_set.ts";
import type { Notifier } from "./notifier.ts";

type EntryEvent = Extract<
  WorkerEvent,
  { 0: "document" | "borrowed" | "change" | "derived" | "failed" }
>;

/** The host's copy of the values that it uses, with the client's pending writes on top. */
export class Mirror {
  readonly idle: IdleEntries = new IdleEntries((entry) => this.#drop(entry));
  /** Told of each change to a local copy, and without one, of a space's denial. */
  readonly copyListeners: Listeners<[DID, MirrorDocument?, DocumentEvent?]> = new Listeners();
  readonly #send: (command: Command) => void;
  readonly #notifier: Notifier;
  readonly #spaces = new Map<DID, MirrorSpace>();
  readonly #spacesById = new Map<number, MirrorSpace>();
  readonly #watched = new Map<number, Entry>();
  readonly #idleSpaces = new IdleSet<MirrorSpace>(IDLE_LIMIT, (space) => this.#close(space));
  #lastId = 0;
  #ending: PosternError | undefined;

  constructor(send: (command: Command) => void, notifier: Notifier) {
    this.#send = send;
    this.#notifier = notifier;
  }

  /** Whether a space is open, and confirmed on the current connection. */
  isLive(did: DID): boolean {
    return this.#spaces.get(did)?.status === "live";
  }

  /** Opens a space if need be, and keeps it open until `releaseSpace`. */
  holdSpace(did: DID): MirrorSpace {
    const space = this.#space(did);
    space.holds++;
    return space;
  }

  releaseSpace(space: MirrorSpace): void {
    space.holds--;
    if (!space.used) this.#idleSpaces.add(space);
  }

  /** Keeps what is idle to a small share of the sessions and watches that the server allows. */
  fitIdleInto(room: number): void {
    const max = Math.max(1, Math.min(IDLE_LIMIT, Math.floor(room / 4)));
    this.idle.resize(max);
    this.#idleSpaces.resize(max);
  }

  /** Asks again for those of a space's documents that the server would not watch. */
  rewatchFailed(did: DID, only?: DocumentName): void {
    const entries = this.#spaces.get(did)?.entries;
    for (const entry of (only ? [entries?.get(only)] : entries?.values()) ?? []) {
      if (entry instanceof DocumentEntry && entry.error) this.#rewatch(entry);
    }
    this.#notifier.notify();
  }

  /** The spaces that are open. */
  get spaces(): Iterable<MirrorSpace> {
    return this.#spaces.values();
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

  /** A document's copy if there is one, with no effect. */
  peek(did: DID, name: DocumentName): MirrorDocument | undefined {
    return this.#spaces.get(did)?.documents.find(name);
  }

  /** Whether a document could be shown now, from its own copy or from a query's row. It starts no load. */
  knows(did: DID, name: DocumentName): boolean {
    const documents = this.#spaces.get(did)?.documents;
    const copy = documents?.use(name);
    const isKnown = !!copy?.known;
    if (copy && !copy.entry && !copy.pending) documents!.release(copy);
    return isKnown;
  }

  /** A document's entry, which from now on is kept current for a while. */
  document(did: DID, name: DocumentName): DocumentEntry {
    const space = this.#space(did);
    const known = space.entries.get(name) as DocumentEntry | undefined;
    return this.#use(known ?? this.#add(new DocumentEntry(space, space.documents.use(name))));
  }

  derived(did: DID, what: Derivation): DerivedEntry {
    const space = this.#space(did);
    const known = space.entries.get(derivationKey(what)) as DerivedEntry | undefined;
    return this.#use(known ?? this.#add(new DerivedEntry(space, what)));
  }

  /** Keeps an entry current, and calls `changed` when it may have changed, until stopped. */
  hold(entry: Entry, changed?: () => void, then: "idle" | "discard" = "idle"): Stop {
    let held = true;
    const stop = changed && entry.listeners.add(changed);
    if (entry.holds++ === 0) this.idle.delete(entry);
    return () => {
      stop?.();
      if (held && --entry.holds === 0) {
        if (then === "idle") this.idle.add(entry);
        else this.discard(entry);
      }
      held = false;
    };
  }

  /** Lets an entry go now, unless something holds it. */
  discard(entry: Entry): void {
    if (entry.holds > 0 || this.#watched.get(entry.watch) !== entry) return;
    this.idle.delete(entry);
    this.#drop(entry);
  }

  apply(event: EntryEvent): void {
    // There is none if the watch was stopped while this was on its way.
    const entry = this.#watched.get(event[1]);
    if (!entry) return;
    entry.error = undefined;
    if (event[0] === "failed") {
      const error = fromErrorData(event[2]);
      if (isCrowdedOut(error) && this.idle.releasePolled()) {
        // It may have been let go itself.
        if (this.#watched.has(entry.watch)) this.#rewatch(entry);
        return;
      }
      entry.clear();
      entry.error = error;
    } else if (event[0] === "derived") {
      const derived = entry as DerivedEntry;
      derived.phase = event[3];
      derived.value = patched(derived.value, event[2]);
    } else {
      const { copy, space: { documents, lastWindow } } = entry as DocumentEntry;
      if (event[0] === "change") documents.change(copy, event[2], event[3]);
      else {
        const value = isQueryName(copy.name) ? lastWindow : event[3];
        documents.load(copy, event[2], value, event[0] === "borrowed");
      }
    }
    this.#notifier.changed(entry);
  }

  changeWindow(spaceId: number, patch: Patch): void {
    const space = this.#spacesById.get(spaceId);
    if (space) space.lastWindow = patched(space.lastWindow, patch);
  }

  /** A space's values are no longer known, and show as loading. */
  dropCopies(spaceId: number): void {
    const space = this.#spacesById.get(spaceId);
    space?.documents.purge();
    for (const entry of space?.entries.values() ?? []) {
      entry.memos = undefined;
      this.#notifier.changed(entry);
    }
  }

  setStatus(space: MirrorSpace, status: SpaceStatus, error?: PosternError): void {
    const repeated = status === "denied" && space.status === "denied";
    if (!repeated) {
      space.status = status;
      space.error = error;
    }
    if (isCrowdedOut(error)) this.idle.releasePolled();
    if (status === "denied" || this.#ending) space.documents.purge();
    if (status === "denied") this.copyListeners.emit(space.did);
    if (this.#ending) space.lastWindow = undefined;
    // After a first denial the handles' states hold no content, and keep their identity.
    if (repeated) return;
    for (const entry of space.entries.values()) {
      // The worker sends a derived value's changes as patches, so only it can take that away.
      if (this.#ending || (status === "denied" && entry instanceof DocumentEntry)) entry.clear();
      else if (status === "denied") entry.memos = undefined;
      this.#notifier.changed(entry);
    }
    if (error?.code !== "treeMemory") return;
    // Any idle space may be what keeps a large tree in the server's memory.
    this.idle.evictAll();
    this.#idleSpaces.evictAll();
  }

  /** The worker is gone: nothing is current any more. */
  end(error: PosternError): void {
    this.#ending = error;
    for (const space of this.#spaces.values()) {
      for (const { position } of space.documents.pendingWrites) {
        space.documents.settle(position, undefined);
      }
      this.setStatus(space, "failed", error);
    }
  }

  /** Opens a space if need be. The caller must put it to use at once. */
  #space(did: DID): MirrorSpace {
    let space = this.#spaces.get(did);
    if (space && !space.used) this.#idleSpaces.delete(space);
    if (space) return space;
    space = new MirrorSpace(++this.#lastId, did, this.#keeperIn(did));
    this.#spaces.set(did, space);
    this.#spacesById.set(space.id, space);
    this.#send(["open", space.id, did]);
    if (this.#ending) this.setStatus(space, "failed", this.#ending);
    return space;
  }

  #keeperIn(did: DID): DocumentKeeper<MirrorDocument> {
    return {
      create: (name) => new MirrorDocument(name),
      isWatched: ({ entry }) => entry !== undefined,
      changed: (document, event) => {
        this.copyListeners.emit(did, document, event);
        const { entry } = document;
        if (!entry) return;
        entry.note(event);
        this.#notifier.changed(entry);
      },
    };
  }

  #close(space: MirrorSpace): void {
    this.#send(["close", space.id]);
    this.#spaces.delete(space.did);
    this.#spacesById.delete(space.id);
  }

  #add<E extends Entry>(entry: E): E {
    entry.space.entries.set(entry.key, entry);
    this.#watch(entry);
    return entry;
  }

  #use<E extends Entry>(entry: E): E {
    if (entry.holds === 0) this.idle.add(entry);
    return entry;
  }

  #drop(entry: Entry): void {
    const { space } = entry;
    this.#unwatch(entry);
    space.entries.delete(entry.key);
    entry.memos = undefined;
    if (entry instanceof DocumentEntry) {
      entry.copy.entry = undefined;
      // No state that is still to be worked out may take the copy for its own revision.
      entry.revision++;
      space.documents.release(entry.copy);
    }
    if (!space.used) this.#idleSpaces.add(space);
    entry.dropped?.emit();
  }

  #watch(entry: Entry): void {
    const id = entry.watch = ++this.#lastId;
    this.#watched.set(id, entry);
    this.#send(
      entry instanceof DerivedEntry
        ? ["derive", id, entry.space.id, entry.what]
        : ["watch", id, entry.space.id, entry.key],
    );
  }

  #rewatch(entry: Entry): void {
    this.#unwatch(entry);
    entry.clear();
    this.#watch(entry);
    this.#notifier.changed(entry);
  }

  #unwatch({ watch }: Entry): void {
    this.#send(["unwatch", watch]);
    this.#watched.delete(watch);
  }
}
