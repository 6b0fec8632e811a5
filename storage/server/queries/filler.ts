import { toErrorData } from "../../../protocol/errors/error_data.ts";
import { LimitError, quote } from "../../../protocol/errors/errors.ts";
import type { Plan } from "../../../protocol/query/plan.ts";
import type { Context } from "../rounds/context.ts";
import { logStoreFailure } from "../rounds/store_failure.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { Causes } from "../views/views.ts";
import { SLICE_ITEMS } from "../indexes/indexes.ts";
import { loadNewest } from "../versions/census.ts";
import type { Candidate } from "./item.ts";
import type { ViewMemory } from "../views/view_memory.ts";
import type { QueryView } from "./query_view.ts";
import type { SliceSource } from "./slice_sources.ts";

/** How much filling a window may read and not use, where the index does not decide every condition. */
const MAX_SKIPPED = 10_000;
const MAX_SKIPPED_BYTES = 64 * 2 ** 20;

/**
 * Before its verdicts go out, a batch of commits reads a slice for each of a few short windows, and for
 * some more if that takes little time.
 */
const FEWEST_AT_ONCE = 3;
const MOST_AT_ONCE = 16;
const LONGEST_AT_ONCE = 2;

/** Fills the windows of queries from the store, one slice at a time. */
export class Filler {
  readonly #context: Context;
  readonly #tasks: Tasks;
  readonly #sourceOf: (view: QueryView) => SliceSource;
  readonly #memory: ViewMemory;

  constructor(
    context: Context,
    parts: {
      tasks: Tasks;
      memory: ViewMemory;
      sourceOf(view: QueryView): SliceSource;
    },
  ) {
    this.#context = context;
    this.#tasks = parts.tasks;
    this.#sourceOf = parts.sourceOf;
    this.#memory = parts.memory;
  }

  /** Does the usual, small refills in the commit lane, so that pages go out whole with the verdicts. */
  async fillSome(views: Iterable<QueryView>): Promise<void> {
    const { clock } = this.#context;
    const began = clock.now();
    const short = [...views].filter(({ loading, window }) => !loading && window.isShort);
    // Those who need the least come first.
    const queue = [...Map.groupBy(short, ({ principal }) => principal).values()]
      .sort((a, b) => a.length - b.length).flat();
    try {
      for (let i = 0; i < Math.min(queue.length, MOST_AT_ONCE); i++) {
        if (i >= FEWEST_AT_ONCE && clock.now() - began >= LONGEST_AT_ONCE) return;
        if (await this.#step(queue[i]) && queue[i].window.isShort) queue.push(queue[i]);
      }
    } catch (error) {
      // The tasks that go on with these windows will tell their watchers, if the failure lasts.
      logStoreFailure(this.#context, error);
    }
  }

  /** Fills a window in the share of its principal. Its watchers' barriers wait until it is whole. */
  async fill(view: QueryView, causes?: ReturnType<Causes>): Promise<void> {
    const release = view.holdBarriers(causes);
    const skipped = { items: 0, bytes: 0 };
    const task = async () => {
      view.collection.newest ??= await loadNewest(this.#context, view.collection);
      this.#startFromShorter(view);
      const found = view.window.isShort ? await this.#step(view) : [];
      for (const { item } of found ?? []) skipped.items++, skipped.bytes += item.size;
      this.#memory.enforce();
      if (!view.checkSize()) return "done";
      if (view.window.isShort) {
        checkSkipped(view.window.plan, skipped);
        return found ? "short" : "needs index";
      }
      view.loading = false;
      view.publish();
      return "done";
    };
    view.loading = true;
    view.root.mayBeSlow(this.#context.clock);
    try {
      while (true) {
        const state = await this.#tasks.add(task, view.principal);
        if (state === "done") break;
        if (state === "needs index") await this.#sourceOf(view).build(view);
      }
    } catch (error) {
      view.fail(toErrorData(error));
    }
    release();
  }

  /** A list that `more()` makes longer need not read again the items that it has. */
  #startFromShorter(view: QueryView): void {
    const { collection, window } = view;
    if (!view.isOpen || window.rows.length > 0 || window.plan.limit <= SLICE_ITEMS) return;
    const shorter = collection.longestWithin(view);
    if (!shorter) return;
    window.startFrom(shorter.window);
    collection.noteWindow(view);
    this.#memory.update(view);
  }

  /** Reads one slice into a window. Returns the items that it skipped, or nothing if it has no index. */
  async #step(view: QueryView): Promise<Candidate[] | undefined> {
    if (!view.isOpen) return undefined;
    const { collection, window } = view;
    const slice = await this.#sourceOf(view).next(view);
    if (!slice || !view.isOpen) return undefined;
    const skipped = window.extend(slice);
    collection.noteWindow(view);
    this.#memory.update(view);
    return skipped;
  }
}

/** Throws if filling a page has read too much in vain. */
export function checkSkipped(
  plan: Plan,
  { items, bytes }: { readonly items: number; readonly bytes: number },
): void {
  if (items <= MAX_SKIPPED && bytes <= MAX_SKIPPED_BYTES) return;
  const ranged = plan.unindexed.find(({ bounds }) => bounds);
  const message = `The query reads more than ${MAX_SKIPPED} items, or ${MAX_SKIPPED_BYTES} ` +
    `bytes, to fill its page: ${
      ranged ? `order it by ${quote(ranged.fields[0])} first, or ` : ""
    }` +
    "narrow it with an equality";
  throw new LimitError(message, { code: "queryScan", max: MAX_SKIPPED });
}
