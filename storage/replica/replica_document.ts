import type { Stop } from "../../protocol/async/listeners.ts";
import type { Commit } from "../../protocol/document/commit.ts";
import { fromErrorData } from "../../protocol/errors/error_data.ts";
import type { PosternError } from "../../protocol/errors/errors.ts";
import { OptimisticDocument } from "../../protocol/optimistic/optimistic_document.ts";
import type { Patch } from "../../protocol/json/patch.ts";
import type { WatchMessage } from "../../protocol/wire/server_messages.ts";
import type { Watcher } from "../client/session_host.ts";

/** What happened to a document. After any of these its `value` may differ. */
export type DocumentEvent =
  /** The server sent it whole. */
  | { readonly kind: "loaded" }
  /** The confirmed copy took a patch: someone else's, or that of our own `commit`. */
  | { readonly kind: "changed"; readonly patch: Patch; readonly commit?: Commit }
  | { readonly kind: "failed"; readonly error: PosternError }
  /** A pending write was added. */
  | { readonly kind: "written"; readonly patch: Patch }
  /** A pending write was dropped, or the copy was purged. */
  | { readonly kind: "local" };

export type DocumentObserver = (event: DocumentEvent) => void;

const LOADED: DocumentEvent = { kind: "loaded" };
export const LOCAL: DocumentEvent = { kind: "local" };

/** A document in a replica: its copy, its watch, and who is looking at it. */
export class ReplicaDocument extends OptimisticDocument implements Watcher {
  /** The number of its watch, while it has observers. */
  watch: number | undefined;
  /** Why the server would not watch it. */
  error: PosternError | undefined;
  /** Replaced and never changed, so that an observer can leave during an event. */
  #observers: readonly DocumentObserver[] = [];

  get observed(): boolean {
    return this.#observers.length > 0;
  }

  observe(observer: DocumentObserver): Stop {
    this.#observers = [...this.#observers, observer];
    return () => void (this.#observers = this.#observers.filter((other) => other !== observer));
  }

  emit(event: DocumentEvent): void {
    for (const observer of this.#observers) observer(event);
  }

  receive(message: WatchMessage): void {
    switch (message.type) {
      case "watch/document":
        this.error = undefined;
        this.load(message.version, message.value);
        return this.emit(LOADED);
      case "watch/change":
        if (message.base !== this.version) throw new Error("A change is for another version");
        this.change(message.version, message.patch);
        return this.emit({ kind: "changed", patch: message.patch });
      case "watch/refused":
        this.unload();
        return this.emit({ kind: "failed", error: this.error = fromErrorData(message.error) });
    }
  }
}
