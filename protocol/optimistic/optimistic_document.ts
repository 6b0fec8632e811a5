import { ABSENT, type Read, UNMATCHED, type Version } from "../document/commit.ts";
import type { DocumentName } from "../document/document_name.ts";
import { type DocumentView, Draft } from "../json/draft.ts";
import type { Json, Path } from "../json/json.ts";
import { type Operation, overwrites, type Patch } from "../json/patch.ts";
import { hasIndexes, PendingPatch, tryApply } from "./pending_patch.ts";
import { ByPosition, type Position } from "./position.ts";

/** A document as one run of a transaction or a handler sees it. */
export interface DocumentCopy {
  readonly value: Json | undefined;
  /** `value`, for those who need only a part. It is good until the document next changes. */
  readonly view: DocumentView;
  /** `view` without the pending writes. It shows nothing if the server has sent nothing. */
  readonly confirmedView: DocumentView;
  /** The precondition of a commit that has read it. Its `after` is still a position. */
  readonly read: Read;
}

/** The confirmed value with the first `count` pending patches on top. */
interface Layer {
  readonly draft: Draft;
  count: number;
  /** Whether a patch shows at other indexes than those at which the server would apply it. */
  hasMoved: boolean;
}

const NOTHING: DocumentView = new Draft(undefined);

/**
 * A local copy of a document: what the server confirmed, and on top, in call order, the writes that
 * it has not answered. The worker's replica and the host's mirror both keep their copies this way.
 */
export class OptimisticDocument implements DocumentCopy {
  readonly name: DocumentName;
  /** Whether the confirmed value was taken from a query, and has not been sent for this document yet. */
  borrowed = false;
  #version: Version | undefined;
  #confirmed: Draft | undefined;
  #pending: ByPosition<PendingPatch> | undefined;
  /** Those of the pending patches that replace the whole document. */
  #overwrites: ByPosition<PendingPatch> | undefined;
  /** The pending write that adds it under a new name, if there is one. */
  #addedAt: Position | undefined;
  /** Whether a pending patch may follow its items. */
  #hasAnchors = false;
  /** With all pending patches, as handles show it. Built when first read. */
  #shown: Layer | undefined;
  /** With those before the write that last ran again. Such runs go in order, so they share it. */
  #earlier: Layer | undefined;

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
    return this.knownBefore(Infinity);
  }

  /** Whether it exists on the server, as far as is known, or a pending write replaces it. */
  get hasBase(): boolean {
    return !!this.#confirmed?.exists || !!this.#overwrites?.size;
  }

  /** Whether a pending write adds it under a new name, so that it is absent from the server. */
  get isNew(): boolean {
    return this.#addedAt !== undefined;
  }

  get pending(): boolean {
    return !!this.#pending?.size;
  }

  get value(): Json | undefined {
    return this.#draft?.value;
  }

  get view(): DocumentView {
    return this.#draft ?? NOTHING;
  }

  get confirmedView(): DocumentView {
    return this.#confirmed ?? NOTHING;
  }

  get read(): Read {
    const count = this.#pending?.size ?? 0;
    if (this.#hasAnchors) this.#shown = this.#extend(this.#shown, count);
    return this.#readOf(count, this.#shown);
  }

  get #draft(): Draft | undefined {
    const count = this.#pending?.size;
    return count ? (this.#shown = this.#extend(this.#shown, count)).draft : this.#confirmed;
  }

  /** Whether `before(position)` has an answer. */
  knownBefore(position: Position): boolean {
    return this.#version !== undefined ||
      (this.#overwrites?.peek()?.position ?? Infinity) < position;
  }

  /** Whether `view.at(path)` means anything. It does under a key that a pending write has set. */
  knows(path: Path): boolean {
    if (this.known || path.length === 0) return this.known;
    const settles = ([kind, above]: Operation) =>
      (kind === "set" || kind === "delete") &&
      above.every((key, i) => typeof key === "string" && key === path[i]);
    for (let i = (this.#pending?.size ?? 0) - 1; i >= 0; i--) {
      if (this.#pending!.peek(i)!.patch.some(settles)) return true;
    }
    return false;
  }

  /** The document as the write at `position` finds it, or `undefined` if that is not known. */
  before(position: Position): DocumentCopy | undefined {
    if (!this.knownBefore(position)) return undefined;
    const count = this.#pending?.countBefore(position) ?? 0;
    if (count === (this.#pending?.size ?? 0)) return this;
    const view = count === 0
      ? this.#confirmed!
      : (this.#earlier = this.#extend(this.#earlier, count)).draft;
    return {
      view,
      confirmedView: this.confirmedView,
      read: this.#readOf(count, this.#earlier),
      get value() {
        return view.value;
      },
    };
  }

  /** The document as the pending write at `position` leaves it, or `undefined` if that is not known. */
  after(position: Position): DocumentCopy | undefined {
    const pending = this.#pending!;
    return this.before(pending.peek(pending.countBefore(position) + 1)?.position ?? Infinity);
  }

  /** Those of its pending writes, in order. */
  get positions(): Position[] {
    return this.#pending?.toArray().map(({ position }) => position) ?? [];
  }

  load(version: Version, value: Json | undefined, borrowed = false): void {
    this.#version = version;
    this.#confirmed = new Draft(value);
    this.borrowed = borrowed;
    this.#shown = this.#earlier = undefined;
  }

  /** Forgets what the server sent. */
  unload(): void {
    this.#version =
      this.#confirmed =
      this.#shown =
      this.#earlier =
        undefined;
    this.borrowed = false;
  }

  /** Applies someone else's commit. Throws, changing nothing, if the patch does not fit. */
  change(version: Version, patch: Patch): void {
    this.#confirmed!.apply(patch);
    this.#confirmed!.keep();
    this.#version = version;
    this.#shown = this.#earlier = undefined;
  }

  /** Adds a pending write. Returns whether it is the latest, so that the value changed by just `patch`. */
  addPending(position: Position, patch: Patch, isNew = false): boolean {
    if (isNew) this.#addedAt = position;
    const pending = this.#pending ??= new ByPosition();
    const entry = new PendingPatch(position, patch);
    const index = pending.countBefore(position);
    pending.insert(entry);
    if (overwrites(patch)) (this.#overwrites ??= new ByPosition()).insert(entry);
    this.#dropLayersPast(index);
    const isLatest = index === pending.size - 1;
    if (hasIndexes(patch) && this.knownBefore(position)) {
      entry.anchor();
      this.#hasAnchors = true;
      if (isLatest) this.#shown = this.#extend(this.#shown, index + 1);
      else this.#earlier = this.#extend(this.#earlier, index + 1);
    }
    return isLatest;
  }

  /**
   * Ends a pending write. With a `version` it joins the confirmed copy. Without one it is dropped: it
   * failed or is replaced, or it was applied earlier and the server's copy brings it. Returns whether
   * the value is sure to be as it was.
   */
  settlePending(position: Position, version: Version | undefined): boolean {
    const pending = this.#pending!;
    const index = pending.countBefore(position);
    const { patch, hasMoved } = pending.remove(position)!;
    this.#overwrites?.remove(position);
    if (this.#addedAt === position) this.#addedAt = undefined;
    if (pending.size === 0) this.#hasAnchors = false;
    if (version === undefined || !this.#confirmed) {
      this.#dropLayersPast(index);
      return false;
    }
    if (index > 0 || hasMoved) this.#shown = this.#earlier = undefined;
    const shown = this.#shown;
    // Taking the shown draft over keeps the value's identity.
    if (shown?.count === 1 && pending.size === 0) this.#confirmed = shown.draft;
    else tryApply(this.#confirmed, patch);
    if (shown && --shown.count <= 0) this.#shown = undefined;
    if (this.#earlier && --this.#earlier.count <= 0) this.#earlier = undefined;
    // A borrowed copy is not sent others' changes, so this version may hold some that it lacks.
    this.#version = this.borrowed ? UNMATCHED : this.#confirmed.exists ? version : ABSENT;
    return index === 0 && !hasMoved;
  }

  #readOf(count: number, layer: Layer | undefined): Read {
    const version = count > 0 && layer?.hasMoved ? UNMATCHED : this.#version ?? null;
    return count > 0 && version !== UNMATCHED
      ? [this.name, version, this.#pending!.peek()!.position]
      : [this.name, version];
  }

  /** `layer` brought to `count` patches, or a new one if it is past that. */
  #extend(layer: Layer | undefined, count: number): Layer {
    if (!layer || layer.count > count) {
      layer = { draft: new Draft(this.confirmed), count: 0, hasMoved: false };
    }
    while (layer.count < count) {
      const pending = this.#pending!.peek(layer.count++)!;
      pending.showOn(layer.draft);
      layer.hasMoved ||= pending.hasMoved;
    }
    return layer;
  }

  /** The pending patches have changed from `index` on. */
  #dropLayersPast(index: number): void {
    if (this.#shown && this.#shown.count > index) this.#shown = undefined;
    if (this.#earlier && this.#earlier.count > index) this.#earlier = undefined;
  }
}
