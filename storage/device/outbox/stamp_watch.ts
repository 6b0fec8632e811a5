import { Listeners } from "../../../protocol/async/listeners.ts";
import { UNMATCHED } from "../../../protocol/document/commit.ts";
import { type StampRecord, STAMPS_VIEW } from "../../../protocol/document/stamp.ts";
import { fromErrorData } from "../../../protocol/errors/error_data.ts";
import type { WatchMessage } from "../../../protocol/wire/server_messages.ts";
import type { Replica } from "../../replica/replica.ts";
import { ReplicaDocument } from "../../replica/replica_document.ts";

/** The wait before a watch that the server had no room for is asked for again. */
export const STAMPS_RETRY = 5_000;

const watches = new WeakMap<Replica, StampWatch>();

/** Which stamped writes a replica's documents include. It lasts as long as the replica, and does not keep it. */
export class StampWatch {
  readonly listeners: Listeners = new Listeners();
  readonly #replica: Replica;
  readonly #document: ReplicaDocument = new ReplicaDocument(STAMPS_VIEW, this);
  readonly #updatesBefore: number;
  #refusedAt: number | undefined;

  static of(replica: Replica): StampWatch {
    if (!watches.has(replica)) watches.set(replica, new StampWatch(replica));
    return watches.get(replica)!;
  }

  private constructor(replica: Replica) {
    this.#replica = replica;
    this.#updatesBefore = replica.session.updates;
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
    if (this.record || this.isBehind) return;
    this.#document.load(UNMATCHED, record);
    this.listeners.emit();
  }

  /** Whether the documents may include another tab's write, with no record to tell by. */
  get isBehind(): boolean {
    const { live, session } = this.#replica;
    return !this.record && (live || session.updates > this.#updatesBefore);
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
    if (message.type === "watch/document") document.load(message.version, message.value);
    else if (message.type === "watch/change") document.change(message.version, message.patch);
    else {
      document.unload();
      document.error = fromErrorData(message.error);
    }
    this.listeners.emit();
  }
}
