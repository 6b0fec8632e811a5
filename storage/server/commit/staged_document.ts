import { ABSENT, type Read, type Version } from "../../../protocol/document/commit.ts";
import type { Draft, Meter } from "../../../protocol/json/draft.ts";
import { type Operation, overwrites, type Patch } from "../../../protocol/json/patch.ts";
import { frameSize, memberSize } from "../cache/json_size.ts";
import type { Document, Run } from "../cache/space.ts";
import type { DocumentChange } from "../store/store.ts";
import { heapSize, SLOT } from "../../../protocol/json/heap_size.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { Shape } from "../../../protocol/json/shape.ts";
import type { Authorship } from "../store/change_log.ts";
import { knownMeasures } from "../cache/large_values.ts";

/** The heap of a key that a patch adds to an object, besides its characters. */
const KEY_HEAP = 72;

/**
 * A document as the commits of a batch, which is not durable yet, would leave it. It patches
 * the cached content in place, which nothing else reads until the round has moved on.
 */
export class StagedDocument {
  readonly document: Document;
  version: Version;
  size: number;
  run: Run | undefined;
  /** Who made the last commit to it, and that commit's place in the batch. */
  author: Authorship | undefined;
  order = 0;
  /** The size with the patch that is being tried. */
  triedSize = 0;
  /** About how much heap its value takes, from its first patch on. */
  heap: number | undefined;
  triedHeap = 0;
  /** Whether the document's draft was patched, and whether a patch was taken back. */
  #state: "untouched" | "patched" | "undone" = "untouched";
  #operations: Operation[] = [];
  #added: ((heap: number) => void) | undefined;

  constructor(document: Document) {
    this.document = document;
    this.version = document.version!;
    this.size = document.size;
    this.run = document.run;
  }

  get draft(): Draft {
    return this.document.draft;
  }

  get isChanged(): boolean {
    return this.#operations.length > 0;
  }

  /** What the store must write, if anything. */
  get change(): DocumentChange | undefined {
    if (this.#operations.length === 0) return undefined;
    const { document: { space, key }, version, size } = this;
    return { space, key, version, size, patch: this.#operations };
  }

  /** Whether the document is what `actor`'s commit saw. */
  matches([, version, after]: Read, actor: string): boolean {
    if (after === undefined) return version === this.version;
    // It saw its own unanswered commits, so nobody else may have written among or before them.
    const { run } = this;
    if (run?.actor !== actor || run.first > after) return false;
    return run.first < after || version === null || version === run.base;
  }

  /**
   * Applies a patch for now. Unless it throws, it is followed by `keep` or by `undo`. `added` hears how much
   * heap each new member takes, and may throw to stop the patch.
   */
  attempt(patch: Patch, added?: (heap: number) => void): void {
    this.#added = added;
    const was = this.#state;
    const { draft } = this;
    this.triedSize = this.size;
    this.triedHeap = this.heap ??= this.document.heap;
    this.#state = "undone";
    draft.apply(patch, this.#meter);
    if (was !== "undone") this.#state = "patched";
  }

  undo(): void {
    this.draft.undo();
    this.#state = "undone";
  }

  /** Brings the cache in line with the store, once the batch's write has succeeded or failed. */
  finish(durable: boolean): void {
    const { document } = this;
    if (durable && this.#operations.length > 0) {
      document.changed(this);
      document.run = this.run;
    }
    // An undo can leave keys in another order than the store has them.
    if (this.#state === "undone" || (this.#state === "patched" && !durable)) document.unload();
  }

  keep(patch: Patch, by: { actor: string; n: number; version: Version }): void {
    if (this.run?.actor !== by.actor) {
      this.run = { actor: by.actor, first: by.n, base: this.version };
    }
    this.version = this.draft.exists ? by.version : ABSENT;
    this.size = this.draft.exists ? this.triedSize : 0;
    this.heap = this.triedHeap;
    if (overwrites(patch)) this.#operations = [];
    for (const operation of patch) this.#operations.push(operation);
  }

  readonly #meter: Meter = (sign, member, key) => {
    if (key === undefined) {
      this.triedSize = this.triedHeap = 0;
      this.document.shapes = undefined;
    }
    if (key === undefined && sign === -1) return;
    const known = knownMeasures(member);
    const size = known ? frameSize(key) + known.size : memberSize(member, key);
    const slot = typeof key === "string" ? KEY_HEAP + key.length : SLOT;
    this.triedSize += sign * size;
    const heap = slot +
      (known?.heap ?? (key === undefined ? heapSize(member) : this.#heapOf(member, sign)));
    this.triedHeap += sign * heap;
    if (sign === 1) this.#added?.(heap);
  };

  /** Members that are added one by one share their shapes, as they would if they were parsed together. */
  #heapOf(member: Json, sign: number): number {
    if (typeof member !== "object" || member === null) return heapSize(member);
    return heapSize(member, { shapes: this.document.shapes ??= new Shape(), isLeaving: sign < 0 });
  }
}
