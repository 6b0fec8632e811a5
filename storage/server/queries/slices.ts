import type { Condition } from "../../../protocol/query/conditions.ts";
import type { KeyRange } from "../../../protocol/query/key_range.ts";
import { TOP } from "../../../protocol/query/sort_key.ts";
import { countWithin } from "../cache/read_some.ts";
import type { Context } from "../rounds/context.ts";
import { BY_ID, indexName, SLICE_BYTES, SLICE_ITEMS } from "../indexes/indexes.ts";
import { Candidate, Item } from "./item.ts";
import type { LiveCollection } from "./live_collection.ts";

/** A collection of up to this many items and bytes is read whole, and gets no index. */
const SMALL_ITEMS = 256;
const SMALL_BYTES = 2 * 2 ** 20;

/** How many index entries one slice reads, over all the values that a query asks for. */
const SLICE_ENTRIES = 4 * SLICE_ITEMS;

/** How many of the latest slices are kept, and the most memory that each may take. */
const KEPT_SLICES = 8;
const KEPT_MEMORY = 2 ** 19;

/** Some neighbours in a query's order. */
export interface Slice {
  readonly candidates: readonly Candidate[];
  /** The place in the order up to which none is missing. */
  readonly reached: string;
  /** A condition that all of them meet, and that would be slow to test again. */
  readonly met?: Condition;
}

export interface SliceRequest {
  readonly index: string;
  readonly prefixes: readonly string[];
  readonly range: KeyRange;
  /** How many items would be of use. */
  readonly wanted: number;
}

type Entry = { readonly item: string; readonly key: string };

/** The scans of a query's `prefixes` as one list in its order, and the key below which that lacks nothing. */
export function mergeScans(
  scans: readonly (readonly Entry[])[],
  { prefixes, limit, end }: { prefixes: readonly string[]; limit: number; end: string },
): { found: Entry[]; known: string } {
  const found: Entry[] = [];
  let known = end;
  scans.forEach((scan, i) => {
    for (const { item, key } of scan) found.push({ item, key: key.slice(prefixes[i].length) });
    // A scan that met its limit says nothing of what follows its last entry.
    if (scan.length === limit && found.at(-1)!.key < known) known = `${found.at(-1)!.key}!`;
  });
  const sorted = found.filter(({ key }) => key < known).sort((a, b) => a.key < b.key ? -1 : 1);
  return { found: sorted, known };
}

/**
 * Reads collections in slices that take about a millisecond. Queries that are being filled take
 * turns, so those that scan the same items ask for the same slice in a row, and it is read once.
 */
export class SliceReader {
  readonly #context: Context;
  /** Oldest first. */
  readonly #kept = new Map<string, Slice | undefined>();

  constructor(context: Context) {
    this.#context = context;
  }

  /** The first items of a range of an index. */
  async next(collection: LiveCollection, request: SliceRequest): Promise<Slice> {
    const { index, prefixes, range: [from, to] } = request;
    const wanted = Math.min(request.wanted, SLICE_ITEMS);
    const name = [index, wanted, from, to, ...prefixes].join("\n");
    return (await this.#once(collection, name, async () => {
      const limit = Math.min(wanted, Math.ceil(SLICE_ENTRIES / prefixes.length));
      const ranges = prefixes.map((prefix): KeyRange => [prefix + from, prefix + to]);
      const scans = await this.#context.store.scanIndex({ index, ranges, limit });
      return await this.of(collection, mergeScans(scans, { prefixes, limit, end: to }), wanted);
    }))!;
  }

  /** The first of some entries, which are in order and are all that there are below `known`. */
  async of(
    collection: LiveCollection,
    { found, known }: { found: readonly { item: string; key: string }[]; known: string },
    wanted: number,
  ): Promise<Slice> {
    const ids = found.slice(0, wanted).map(({ item }) => item);
    const count = countWithin(await this.#heads(collection, ids), SLICE_BYTES);
    const candidates = await this.#load(collection, ids.slice(0, count));
    return { candidates, reached: found[count]?.key ?? known };
  }

  /** All of a collection's items, in no order, if it is small. */
  whole(collection: LiveCollection, bytes: number = SMALL_BYTES): Promise<Slice | undefined> {
    return this.#once(collection, `${bytes}`, async () => {
      const [all] = await this.#context.store.scanIndex({
        index: indexName(collection.space.did, collection.key, BY_ID),
        ranges: [["", TOP]],
        limit: SMALL_ITEMS + 1,
      });
      if (all.length > SMALL_ITEMS) return undefined;
      const ids = all.map(({ item }) => item);
      const heads = await this.#heads(collection, ids);
      if (heads.reduce((sum, { size }) => sum + size, 0) > bytes) return undefined;
      return { candidates: await this.#load(collection, ids), reached: TOP };
    });
  }

  async #once(
    { revision }: LiveCollection,
    name: string,
    read: () => Promise<Slice | undefined>,
  ): Promise<Slice | undefined> {
    const key = `${revision} ${name}`;
    if (this.#kept.has(key)) return this.#kept.get(key);
    const slice = await read();
    const memory = slice?.candidates.reduce((sum, { item }) => sum + item.memory, 0) ?? 0;
    if (memory <= KEPT_MEMORY) this.#kept.set(key, slice);
    if (this.#kept.size > KEPT_SLICES) this.#kept.delete(this.#kept.keys().next().value!);
    return slice;
  }

  /** The size of each item. One that a query holds already needs no reading. */
  async #heads(
    { space, key, pool }: LiveCollection,
    ids: readonly string[],
  ): Promise<{ readonly size: number }[]> {
    const { cache } = this.#context;
    const heads = ids.map((id) => pool.get(id) ?? cache.document(space, key + id));
    await cache.loadHeads(heads.flatMap((head) => head instanceof Item ? [] : [head]));
    return heads;
  }

  async #load({ space, key, pool }: LiveCollection, ids: readonly string[]): Promise<Candidate[]> {
    const { cache } = this.#context;
    const sources = ids.map((id) => pool.get(id) ?? cache.document(space, key + id));
    const documents = sources.flatMap((source) => source instanceof Item ? [] : [source]);
    // A query may have closed, and let go of its items, since their sizes were taken.
    await cache.loadHeads(documents);
    await cache.loadBodies(documents);
    return sources.map((source, i) => {
      if (source instanceof Item) return new Candidate(source);
      const { version, size, draft } = source;
      return new Candidate(new Item(ids[i], { version: version!, size }, draft.value!));
    });
  }
}
