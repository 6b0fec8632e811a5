import type * as Y from "yjs";
import type { Timer } from "../../protocol/async/clock.ts";
import type { Stop } from "../../protocol/async/listeners.ts";
import type { PosternError } from "../../protocol/errors/errors.ts";
import type { Core } from "../core/core.ts";
import { Changes } from "./changes.ts";
import { isPageHidden, onPageLeave } from "./page_leave.ts";
import { mergeUpdates, textInsertedBy } from "./update.ts";

/** The milliseconds after a write in which further edits may be gathered into one. */
const GATHERING = 50;

/** An edit that failed, together with the later edits that were built on it. */
export interface RefusedEdit {
  /** Why the first of them failed. Its `outcome` says whether it may have been applied. */
  readonly error: PosternError;
  /** The text that they inserted, with a line break between separate places. */
  readonly text: string;
  /** All of them as one Yjs update. */
  readonly update: Uint8Array;
}

interface Hooks {
  write(update: Uint8Array): Promise<void>;
  refused(edit: RefusedEdit): void;
}

/**
 * The edits of one `Y.Doc`, until the server has answered them. An edit is written at once, unless it
 * closely follows a write that is unanswered or that had several.
 * Edits that are gathered are written ahead of the client's next write or wait, so they keep their
 * place in its call order, and when the page is left.
 */
export class EditQueue {
  readonly #core: Core;
  readonly #hooks: Hooks;
  readonly #changes: Changes;
  /** In order. Each builds on those before it. */
  readonly #unanswered = new Set<Uint8Array>();
  /** Resolves once the writes so far have been answered, and a refusal among them has been told. */
  answered: Promise<unknown> = Promise.resolve();
  #lastWrite = { at: 0, transactions: 0 };
  #gathering: { readonly timer: Timer; readonly stops: Stop[] } | undefined;

  constructor(core: Core, doc: Y.Doc, hooks: Hooks) {
    this.#core = core;
    this.#hooks = hooks;
    this.#changes = new Changes(doc);
  }

  get isGathering(): boolean {
    return !!this.#gathering;
  }

  add(transaction: Y.Transaction): void {
    this.#changes.add(transaction);
    if (this.#gathering || this.#changes.count === 0) return;
    const { clock, writes } = this.#core;
    const since = clock.now() - this.#lastWrite.at;
    const isBusy = this.#unanswered.size > 0 || this.#lastWrite.transactions > 1;
    if (!isBusy || since < 0 || since >= GATHERING) return this.flush();
    if (writes.closing || isPageHidden()) return this.flush();
    const flush = () => this.flush();
    this.#gathering = {
      timer: clock.after(GATHERING - since, flush),
      stops: [writes.gathered.add(flush), onPageLeave(flush)],
    };
  }

  /** Writes what has been gathered. */
  flush(): void {
    const transactions = this.#changes.count;
    const update = this.#take();
    if (!update) return;
    this.#lastWrite = { at: this.#core.clock.now(), transactions };
    const answer = this.#hooks.write(update).then(
      () => this.#unanswered.delete(update),
      (error) => this.#refuse(update, error),
    );
    this.answered = this.answered.then(() => answer);
  }

  /** Ends the gathering. What it had counts as unanswered from now on. */
  #take(): Uint8Array | undefined {
    this.#gathering?.timer.cancel();
    this.#gathering?.stops.forEach((stop) => stop());
    this.#gathering = undefined;
    if (this.#changes.count === 0) return undefined;
    const update = this.#changes.take();
    this.#unanswered.add(update);
    return update;
  }

  #refuse(first: Uint8Array, error: PosternError): void {
    if (!this.#unanswered.has(first)) return;
    this.#take();
    const all = [...this.#unanswered];
    const refused = all.slice(all.indexOf(first));
    for (const update of refused) this.#unanswered.delete(update);
    const update = mergeUpdates(refused);
    this.#hooks.refused({ error, text: textInsertedBy(update), update });
  }
}
