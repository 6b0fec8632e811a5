import { isListingName } from "../../protocol/across/listing.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { PosternError } from "../../protocol/errors/errors.ts";
import type { DocumentEvent } from "../../protocol/optimistic/local_documents.ts";
import { isLate } from "../../protocol/optimistic/late_window.ts";
import { OptimisticDocument } from "../../protocol/optimistic/optimistic_document.ts";
import type { Position } from "../../protocol/optimistic/position.ts";
import { isCountName, isQueryName } from "../../protocol/query/query_name.ts";
import type { QueryWindow } from "../../protocol/query/types.ts";
import type { WatchMessage } from "../../protocol/wire/server_messages.ts";
import type { Watcher } from "../client/session_host.ts";

/** What an observer hears: a change to the copy, or that the server would not watch it. */
export type ReplicaEvent = DocumentEvent | {
  readonly kind: "failed";
  readonly error: PosternError;
};

export type DocumentObserver = (event: ReplicaEvent) => void;

interface Receiver {
  receive(document: ReplicaDocument, message: WatchMessage): void;
}

/** A document in a replica: its copy, its watch, and who is looking at it. */
export class ReplicaDocument extends OptimisticDocument implements Watcher {
  /** The number of its watch, while it is kept current. */
  watch: number | undefined;
  /** Why the server would not watch it. */
  error: PosternError | undefined;
  /** The borrowed window that a query's watch has declared. The server sends its difference from this. */
  declared: QueryWindow | undefined;
  /** The latest write that only predicts what the server's run of a handler will do to it. */
  lastPrediction: Position = 0;
  readonly #receiver: Receiver | undefined;
  /** Replaced and never changed, so that an observer can leave during an event. */
  #observers: readonly DocumentObserver[] = [];

  constructor(name: DocumentName, receiver?: Receiver) {
    super(name);
    this.#receiver = receiver;
  }

  get observed(): boolean {
    return this.#observers.length > 0;
  }

  /** The server does not hold a `sync` for a query, a count or a listing that is slow to make. */
  get isAwaited(): boolean {
    const { name, version } = this;
    if (this.error) return false;
    if (isQueryName(name)) return version === undefined || this.borrowed || isLate(this);
    return (isCountName(name) || isListingName(name)) &&
      (version === undefined || !!this.confirmedView.peek(["filling"]));
  }

  observe(observer: DocumentObserver): void {
    // A spread would leave room for 16 more, in each of many thousands of documents.
    this.#observers = this.#observers.concat(observer);
  }

  unobserve(observer: DocumentObserver): void {
    this.#observers = this.#observers.filter((other) => other !== observer);
  }

  emit(event: ReplicaEvent): void {
    for (const observer of this.#observers) observer(event);
  }

  receive(message: WatchMessage): void {
    this.#receiver!.receive(this, message);
  }
}
