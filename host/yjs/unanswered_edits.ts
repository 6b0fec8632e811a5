import type { PosternError } from "../../protocol/errors/errors.ts";
import { mergeUpdates, textInsertedBy } from "./update.ts";

/** An edit that failed, together with the later edits that were built on it. */
export interface RefusedEdit {
  /** Why the first of them failed. Its `outcome` says whether it may have been applied. */
  readonly error: PosternError;
  /** The text that they inserted, with a line break between separate places. */
  readonly text: string;
  /** All of them as one Yjs update. */
  readonly update: Uint8Array;
}

/** The edits of one `Y.Doc` that the server has yet to answer. Each builds on those before it. */
export class UnansweredEdits {
  readonly #edits = new Set<Uint8Array>();
  readonly #onRefused: (edit: RefusedEdit) => void;

  constructor(onRefused: (edit: RefusedEdit) => void) {
    this.#onRefused = onRefused;
  }

  add(update: Uint8Array, written: Promise<void>): void {
    this.#edits.add(update);
    written.then(() => this.#answer(update), (error) => this.#refuse(update, error));
  }

  #answer(update: Uint8Array): void {
    this.#edits.delete(update);
  }

  #refuse(first: Uint8Array, error: PosternError): void {
    if (!this.#edits.has(first)) return;
    const all = [...this.#edits];
    const refused = all.slice(all.indexOf(first));
    for (const update of refused) this.#edits.delete(update);
    const update = mergeUpdates(refused);
    this.#onRefused({ error, text: textInsertedBy(update), update });
  }
}
