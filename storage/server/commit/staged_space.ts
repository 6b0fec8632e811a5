import type { AccessList } from "../../../protocol/access/access_list.ts";
import type { Operation } from "../../../protocol/json/patch.ts";
import { type ListState, listStateOf } from "../cache/list_state.ts";
import type { ListChange } from "./commit_hook.ts";
import type { Space } from "../cache/space.ts";

/** What a batch of commits has done to a space so far. */
export class StagedSpace {
  bytes: number;
  /** Set if the time at which its next grant ends may have moved. */
  due: number | undefined;
  erased = false;
  readonly #space: Space;
  /** The changes to its list, if there are any. */
  #listPatch: Operation[] | undefined;

  constructor(space: Space) {
    this.#space = space;
    this.bytes = space.bytes;
  }

  /** For a brief look, since later changes are made in place. */
  get list(): ListState {
    if (!this.#listPatch) return this.#space.list;
    const list = this.#space.listDocument.draft.peek([])!;
    return this.erased ? listStateOf(list) : list as AccessList;
  }

  changeList({ listPatch, due }: ListChange): void {
    for (const operation of listPatch) (this.#listPatch ??= []).push(operation);
    if (due < (this.due ?? this.#space.due)) this.due = due;
  }

  /** Leaves only the list, which `listPatch` replaces and which takes `bytes`. */
  erase(listPatch: Operation[] | undefined, bytes: number): void {
    this.bytes = bytes;
    this.due = Infinity;
    this.erased = true;
    this.#listPatch = listPatch;
  }

  /** Brings the space in line with the store, once the write has succeeded. */
  keep(): void {
    const space = this.#space;
    space.bytes = this.bytes;
    if (this.#listPatch) space.changeList(this.#listPatch);
    if (this.due !== undefined) space.due = this.due;
    if (this.erased) space.erase();
  }
}
