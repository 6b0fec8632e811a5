import type { DID } from "../../../protocol/identity/did.ts";
import type { PersonalGrowth } from "../access/personal_allowance.ts";
import type { Space } from "../cache/space.ts";

/** What a batch of commits has done to a space so far, besides changing its list. */
export class StagedSpace {
  bytes: number;
  /** Set if the time at which its next grant ends may have moved. */
  due: number | undefined;
  erased = false;
  /** By how much each principal's `user` and `session` documents have grown. */
  readonly personal: Map<DID, number> = new Map();
  readonly #space: Space;

  constructor(space: Space) {
    this.#space = space;
    this.bytes = space.bytes;
  }

  /** A commit adds `bytes`, which include what it adds to `personal` documents. */
  grow(bytes: number, personal: PersonalGrowth | undefined): void {
    this.bytes += bytes;
    personal?.forEach((added, holder) =>
      this.personal.set(holder, (this.personal.get(holder) ?? 0) + added)
    );
  }

  /** A grant there is to end at this time. */
  expectEnd(time: number): void {
    if (time < (this.due ?? this.#space.due)) this.due = time;
  }

  /** Leaves only the list, which takes `bytes`. */
  erase(bytes: number): void {
    this.bytes = bytes;
    this.due = Infinity;
    this.erased = true;
  }

  /** Brings the space in line with the store, once the write has succeeded. */
  keep(): void {
    const space = this.#space;
    space.bytes = this.bytes;
    if (this.erased) space.erase();
    if (this.due === undefined) return;
    space.due = this.due;
    space.tree?.dueMoved(space);
  }
}
