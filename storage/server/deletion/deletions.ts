import type { DID } from "../../../protocol/identity/did.ts";
import { rootOf } from "../../../protocol/identity/space_did.ts";
import { budgetForTrees } from "../cache/tree_memory.ts";
import type { CommitHook } from "../commit/commit_hook.ts";
import { commitOwn } from "../commit/own_commit.ts";
import { Chore } from "../rounds/chore.ts";
import type { Context } from "../rounds/context.ts";

const RETRY = 1_000;
/** How many deletions take turns at a time. */
const BATCH = 64;

/**
 * Finishes the deletions that were too large for their commits. Those have shut everyone out already, so
 * what is left is to remove the lists, a slice at a time. `Purges` then takes over each space.
 */
export class Deletions {
  readonly lane: Chore;
  readonly hook: CommitHook = {
    // As for a purge, the store knows whether the write has landed.
    derive: ({ deletions }) => {
      for (const { space, by } of deletions) if (by) this.#waiting.add(space);
      if (deletions.some(({ by }) => by)) this.lane.start();
      return undefined;
    },
  };
  readonly #context: Context;
  readonly #waiting = new Set<DID>();

  constructor(context: Context) {
    this.#context = context;
    this.lane = new Chore(context, () => this.#finishAll(), RETRY);
  }

  /** Looks for the deletions that a crash or another server left unfinished. */
  resume(): void {
    this.lane.start();
  }

  async *#finishAll(): AsyncGenerator<void, void> {
    const { store, cache, ownership } = this.#context;
    do {
      using pins = new DisposableStack();
      const pinned = new Map<DID, Disposable>();
      // A space that is added again goes to the end, and is visited again.
      for (const space of this.#waiting) {
        if (!pinned.has(space)) {
          if (!this.#hasRoomBeside(pinned.keys())) {
            this.#waiting.delete(space);
            this.#waiting.add(space);
            continue;
          }
          pinned.set(space, pins.use(cache.pin(rootOf(space))));
        }
        const more = yield* this.#slice(space);
        this.#waiting.delete(space);
        if (more) this.#waiting.add(space);
        else {
          pinned.get(space)![Symbol.dispose]();
          pinned.delete(space);
        }
        yield;
      }
      for (const { space } of await store.readDeletions(BATCH)) {
        if (ownership.owns(space)) this.#waiting.add(space);
      }
    } while (this.#waiting.size > 0);
  }

  /** Nobody is charged for the trees that are kept for deletions, so large ones take their turns one by one. */
  #hasRoomBeside(spaces: Iterable<DID>): boolean {
    const { cache, settings } = this.#context;
    let bytes = 0;
    for (const did of new Set([...spaces].map(rootOf))) {
      const root = cache.find(did);
      bytes += (root?.tree ?? root)?.footprint ?? 0;
    }
    return bytes < budgetForTrees(settings.limits) / 8;
  }

  /** Removes a slice, or loads the tree for the next one. Returns whether there may be more. */
  async *#slice(did: DID): AsyncGenerator<void, boolean> {
    const { cache, ownership, treeLoader } = this.#context;
    if (ownership.owns(did)) await cache.loadSpaces([did]);
    const top = cache.find(did);
    if (!top?.deletedBy || !ownership.owns(did)) return false;
    const loading = treeLoader.load(top, undefined);
    if (loading) {
      // Tasks load it, and they can't run while this lane awaits them.
      let hasEnded = false;
      loading.then((pin) => pin[Symbol.dispose](), () => {}).then(() => hasEnded = true);
      while (!hasEnded) yield;
      await loading;
      return true;
    }
    const [first] = top.tree?.leavesFirst(top) ?? [top];
    await cache.loadBodies([first.listDocument]);
    const by = top.deletedBy;
    await commitOwn(this.#context, (stage) => stage.erase(top, by), { spaces: [top] });
    return !!top.deletedBy;
  }
}
