// Counts from an index's entries. The index has every field that the count reads, so neighbours whose
// keys differ only in the id count alike, and only the first of such a run is loaded.
import type { CountPlan } from "../../../protocol/count/count_plan.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import {
  fieldPath,
  ID_FIELD,
  sortField,
  type Subject,
  valueAt,
} from "../../../protocol/query/field.ts";
import { MAX_INDEXED } from "../../../protocol/query/index_choice.ts";
import { isSetField, isUndecided } from "../../../protocol/query/index_field.ts";
import { isWithin, type KeyRange } from "../../../protocol/query/key_range.ts";
import { sortKey } from "../../../protocol/query/sort_key.ts";
import { indexName, type IndexRequest, SLICE_ITEMS } from "../indexes/indexes.ts";
import { keysOfItem } from "../indexes/item_keys.ts";
import type { LiveCollection } from "../queries/live_collection.ts";
import { type Entry, loadSome, type Sample, type Scan, type Sources } from "./scan.ts";

/** The most entries that one slice reads. */
const SLICE_ENTRIES = 8 * SLICE_ITEMS;

export class EntryScan implements Scan {
  readonly #sources: Sources;
  readonly #collection: LiveCollection;
  readonly #index: IndexRequest;
  readonly #plan: CountPlan;
  /** The parts of the index that the count's equalities and range allow, in order. */
  readonly #ranges: readonly { readonly prefix: string; readonly range: KeyRange }[];
  /** The fields that decide an entry within those parts, or `undefined` if each item must be loaded. */
  readonly #deciding: readonly string[] | undefined;
  /** The part that it is in, and the key below which it has read every entry. */
  #part = 0;
  #reached = "";
  #limit = SLICE_ITEMS;

  /** With `needsItems`, each sample stands only for itself. */
  constructor(sources: Sources, collection: LiveCollection, plan: CountPlan, needsItems: boolean) {
    this.#sources = sources;
    const { space, key } = this.#collection = collection;
    const { equal, order, unindexed, prefixes, range: [from, to], reading } = plan.filter;
    const first = [...equal, ...order.slice(0, -1)];
    const read = [...new Set([...unindexed.flatMap(({ fields }) => fields), plan.by ?? []].flat())];
    const added = read.filter((name) => !first.some((it) => !isSetField(it) && it[0] === name))
      .map((name) => sortField(name, "asc", reading.defaults));
    const testsId = plan.filter.conditions.some(({ fields }) => fields.includes(ID_FIELD));
    const isCovered = !needsItems && !testsId && plan.by !== ID_FIELD &&
      first.length + added.length < MAX_INDEXED;
    const fields = [...first, ...isCovered ? added : [], order.at(-1)!];
    this.#index = { space, collection: key, fields, name: indexName(space.did, key, fields) };
    this.#plan = plan;
    this.#deciding = isCovered ? read : undefined;
    this.#ranges = (from < to ? prefixes.toSorted() : [])
      .map((prefix) => ({ prefix, range: [prefix + from, prefix + to] }));
  }

  get storedIndex(): string {
    return this.#index.name;
  }

  get isDone(): boolean {
    return this.#part === this.#ranges.length;
  }

  hasPassed(item: Subject): boolean {
    return keysOfItem(this.#index.fields, item).some((key) =>
      key < this.#reached && this.#ranges.some(({ range }) => isWithin(key, range))
    );
  }

  async next(): Promise<readonly Sample[] | undefined> {
    if (!await this.#sources.indexes.use(this.#index)) return undefined;
    const { prefix, range: [from, to] } = this.#ranges[this.#part];
    const [entries] = await this.#sources.store.scanIndex({
      index: this.#index.name,
      ranges: [[this.#reached > from ? this.#reached : from, to]],
      limit: this.#limit,
    });
    const samples = await this.#sample(this.#runsOf(entries, prefix));
    const count = samples.reduce((sum, [, times]) => sum + times, 0);
    const isAtEnd = count === entries.length && count < this.#limit;
    this.#reached = isAtEnd ? to : `${entries[count - 1].key}!`;
    if (isAtEnd) this.#part++;
    this.#limit = Math.min(SLICE_ENTRIES, Math.max(SLICE_ITEMS, 2 * count));
    return samples;
  }

  build(principal: DID): Promise<void> {
    return this.#sources.indexes.build(this.#index, principal);
  }

  /** The entries, with those together whose keys agree in the deciding fields. */
  #runsOf(entries: readonly Entry[], prefix: string): (readonly Entry[])[] {
    if (!this.#deciding || isUndecided(prefix)) return entries.map((entry) => [entry]);
    if (this.#deciding.length === 0) return entries.length > 0 ? [entries] : [];
    return [
      ...Map.groupBy(entries, ({ key, item }) => key.slice(0, -sortKey(item).length)).values(),
    ];
  }

  /** Samples that stand for the first entries of the runs, as many as a slice has room to load. */
  async #sample(runs: readonly (readonly Entry[])[]): Promise<Sample[]> {
    const load = (entries: Entry[]) => loadSome(this.#sources.store, this.#collection, entries);
    const firsts = await load(runs.map(([first]) => first));
    const isAlike = firsts.map((first) => this.#standsForRun(first));
    const others = await load(firsts.flatMap((_, i) => isAlike[i] ? [] : runs[i].slice(1)));
    const samples: Sample[] = [];
    for (const [i, first] of firsts.entries()) {
      samples.push([first, isAlike[i] ? runs[i].length : 1]);
      if (isAlike[i]) continue;
      const rest = others.splice(0, runs[i].length - 1);
      for (const item of rest) samples.push([item, 1]);
      if (rest.length < runs[i].length - 1) break;
    }
    return samples;
  }

  /** All arrays and objects have the same sort key, so a key says nothing of what is in one. */
  #standsForRun(item: Subject): boolean {
    const { defaults } = this.#plan.filter.reading;
    return (this.#deciding ?? []).every((name) => {
      const value = valueAt(item, fieldPath(name, defaults));
      return value === null || typeof value !== "object";
    });
  }
}
