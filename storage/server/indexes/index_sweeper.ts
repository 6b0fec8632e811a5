import type { Timer } from "../../../protocol/async/clock.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { TOP } from "../../../protocol/query/sort_key.ts";
import type { Context, Lane } from "../rounds/context.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { IndexEntry } from "../store/store.ts";
import {
  BY_LAST_USE,
  lastUseKey,
  type Ledger,
  LEDGER_KEY,
  timeKey,
  UNLISTED_CATALOGS,
} from "./index_ledger.ts";
import { adopt } from "./index_upkeep.ts";
import { SLICE_ITEMS } from "./indexes.ts";
import { SpaceIndexes } from "./space_indexes.ts";

/** With the default lifetime of a day, there is a sweep each hour. */
const SWEEPS_PER_LIFETIME = 24;

interface Keeper {
  /** The spaces whose ledgers lack recent uses or writes. */
  spacesWithNotes(): DID[];
  tend(space: DID): Promise<void>;
}

/** From time to time, finds the spaces whose indexes need upkeep, also those that nobody has open. */
export class IndexSweeper implements Lane {
  hasWork = false;
  readonly #context: Context;
  readonly #tasks: Tasks;
  readonly #keeper: Keeper;
  #timer: Timer | undefined;
  #isStopped = false;

  constructor(context: Context, tasks: Tasks, keeper: Keeper) {
    this.#context = context;
    this.#tasks = tasks;
    this.#keeper = keeper;
    this.#schedule();
  }

  run(): Promise<void> {
    this.hasWork = false;
    // A failure of the store is in the log, and the next sweep finds what this one has left.
    this.#sweep().catch(() => {}).then(() => this.#schedule());
    return Promise.resolve();
  }

  stop(): void {
    this.#isStopped = true;
    this.#timer?.cancel();
  }

  #schedule(): void {
    const { clock, settings, wake } = this.#context;
    if (this.#isStopped) return;
    this.#timer = clock.after(settings.timing.indexLifetime / SWEEPS_PER_LIFETIME, () => {
      this.hasWork = true;
      wake();
    });
  }

  async #sweep(): Promise<void> {
    const { clock, settings, ownership } = this.#context;
    for await (const { item, key } of this.#entriesOf(UNLISTED_CATALOGS, TOP)) {
      const space = item.slice(0, item.indexOf(" ")) as DID;
      if (!ownership.owns(space)) continue;
      // One space's failure does not hold up the others.
      await this.#tasks.withSpace({ space }, async (loaded, context) => {
        const indexes = await SpaceIndexes.load(context, loaded);
        await adopt(indexes, item.slice(space.length + 1));
        await indexes.write([{ index: UNLISTED_CATALOGS, key, item: null }]);
      }).catch(() => {});
    }
    for (const space of this.#keeper.spacesWithNotes()) await this.#keeper.tend(space);
    const horizon = timeKey(clock.now() - settings.timing.indexLifetime);
    for await (const { item, key } of this.#entriesOf(BY_LAST_USE, horizon)) {
      if (!ownership.owns(item as DID)) continue;
      await this.#keeper.tend(item as DID);
      await this.#dropIfStale(item as DID, key).catch(() => {});
    }
  }

  /** A space that is deleted with an ancestor can leave its entry behind. */
  #dropIfStale(space: DID, key: string): Promise<void> {
    return this.#tasks.withSpace({ space }, async (loaded, { cache, store }) => {
      const ledger = cache.document(loaded, LEDGER_KEY);
      await cache.loadHeads([ledger]);
      await cache.loadBodies([ledger]);
      if (lastUseKey(space, ledger.draft.peek([]) as Ledger) === key) return;
      const entries = [{ index: BY_LAST_USE, key, item: null }];
      await store.write({ documents: [], watermarks: [], spaces: [], entries });
    });
  }

  /** The entries of an index whose keys are below `to`, read a slice at a time. */
  async *#entriesOf(index: string, to: string): AsyncGenerator<Omit<IndexEntry, "index">> {
    for (let from = "";;) {
      const [found] = await this.#tasks.add(({ store }) =>
        store.scanIndex({ index, ranges: [[from, to]], limit: SLICE_ITEMS })
      );
      yield* found;
      if (found.length < SLICE_ITEMS) return;
      from = `${found.at(-1)!.key}!`;
    }
  }
}
