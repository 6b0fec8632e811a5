import type { Listeners, Stop } from "../../protocol/async/listeners.ts";
import { UNMATCHED, type Version } from "../../protocol/document/commit.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import { fromErrorData } from "../../protocol/errors/error_data.ts";
import { isCrowdedOut, type PosternError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { patched } from "../../protocol/json/draft.ts";
import { type DocumentEvent, LocalDocuments } from "../../protocol/optimistic/local_documents.ts";
import { collectionOfView, isQueryName } from "../../protocol/query/query_name.ts";
import type { QueryWindow } from "../../protocol/query/types.ts";
import type { WatchMessage } from "../../protocol/wire/server_messages.ts";
import type { SpaceSession } from "../client/space_session.ts";
import type { CopyKeeper } from "./copy_keeper.ts";
import type { RecentDocuments } from "./recent_documents.ts";
import { type DocumentObserver, ReplicaDocument } from "./replica_document.ts";
import type { RoomPacer } from "./room_pacer.ts";

export type CopyListeners = Listeners<[DID, ReplicaDocument, DocumentEvent]>;

/** What the watches need of their replica. */
interface Space {
  readonly space: DID;
  readonly session: SpaceSession;
  readonly live: boolean;
  readonly copies: CopyKeeper | undefined;
  readonly pacer: RoomPacer | undefined;
  readonly beforeUpdate: (() => void) | undefined;
  /** A document has gone out of use. */
  checkUse(): void;
}

/** Whether a query's window was put together on the device. The server's replaces it whole. */
const isIncomplete = (document: ReplicaDocument): boolean =>
  isQueryName(document.name) && !!document.confirmedView.peek(["incomplete"]);

/** Keeps the documents of one replica current for as long as they are observed. */
export class Watches {
  readonly documents: LocalDocuments<ReplicaDocument> = new LocalDocuments({
    create: (name) => new ReplicaDocument(name, this),
    isWatched: (document) => document.watch !== undefined,
    changed: (document, event) => {
      this.#copyListeners.emit(this.#space.space, document, event);
      const { pacer } = this.#space;
      if (pacer) pacer.emit(document, event);
      else document.emit(event);
    },
  });
  readonly #space: Space;
  readonly #recent: RecentDocuments;
  readonly #copyListeners: CopyListeners;
  /** Whether the server has ever refused one of the watches. */
  #hasFailed = false;

  constructor(space: Space, recent: RecentDocuments, copyListeners: CopyListeners) {
    this.#space = space;
    this.#recent = recent;
    this.#copyListeners = copyListeners;
  }

  observe(name: DocumentName, observer: DocumentObserver): Stop {
    const { session } = this.#space;
    const document = this.documents.use(name);
    if (!document.observed) this.#recent.remove(document);
    document.observe(observer);
    if (document.watch === undefined) {
      document.watch = session.watch(document);
      this.#space.copies?.wanted(document);
      // Wanting a document that was never asked for is an event on which to ask again.
      session.reopen();
    }
    return () => {
      document.unobserve(observer);
      if (!document.observed && document.watch !== undefined && !this.#keep(document)) {
        this.#unwatch(document);
      }
    };
  }

  /** Asks again for the documents that the server would not watch, or for one of them. */
  repeatFailed(only?: DocumentName): void {
    if (!this.#hasFailed) return;
    for (const document of only ? [this.documents.find(only)] : this.documents.all()) {
      if (document?.error && document.watch !== undefined) this.#rewatch(document);
    }
  }

  /** Forgets all that the server sent. Returns whether there was anything. */
  purge(): boolean {
    for (const document of this.documents.all()) {
      document.declared = undefined;
      if (this.#recent.remove(document)) this.#unwatch(document);
    }
    return this.documents.purge();
  }

  /** The version to declare for a watch. One that matches nothing has the server send a difference. */
  holding(document: ReplicaDocument): Version | undefined {
    if (isIncomplete(document)) return undefined;
    if (!document.borrowed) return document.version;
    return isQueryName(document.name) ? UNMATCHED : undefined;
  }

  /** The version of each item in a copy of a query, so that the server sends only those that differ. */
  parts(document: ReplicaDocument): Record<string, Version> | undefined {
    const window = isQueryName(document.name) && document.confirmed as QueryWindow | undefined;
    if (!window || window.incomplete) return undefined;
    if (document.borrowed) document.declared = window;
    return Object.fromEntries(Object.entries(window.items).map(([id, [version]]) => [id, version]));
  }

  receive(document: ReplicaDocument, message: WatchMessage): void {
    const isMark = message.type === "watch/change" && message.version === UNMATCHED &&
      isQueryName(document.name);
    // A window that is borrowed follows its lender for as long as its own is late.
    if (isMark && document.declared) return;
    this.#space.beforeUpdate?.();
    this.#apply(document, message);
    if (message.type !== "watch/refused" && !isMark) this.#space.copies?.received(document);
  }

  #apply(document: ReplicaDocument, message: WatchMessage): void {
    const { declared } = document;
    document.declared = undefined;
    switch (message.type) {
      case "watch/document":
        document.error = undefined;
        return this.documents.load(document, message.version, message.value);
      case "watch/change":
        if (declared && message.base === UNMATCHED) {
          return this.documents.load(document, message.version, patched(declared, message.patch));
        }
        if (document.borrowed || message.base !== document.version) {
          throw new Error("A change is for another version");
        }
        return this.documents.change(document, message.version, message.patch);
      case "watch/refused":
        return this.#refused(document, fromErrorData(message.error));
    }
  }

  #refused(document: ReplicaDocument, error: PosternError): void {
    if (this.#recent.remove(document)) return this.#unwatch(document);
    if (isCrowdedOut(error) && this.#recent.dropAll()) return this.#rewatch(document);
    document.error = error;
    this.#hasFailed = true;
    this.#space.copies?.releasing(document);
    this.documents.unload(document);
    document.emit({ kind: "failed", error });
  }

  /** Offers a document to those that are kept after their last use. */
  #keep(document: ReplicaDocument): boolean {
    return document.version !== undefined && this.#recent.offer(document, {
      isWanted: () => !!collectionOfView(document.name) && !this.documents.hasLongerThan(document),
      isReloadable: () => this.#space.live,
      drop: () => this.#unwatch(document),
    });
  }

  #rewatch(document: ReplicaDocument): void {
    const { session } = this.#space;
    document.error = undefined;
    session.unwatch(document.watch!);
    document.watch = session.watch(document);
  }

  #unwatch(document: ReplicaDocument): void {
    this.#recent.remove(document);
    this.#space.copies?.releasing(document);
    this.#space.session.unwatch(document.watch!);
    document.watch = document.error = document.declared = undefined;
    this.documents.release(document);
    this.#space.checkUse();
  }
}
