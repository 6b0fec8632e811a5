import type { PosternError } from "../../protocol/errors/errors.ts";

/**
 * The order of one binding's edits, by their keys. Yjs can't show an edit without those that it builds
 * on, so each is written on condition that the one before it was applied.
 */
export class EditChain {
  readonly #changed: () => void;
  /** The edit that the next one builds on. */
  #last: string | undefined;
  /** In order, each with the edit that it builds on. */
  readonly #unanswered = new Map<string, string | undefined>();
  /** The edits that have failed or build on one that has, while they are unanswered or the last. */
  readonly #doomed = new Set<string | undefined>();
  /** Set when a doomed edit was applied after all, as it is if one of unknown outcome had been. */
  #hasMissed = false;

  /** `changed` is called when only this chain can tell that the `Y.Doc` must be replaced. */
  constructor(changed: () => void) {
    this.#changed = changed;
  }

  /** Whether the `Y.Doc` has an edit that failed, or lacks one that did not. */
  get isBroken(): boolean {
    return this.#hasMissed || this.#doomed.has(this.#last);
  }

  /** Adds an edit, which `write` is to make on condition of the one that it is given. */
  add(key: string, write: (previous: string | undefined) => Promise<void>): Promise<void> {
    const previous = this.#last;
    if (this.#doomed.has(previous)) this.#doomed.add(key);
    this.#unanswered.set(this.#last = key, previous);
    const written = write(previous);
    written.then(() => this.#end(key), (error) => this.#end(key, error));
    return written;
  }

  /** Whether the server is known to have applied an edit. */
  isApplied(key: string): boolean {
    return !this.#unanswered.has(key) && !this.#doomed.has(key);
  }

  /** Whether an unanswered edit builds on a failed one. The document may still show it as pending. */
  isDoomed(key: string): boolean {
    return this.#doomed.has(key) && this.#unanswered.has(key);
  }

  /**
   * Goes on with a new `Y.Doc`. A failed edit leaves the document before its writer is told, so this
   * takes the keys that are `shown`, and a test for the edits that the server has applied.
   */
  restart(shown: ReadonlySet<string>, hasReceipt: (key: string) => boolean): void {
    const keys = [...this.#unanswered.keys()];
    const open = keys.slice(keys.findLastIndex(hasReceipt) + 1);
    for (const key of open) if (!shown.has(key)) this.#doom(key);
    if (!this.#unanswered.has(this.#last!)) this.#doomed.delete(this.#last);
    this.#last = open.findLast((key) => !this.#doomed.has(key));
    this.#hasMissed = false;
  }

  #doom(key: string): void {
    if (this.#doomed.has(key)) return;
    this.#doomed.add(key);
    for (const [later, previous] of this.#unanswered) {
      if (this.#doomed.has(previous)) this.#doomed.add(later);
    }
  }

  #end(key: string, error?: PosternError): void {
    this.#unanswered.delete(key);
    const isMissed = !error && this.#doomed.has(key);
    if (error) this.#doom(key);
    if (key !== this.#last) this.#doomed.delete(key);
    if (!isMissed) return;
    this.#hasMissed = true;
    this.#changed();
  }
}
