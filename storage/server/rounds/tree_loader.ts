import { type ParentKey, parentKey } from "../../../protocol/access/grantees.ts";
import { accessListName } from "../../../protocol/document/document_name.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { rootOf } from "../../../protocol/identity/space_did.ts";
import { NOT_OWNER } from "../../endpoint/refusals.ts";
import type { Cache } from "../cache/cache.ts";
import type { Space } from "../cache/space.ts";
import { Tree } from "../cache/tree.ts";
import type { Store } from "../store/store.ts";
import type { Context } from "./context.ts";
import { STORE_UNAVAILABLE } from "./store_failure.ts";
import { Refusal, type Tasks } from "./tasks.ts";

/** How many spaces one task reads. It stops early, after the list that takes it past so many bytes. */
export const SPACES_IN_A_STEP = 200;
export const BYTES_IN_A_STEP = 128 * 1024;

/** Reads trees into the cache in steps. Nothing is decided in a space until its whole tree is there. */
export class TreeLoader {
  readonly #cache: Cache;
  readonly #tasks: () => Tasks;
  readonly #loading = new Map<DID, Promise<void>>();

  constructor(cache: Cache, tasks: () => Tasks) {
    this.#cache = cache;
    this.#tasks = tasks;
  }

  /**
   * Returns nothing if `space` is ready for use. Otherwise the caller must come back to it once the promise
   * has resolved, and the tree stays in the cache until they dispose of its result. It rejects with a
   * `LimitError` if the tree does not fit and `principal` holds the most.
   */
  load(space: Space, principal: DID | undefined): Promise<Disposable> | undefined {
    if (space.isReady) return undefined;
    const root = rootOf(space.did);
    const tree = this.#cache.find(root)?.tree;
    // A deleted space is not among its parent's children.
    if (tree?.isLoaded) return void tree.add(space);
    const { promise, resolve, reject } = Promise.withResolvers<Disposable>();
    const fail = (error: unknown) => {
      pin[Symbol.dispose]();
      reject(error);
    };
    const pin = this.#cache.pin(root, principal && { holder: principal, fail });
    if (!this.#loading.has(root)) {
      this.#loading.set(
        root,
        this.#read(root, principal).finally(() => this.#loading.delete(root)),
      );
    }
    this.#loading.get(root)!.then(() => resolve(pin), fail);
    return promise;
  }

  async #read(root: DID, principal: DID | undefined): Promise<void> {
    const tasks = this.#tasks();
    const tree = await tasks.add(async ({ cache }) => {
      this.#checkWanted(root);
      await cache.loadSpaces([root]);
      const space = cache.find(root);
      if (!space) throw new Refusal(NOT_OWNER.message, NOT_OWNER);
      const tree = space.tree ?? new Tree(space);
      this.#charge(tree);
      return tree;
    }, principal);
    let parents = [root];
    let after = "";
    const step = async ({ store, cache, ownership }: Context) => {
      this.#checkWanted(root);
      const grantees = parents.slice(0, SPACES_IN_A_STEP).map(parentKey);
      const found = await store.readMemberships({ grantees, after, limit: SPACES_IN_A_STEP });
      const rows = found.slice(0, await countForStep(store, found));
      await cache.loadSpaces(rows.map(({ space }) => space));
      if (cache.find(root) !== tree.root || !ownership.owns(root)) {
        throw new Refusal(NOT_OWNER.message, NOT_OWNER);
      }
      const mayBeMore = found.length === SPACES_IN_A_STEP || rows.length < found.length;
      const last = mayBeMore ? rows.at(-1) : undefined;
      parents = parents.slice(last ? grantees.indexOf(last.grantee as ParentKey) : grantees.length);
      after = last?.space ?? "";
      for (const { space: did } of rows) {
        const space = cache.find(did)!;
        tree.add(space);
        if (space.hasChildren) parents.push(did);
      }
      tree.isLoaded = parents.length === 0;
      this.#charge(tree);
    };
    while (!tree.isLoaded) await tasks.add(step, principal);
  }

  #charge({ root }: Tree): void {
    this.#cache.trees.update(root);
    this.#cache.trees.enforce();
  }

  /** Stops the reading of a tree once everyone who waited for it has been refused. */
  #checkWanted(root: DID): void {
    if (!this.#cache.isPinned(root)) {
      throw new Refusal(STORE_UNAVAILABLE.message, STORE_UNAVAILABLE);
    }
  }
}

/** How many of these spaces have lists that one task can read. */
async function countForStep(store: Store, spaces: readonly { space: DID }[]): Promise<number> {
  const heads = await store.readHeads(
    spaces.map(({ space }) => ({ space, key: accessListName(space) })),
  );
  let [count, bytes] = [0, 0];
  while (count < heads.length && bytes < BYTES_IN_A_STEP) bytes += heads[count++]?.size ?? 0;
  return count;
}
