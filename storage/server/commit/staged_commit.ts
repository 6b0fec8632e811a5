import type { Patch } from "../../../protocol/json/patch.ts";
import { memoryError } from "../cache/memory.ts";
import type { Document, Space } from "../cache/space.ts";
import type { Attempt, ListChange } from "./commit_hook.ts";
import type { Edit } from "./commit_rules.ts";
import type { StagedDocument } from "./staged_document.ts";

/** The edits of one commit, from its first check until the stage keeps them or they are undone. */
export class StagedCommit implements Attempt {
  readonly space: Space;
  readonly spaceBytes: number;
  readonly edits: Edit[] = [];
  /** See `note`. */
  readonly notes: Edit[] = [];
  isExempt = false;
  listChange: ListChange | undefined;
  readonly #stagedOf: (document: Document) => StagedDocument;
  readonly #maxHeap: number;
  #addedHeap = 0;

  constructor(
    space: Space,
    { stagedOf, maxHeap, spaceBytes }: {
      stagedOf(document: Document): StagedDocument;
      maxHeap: number;
      spaceBytes: number;
    },
  ) {
    this.#maxHeap = maxHeap;
    this.space = space;
    this.spaceBytes = spaceBytes;
    this.#stagedOf = stagedOf;
  }

  document(key: string): StagedDocument {
    return this.#stagedOf(this.space.documents.get(key)!);
  }

  write(key: string, patch: Patch): void {
    this.edit(this.document(key), patch);
  }

  note(key: string, patch: Patch): void {
    const staged = this.document(key);
    staged.attempt(patch, () => {});
    this.notes.push([staged, patch]);
  }

  edit(staged: StagedDocument, patch: Patch): void {
    staged.attempt(patch, this.#added);
    this.edits.push([staged, patch]);
  }

  changeList(change: ListChange): void {
    if (change.listPatch.length === 0) return;
    this.write(this.space.listDocument.key, change.listPatch);
    this.listChange = change;
  }

  undo(): void {
    for (const [staged] of [...this.edits, ...this.notes]) staged.undo();
  }

  /** A path makes an object for each of its keys, so a patch can take far more heap than its frame did. */
  readonly #added = (heap: number): void => {
    this.#addedHeap += heap;
    if (this.#addedHeap > this.#maxHeap && !this.isExempt) {
      throw memoryError("The write", this.#maxHeap);
    }
  };
}
