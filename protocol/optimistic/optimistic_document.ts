import { ABSENT, type Read, type Version } from "../document/commit.ts";
import type { DocumentName } from "../document/document_name.ts";
import { type DocumentView, Draft } from "../json/draft.ts";
import { Fifo } from "../util/fifo.ts";
import type { Json, Path } from "../json/json.ts";
import { type Operation, overwrites, type Patch } from "../json/patch.ts";

interface PendingPatch {
  readonly commit: number;
  readonly patch: Patch;
}

const NOTHING: DocumentView = new Draft(undefined);

/** A patch that does not fit is left out of the view. The server has the last word on it. */
function tryApply(draft: Draft, patch: Patch): void {
  try {
    draft.apply(patch);
    draft.keep();
  } catch { /* the draft is unchanged */ }
}

/**
 * A local copy of a document: what the server confirmed, and on top the writes it has not answered.
 * The worker's replica and the host's mirror both keep their copies in this way.
 */
export class OptimisticDocument {
  readonly name: DocumentName;
  #version: Version | undefined;
  #confirmed: Draft | undefined;
  readonly #pending = new Fifo<PendingPatch>();
  /** How many of the pending patches overwrite the whole document. */
  #overwrites = 0;
  /** Confirmed plus pending. Built when first read, and again after the base moves. */
  #view: Draft | undefined;

  constructor(name: DocumentName) {
    this.name = name;
  }

  /** The confirmed version, or `undefined` before the server has sent one. */
  get version(): Version | undefined {
    return this.#version;
  }

  /** What the server confirmed, without pending writes. */
  get confirmed(): Json | undefined {
    return this.#confirmed?.value;
  }

  /** Whether `value` means anything. A pending overwrite tells as much as the server could. */
  get known(): boolean {
    return this.#version !== undefined || this.overwritten;
  }

  get overwritten(): boolean {
    return this.#overwrites > 0;
  }

  get pending(): boolean {
    return this.#pending.size > 0;
  }

  get value(): Json | undefined {
    return this.#shown?.value;
  }

  /** Whether `view.at(path)` means anything. It does under a key that a pending write has set. */
  knows(path: Path): boolean {
    if (this.known) return true;
    const settles = ([kind, above]: Operation) =>
      (kind === "set" || kind === "delete") &&
      above.every((key, i) => typeof key === "string" && key === path[i]);
    for (let i = this.#pending.size - 1; i >= 0; i--) {
      if (this.#pending.peek(i)!.patch.some(settles)) return true;
    }
    return false;
  }

  /** `value`, for those who need only a part. It is good until the document next changes. */
  get view(): DocumentView {
    return this.#shown ?? NOTHING;
  }

  get #shown(): Draft | undefined {
    if (!this.pending) return this.#confirmed;
    return this.#view ??= this.#pendingOver(this.confirmed);
  }

  /** What the pending writes would make of `base`. */
  withPending(base: Json | undefined): Json | undefined {
    return this.pending ? this.#pendingOver(base).value : base;
  }

  #pendingOver(base: Json | undefined): Draft {
    const draft = new Draft(base);
    for (let i = 0; i < this.#pending.size; i++) tryApply(draft, this.#pending.peek(i)!.patch);
    return draft;
  }

  /** The precondition under which a commit that has read `value` still holds. */
  get read(): Read {
    const oldest = this.#pending.peek();
    const version = this.#version ?? null;
    return oldest ? [this.name, version, oldest.commit] : [this.name, version];
  }

  load(version: Version, value: Json | undefined): void {
    this.#version = version;
    this.#confirmed = new Draft(value);
    this.#view = undefined;
  }

  /** Forgets what the server sent. */
  unload(): void {
    this.#version = this.#confirmed = this.#view = undefined;
  }

  /** Applies someone else's commit. Throws, changing nothing, if the patch does not fit. */
  change(version: Version, patch: Patch): void {
    this.#confirmed!.apply(patch);
    this.#confirmed!.keep();
    this.#version = version;
    this.#view = undefined;
  }

  addPending(commit: number, patch: Patch): void {
    this.#pending.push({ commit, patch });
    if (overwrites(patch)) this.#overwrites++;
    if (this.#view) tryApply(this.#view, patch);
  }

  /**
   * Ends the oldest pending write. With a `version` it joins the confirmed copy. Without one it is
   * dropped: it failed, or it was applied earlier and the server's copy brings it.
   */
  settlePending(version: Version | undefined): void {
    const { patch } = this.#pending.shift()!;
    if (overwrites(patch)) this.#overwrites--;
    if (version === undefined || !this.#confirmed) {
      this.#view = undefined;
      return;
    }
    if (this.#view && !this.pending) {
      // The view is the new confirmed copy; taking it over keeps the value's identity.
      this.#confirmed = this.#view;
      this.#view = undefined;
    } else tryApply(this.#confirmed, patch);
    this.#version = this.#confirmed.exists ? version : ABSENT;
  }
}
