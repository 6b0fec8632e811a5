import { LimitError } from "../../../protocol/errors/errors.ts";
import { entryBytes, newRecord } from "./index_ledger.ts";
import { adopt, freeSome } from "./index_upkeep.ts";
import type { IndexUsers } from "./index_users.ts";
import { BY_ID, indexName, type IndexRequest, SLICE_BYTES } from "./indexes.ts";
import { keysOfItem } from "./item_keys.ts";
import { SortedRun } from "./sorted_run.ts";
import type { SpaceIndexes } from "./space_indexes.ts";

/** How many a collection can have. Each costs every write to it an entry. */
const MAX_INDEXES = 16;

/** The most items that a step reads, and the most entries and characters that it writes. */
const STEP_ITEMS = 1_024;
const WRITTEN_LENGTH = 2 ** 16;
/** A step reads one item for so many bytes of the build's memory, which is about the longest entry. */
const LONGEST_ENTRY = 3 * 1_024;
/** An entry counts as at least this long, which bounds how many one step makes. */
const SHORTEST_ENTRY = LONGEST_ENTRY / 4;
/** A step can write this many entries even if each lands on a page of its own. */
const SCATTERED_ENTRIES = 64;

/** A build records its size each time that it has written this much of the space's allowance. */
const RECORDED_SHARE = 1 / 256;

const tooMany = (): LimitError =>
  new LimitError(
    `The collection is building ${MAX_INDEXES} indexes already: ask again later, or have queries filter and sort by the same fields`,
    { code: "indexes", max: MAX_INDEXES },
  );

type Phase =
  | { readonly name: "declaring" }
  | { readonly name: "reading"; readonly after?: string }
  | { readonly name: "writing"; readonly next: string | undefined };

/**
 * Builds one index in steps, while its collection goes on being written. It reads items until its run of
 * entries has taken its share of memory, writes that run in order, and goes on with the next.
 */
export class IndexBuilder {
  readonly run: SortedRun = new SortedRun();
  readonly #request: IndexRequest;
  readonly #users: IndexUsers;
  #phase: Phase = { name: "declaring" };
  /** How many entries it has read for the present run, and for all so far. */
  #inRun = 0;
  #inAll = 0;
  #unrecorded = 0;
  /** How many items the next step may read. It falls where each has many entries. */
  #stepItems = STEP_ITEMS;

  constructor(request: IndexRequest, users: IndexUsers) {
    this.#request = request;
    this.#users = users;
  }

  /**
   * Does the next step, with about `memory` bytes of heap for the run. Returns `false` once the index is
   * ready, unwanted or dropped.
   */
  async step(indexes: SpaceIndexes, memory: number): Promise<boolean> {
    const { collection, name } = this.#request;
    if (!this.#users.isInUse(name)) return false;
    const catalog = await indexes.catalog(collection);
    const phase = this.#phase;
    if (phase.name === "declaring") return !catalog[name]?.ready && await this.#declare(indexes);
    // It made way for another, or its home space was deleted, and writes since have passed it by.
    if (!catalog[name] || !indexes.ledger[name]) return false;
    if (indexes.total > indexes.allowance) await freeSome(indexes, this.#users, name);
    else if (phase.name === "reading") await this.#read(indexes, phase.after, memory);
    else return await this.#write(indexes, phase.next);
    return true;
  }

  async #declare(indexes: SpaceIndexes): Promise<true> {
    const { collection, name, fields } = this.#request;
    await adopt(indexes, collection);
    const others = Object.keys(await indexes.catalog(collection)).filter((other) => other !== name);
    if (indexes.ledger[name]?.dropped) await indexes.clearSome(name);
    else if (indexes.total > indexes.allowance && !indexes.ledger[name]) {
      await freeSome(indexes, this.#users);
    } else {
      if (others.length >= MAX_INDEXES) {
        const crowd = { indexes: others, sizeOf: () => 1, error: tooMany() };
        await indexes.drop(this.#users.makeWay(crowd, name));
      }
      const record = newRecord(collection, fields, indexes.context.clock.now());
      await indexes.declare(name, { ...record, measured: 0 }, { fields, ready: false });
      this.#phase = { name: "reading" };
    }
    return true;
  }

  /** Adds the next items to the run, past the cache. */
  async #read(indexes: SpaceIndexes, after: string | undefined, memory: number): Promise<void> {
    const { space: { did: space }, collection, fields } = this.#request;
    const room = Math.min(STEP_ITEMS, Math.ceil(memory / LONGEST_ENTRY));
    const limit = Math.min(room, this.#stepItems);
    const { items, next } = await indexes.context.store.scanItems({
      space,
      collection,
      index: indexName(space, collection, BY_ID),
      after,
      limit,
      bytes: SLICE_BYTES,
    });
    const entries: { item: string; key: string }[] = [];
    let left = room * LONGEST_ENTRY;
    for (const [i, [id, value]] of items.entries()) {
      for (const key of keysOfItem(fields, { id, value })) {
        entries.push({ item: id, key });
        left -= Math.max(key.length, SHORTEST_ENTRY);
      }
      // A scan can't go on from the middle of a slice, so the next step reads a shorter one.
      if (left < 0 && limit > 1) {
        return void (this.#stepItems = Math.ceil(Math.min(i + 1, limit) / 2));
      }
    }
    if (2 * left > room * LONGEST_ENTRY) {
      this.#stepItems = Math.min(STEP_ITEMS, 2 * this.#stepItems);
    }
    this.run.add(entries);
    this.#inRun += entries.length;
    this.#inAll += entries.length;
    const goesOn = next !== undefined && this.run.memory < memory;
    this.#phase = goesOn ? { name: "reading", after: next } : { name: "writing", next };
  }

  /** Writes the run's next entries. Returns whether there is more to do. */
  async #write(indexes: SpaceIndexes, next: string | undefined): Promise<boolean> {
    const { name, fields } = this.#request;
    const isLast = this.run.isEmpty && next === undefined;
    if (this.#unrecorded > (isLast ? 0 : RECORDED_SHARE * indexes.allowance)) {
      const { measured, ...rest } = indexes.ledger[name];
      const record = { ...rest, measured: (measured ?? 0) + this.#unrecorded };
      this.#unrecorded = 0;
      await indexes.record({ [name]: record });
    } else if (isLast) {
      await indexes.declare(name, indexes.ledger[name], { fields, ready: true });
      return false;
    } else if (this.run.isEmpty) {
      this.#inRun = 0;
      this.#phase = { name: "reading", after: next };
    } else {
      // A later run's entries land among the earlier ones', and so on more pages.
      const count = Math.max(SCATTERED_ENTRIES, STEP_ITEMS * this.#inRun / this.#inAll);
      const length = Math.min(WRITTEN_LENGTH, RECORDED_SHARE * indexes.allowance);
      const entries = this.run.take(name, { count, length });
      if (entries.length > 0) await indexes.write(entries);
      for (const entry of entries) this.#unrecorded += entryBytes(entry);
    }
    return true;
  }
}
