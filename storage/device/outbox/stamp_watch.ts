import { Listeners } from "../../../protocol/async/listeners.ts";
import { UNMATCHED, type Write } from "../../../protocol/document/commit.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import {
  hasStamp,
  isAhead,
  type Stamp,
  type StampRecord,
  STAMPS_VIEW,
} from "../../../protocol/document/stamp.ts";
import { fromErrorData } from "../../../protocol/errors/error_data.ts";
import { collectionOfView } from "../../../protocol/query/query_name.ts";
import type { WatchMessage } from "../../../protocol/wire/server_messages.ts";
import type { Replica } from "../../replica/replica.ts";
import { ReplicaDocument } from "../../replica/replica_document.ts";

/** The wait before a watch that the server had no room for is asked for again. */
export const STAMPS_RETRY = 5_000;

/** Whether a write changes a document, or an item of the collection of a query or a count. */
export function affects([written]: Write, name: DocumentName): boolean {
  const collection = collectionOfView(name);
  return collection ? written.startsWith(collection) : written === name;
}

const watches = new WeakMap<Replica, StampWatch>();

/** Which stamped writes a replica's documents include. It lasts as long as the replica, and does not keep it. */
export class StampWatch {
  readonly listeners: Listeners = new Listeners();
  readonly #replica: Replica;
  readonly #document: ReplicaDocument = new ReplicaDocument(STAMPS_VIEW, this);
  readonly #updatesBefore: number;
  /** The documents that came from the device with a later record than `record`. */
  readonly #ahead = new Map<DocumentName, StampRecord>();
  #refusedAt: number | undefined;

  static of(replica: Replica): StampWatch {
    if (!watches.has(replica)) watches.set(replica, new StampWatch(replica));
    return watches.get(replica)!;
  }

  private constructor(replica: Replica) {
    this.#replica = replica;
    this.#updatesBefore = replica.session.updates;
    // The record comes after the documents. Without it they can't be stored, or show other tabs' writes.
    replica.opensWhole = true;
    this.#document.watch = replica.session.watch(this.#document);
  }

  /** As of the documents that the server has sent, or `undefined` before it has sent this. */
  get record(): StampRecord | undefined {
    return this.#document.confirmed as StampRecord | undefined;
  }

  /** `record`, unless that is from the device. */
  get sentRecord(): StampRecord | undefined {
    return this.#document.version === UNMATCHED ? undefined : this.record;
  }

  /** Takes the record that was kept with the documents, if there is no other. */
  restore(record: StampRecord): void {
    if (this.record || this.#isBehind || this.#replica.live) return;
    this.#document.load(UNMATCHED, record);
    this.listeners.emit();
  }

  /** Notes the record that was kept with a document which the replica takes from the device. */
  noteRestored(name: DocumentName, kept: StampRecord | undefined): void {
    if (kept && isAhead(kept, this.record)) this.#ahead.set(name, kept);
  }

  /** The part of another tab's write that can show, of one that the server's documents do not include. */
  lacking(writes: readonly Write[], stamp: Stamp): readonly Write[] {
    // The host must not get documents that may include the write while that still shows.
    if (!this.record) this.#replica.beforeUpdate = this.#tellOnce;
    const names = [...this.#ahead].flatMap(([name, kept]) => hasStamp(kept, stamp) ? [name] : []);
    if (names.length === 0) return writes;
    return writes.filter((write) => !names.some((name) => affects(write, name)));
  }

  get isRefused(): boolean {
    return !!this.#document.error;
  }

  /** Asks again, if the server has refused the watch and that was long enough ago. */
  retry(now: number): void {
    if (this.isRefused && now - (this.#refusedAt ??= now) >= STAMPS_RETRY) this.askAgain();
  }

  askAgain(): void {
    const { session } = this.#replica;
    this.#document.error = this.#refusedAt = undefined;
    session.unwatch(this.#document.watch!);
    this.#document.watch = session.watch(this.#document);
  }

  receive(document: ReplicaDocument, message: WatchMessage): void {
    this.#ahead.clear();
    if (message.type === "watch/document") document.load(message.version, message.value);
    else if (message.type === "watch/change") document.change(message.version, message.patch);
    else {
      document.unload();
      document.error = fromErrorData(message.error);
    }
    this.listeners.emit();
  }

  /** Whether the server has sent documents since the watch began, and no record with them. */
  get #isBehind(): boolean {
    return !this.record && this.#replica.session.updates > this.#updatesBefore;
  }

  readonly #tellOnce = (): void => {
    this.#replica.beforeUpdate = undefined;
    if (!this.record) this.listeners.emit();
  };
}
