import { TOP } from "../../../protocol/query/sort_key.ts";
import type { Space } from "../cache/space.ts";
import { BY_ID, indexName, SLICE_BYTES, SLICE_ITEMS } from "../indexes/indexes.ts";
import { type Candidate, ItemPool } from "../queries/item.ts";
import { LiveCollection } from "../queries/live_collection.ts";
import { type Slice, SliceReader } from "../queries/slices.ts";
import type { Context } from "../rounds/context.ts";
import type { Entries, KeySource } from "./key_source.ts";
import type { MergedKeys, Run } from "./merged_keys.ts";

/** A collection of up to this many items gets no index. They are few, since there may be thousands of such. */
const TINY = 8;
/** About the most entries that one step reads, and the most collections of which it loads items. */
const STEP_ENTRIES = 1_024;
const STEP_LOADS = 16;

/** What one step has left undone, and what it has read in vain. */
export class Step {
  /** The builds of the indexes that runs are waiting for. */
  readonly builds: { readonly space: Space; build(): Promise<void> }[] = [];
  readonly skipped = { items: 0, bytes: 0 };
  readonly loaded = { collections: 0, items: 0, bytes: 0 };

  get mayLoad(): boolean {
    const { collections, items, bytes } = this.loaded;
    return collections < STEP_LOADS && items < SLICE_ITEMS && bytes < SLICE_BYTES;
  }
}

/** Reads one query's keys from many spaces in short steps, and loads items only where no index decides. */
export class RunReader {
  readonly keys: MergedKeys;
  readonly #context: Context;
  readonly #source: KeySource;
  readonly #collection: string;
  readonly #slices: SliceReader;

  constructor(
    context: Context,
    parts: { keys: MergedKeys; source: KeySource; collection: string },
  ) {
    this.#context = context;
    this.keys = parts.keys;
    this.#source = parts.source;
    this.#collection = parts.collection;
    this.#slices = new SliceReader(context);
  }

  /** Reads on in some of the runs that are `short`: first those that have never been read, then the lowest. */
  async step(short: readonly Run[]): Promise<Step> {
    const { keys } = this;
    const unread = short.filter(({ reads }) => reads === 0);
    const due = unread.length > 0
      ? unread
      : short.toSorted((a, b) => a.horizon < b.horizon ? -1 : 1);
    const share = Math.ceil((keys.plan.limit + 1) / keys.size);
    const wanted = Math.min(SLICE_ITEMS, (share + 1) * 2 ** due[0].reads);
    const runs = due.slice(0, Math.min(this.#source.width, STEP_ENTRIES / wanted));
    const step = new Step();
    const all = await this.#source.next(runs, wanted);
    for (const [i, run] of runs.entries()) {
      const entries = all[i];
      if (!entries) continue;
      const { found, known, isDecided } = entries;
      if (isDecided || found.length === 0) keys.extend(run, found, known);
      // At first it is enough to know where a run starts, since most start past the page.
      else if (run.reads === 0) keys.extend(run, [], found[0].key);
      else if (step.mayLoad) await this.#load(run, entries, step);
    }
    await this.#readUnindexed(runs.filter((_, i) => !all[i]), step);
    return step;
  }

  /** Reads the tiny collections whole, and asks for the others' indexes. */
  async #readUnindexed(runs: readonly Run[], step: Step): Promise<void> {
    if (runs.length === 0) return;
    const scans = await this.#context.store.scanIndex({
      index: runs.map(({ space }) => indexName(space.did, this.#collection, BY_ID)),
      ranges: runs.map(() => ["", TOP]),
      limit: TINY + 1,
    });
    for (const [i, run] of runs.entries()) {
      const [{ space }, found] = [run, scans[i]];
      if (found.length === 0) this.keys.extend(run, [], TOP);
      else if (found.length <= TINY && (!step.mayLoad || await this.#loadWhole(run, step))) {
        continue;
      } else step.builds.push({ space, build: () => this.#source.build(space) });
    }
  }

  async #load(run: Run, entries: Entries, step: Step): Promise<void> {
    const slice = await this.#slices.of(this.#collectionOf(run), entries, SLICE_ITEMS);
    this.#source.loaded?.(slice.candidates);
    for (const { item } of this.#take(run, slice, step)) {
      step.skipped.items++;
      step.skipped.bytes += item.size;
    }
  }

  /** Returns `false` if its items are too large for that. */
  async #loadWhole(run: Run, step: Step): Promise<boolean> {
    const slice = await this.#slices.whole(this.#collectionOf(run));
    if (slice) this.#take(run, slice, step);
    return !!slice;
  }

  /** Returns the items that fail the query's conditions. */
  #take(run: Run, { candidates, reached }: Slice, { loaded }: Step): Candidate[] {
    const found: { item: string; key: string }[] = [];
    const failed = candidates.filter((candidate) => {
      const key = run.plan.keyFrom(candidate);
      loaded.bytes += candidate.item.size;
      if (key !== undefined) found.push({ item: candidate.id, key });
      return key === undefined;
    });
    loaded.collections++;
    loaded.items += candidates.length;
    this.keys.extend(run, found, reached);
    return failed;
  }

  /** No item is kept, so each read has a collection and a pool of its own. */
  #collectionOf({ space }: Run): LiveCollection {
    return new LiveCollection(space, this.#collection, new ItemPool({ bytes: 0 }));
  }
}
