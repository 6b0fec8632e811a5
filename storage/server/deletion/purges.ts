import type { DID } from "../../../protocol/identity/did.ts";
import { isChildDID } from "../../../protocol/identity/space_did.ts";
import type { CommitHook } from "../commit/commit_hook.ts";
import { Chore } from "../rounds/chore.ts";
import type { Context } from "../rounds/context.ts";

const RETRY = 1_000;
/** How many of the spaces that wait in the store are taken up at a time. */
const BATCH = 64;

/**
 * Removes the rows of deleted spaces. The commit that deletes a space only marks it in the store, and
 * whichever server owns the space goes on from there. Spaces take turns, so a small one is soon done.
 */
export class Purges {
  readonly lane: Chore;
  readonly hook: CommitHook = {
    // A write that fails or is in doubt is covered too: the store knows whether there is anything to do.
    derive: ({ erased }) => {
      // The thousands of spaces of a tree are taken up in batches, so that a home need not wait for them.
      for (const { space } of erased) if (!isChildDID(space.did)) this.#waiting.add(space.did);
      if (erased.length > 0) this.lane.start();
      return undefined;
    },
  };
  readonly #context: Context;
  readonly #waiting = new Set<DID>();

  constructor(context: Context) {
    this.#context = context;
    this.lane = new Chore(context, () => this.#purgeAll(), RETRY);
  }

  /** Looks for the purges that a crash or another server left unfinished. */
  resume(): void {
    this.lane.start();
  }

  async *#purgeAll(): AsyncGenerator<void, void> {
    const { store, ownership } = this.#context;
    do {
      // A space that is added again goes to the end, and is visited again.
      for (const space of this.#waiting) {
        const more = ownership.owns(space) && await this.#purgeSlice(space);
        this.#waiting.delete(space);
        if (more) this.#waiting.add(space);
        if (this.#waiting.size > 0) yield;
      }
      for (const space of await store.readPurging(BATCH)) {
        if (ownership.owns(space)) this.#waiting.add(space);
      }
    } while (this.#waiting.size > 0);
  }

  async #purgeSlice(did: DID): Promise<boolean> {
    const { store, cache } = this.#context;
    if (await store.purge(did)) return true;
    const space = cache.find(did);
    if (space) space.isPurging = false;
    return false;
  }
}
