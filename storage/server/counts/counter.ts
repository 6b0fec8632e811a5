import { toErrorData } from "../../../protocol/errors/error_data.ts";
import { SliceReader } from "../queries/slices.ts";
import type { Context } from "../rounds/context.ts";
import type { Tasks } from "../rounds/tasks.ts";
import { loadNewest } from "../versions/census.ts";
import type { Causes } from "../views/views.ts";
import type { CountView } from "./count_view.ts";
import type { CountedCollection } from "./counted_collection.ts";
import type { Scan } from "./scan.ts";

/** Counts what the store has, one slice at a time. */
export class Counter {
  readonly #context: Context;
  readonly #tasks: Tasks;
  readonly #slices: SliceReader;

  constructor(context: Context, tasks: Tasks) {
    this.#context = context;
    this.#tasks = tasks;
    this.#slices = new SliceReader(context);
  }

  /** Completes a view's tallies in the share of its principal. Its watchers' barriers wait for that. */
  async count(
    view: CountView,
    collection: CountedCollection,
    causes?: ReturnType<Causes>,
  ): Promise<void> {
    const release = view.holdBarriers(causes);
    view.loading = true;
    view.mayBeSlow(this.#context.clock);
    try {
      while (true) {
        const state = await this.#tasks.add(() => this.#step(view, collection), view.principal);
        if (state === "done") break;
        if (state !== "short") await state.build(view.principal, () => view.isOpen);
      }
    } catch (error) {
      view.fail(toErrorData(error));
    }
    release();
  }

  /** Reads one slice. Returns the scan whose index must be built first, if there is one. */
  async #step(view: CountView, collection: CountedCollection): Promise<"done" | "short" | Scan> {
    if (!view.isOpen) return "done";
    view.slices++;
    collection.newest ??= await loadNewest(this.#context, collection);
    const tally = view.tallies.find(({ isShort }) => isShort);
    if (tally) {
      const samples = tally.scan.isDone ? [] : await tally.scan.next(view.principal);
      const whole = samples ? undefined : await this.#slices.whole(collection);
      if (samples) tally.extend(samples);
      else if (whole) tally.replace(whole.candidates);
      else return tally.scan;
    }
    collection.noteTallies(view);
    this.#context.views.memory.update(view);
    this.#context.views.memory.enforce();
    if (!view.checkSize()) return "done";
    if (view.tallies.some(({ isShort }) => isShort)) return "short";
    view.loading = false;
    view.publish();
    return "done";
  }
}
