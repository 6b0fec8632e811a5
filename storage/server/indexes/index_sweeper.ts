import type { Timer } from "../../../protocol/async/clock.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Context, Lane } from "../rounds/context.ts";
import type { Tasks } from "../rounds/tasks.ts";
import { BY_LAST_USE, timeKey } from "./index_ledger.ts";
import { SLICE_ITEMS } from "./indexes.ts";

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
    for (const space of this.#keeper.spacesWithNotes()) await this.#keeper.tend(space);
    const horizon = timeKey(clock.now() - settings.timing.indexLifetime);
    for (let from = "";;) {
      const [due] = await this.#tasks.add(({ store }) =>
        store.scanIndex({ index: BY_LAST_USE, ranges: [[from, horizon]], limit: SLICE_ITEMS })
      );
      for (const { item } of due) {
        if (ownership.owns(item as DID)) await this.#keeper.tend(item as DID);
      }
      if (due.length < SLICE_ITEMS) return;
      from = `${due.at(-1)!.key}!`;
    }
  }
}
