import { hash } from "node:crypto";
import { SLOT } from "../../../protocol/json/heap_size.ts";
import type { Subject } from "../../../protocol/query/field.ts";
import { type PostingList, Postings } from "./postings.ts";

/** Where an item's terms come from. */
export interface TermSource {
  textOf(item: Subject): string;
  /** They may repeat. */
  termsIn(text: string): readonly string[];
}

/** The items that have passed some tests, one after another. */
export interface Matches {
  /** By slot, how many of the tests an item passed before it failed one. */
  readonly passed: Uint8Array;
  /** How many tests there have been, and how many items have passed all of them. */
  tests: number;
  size: number;
}

/** Stands for the slot of an entry that is stale, or the entry of a slot that has none. */
const NONE = -1;
/** Stale postings are removed when they outnumber the others by this many. */
const SPARE_POSTINGS = 1_024;

/**
 * An inverted index in memory: for each term, the items that have it. An item whose text changes gets
 * a new entry, and its old one goes stale, so a change needs no former value and only appends.
 */
export class TermIndex {
  readonly #source: TermSource;
  readonly #postings = new Postings();
  /** By entry: its item's slot, how many postings it has, and a hash of its text. */
  #entries = { slots: [] as number[], sizes: [] as number[], digests: [] as number[] };
  readonly #entryOfSlot: number[] = [];
  /** Each entry counts as one posting more than it has. */
  readonly #counts = { all: 0, stale: 0 };

  constructor(source: TermSource) {
    this.#source = source;
  }

  get memory(): number {
    return this.#postings.memory + 4 * SLOT * this.#entries.slots.length +
      SLOT * this.#entryOfSlot.length;
  }

  set(slot: number, item: Subject): void {
    const text = this.#source.textOf(item);
    const { slots, digests } = this.#entries;
    const former = this.#entryOfSlot[slot] ?? NONE;
    // Most items are never edited, so an item's first entry is not hashed.
    const digest = former === NONE ? NONE : parseInt(hash("sha256", text).slice(0, 13), 16);
    if (former !== NONE && digest === digests[former]) return;
    const entry = slots.length;
    const size = 1 + this.#postings.add(entry, this.#source.termsIn(text));
    slots.push(slot);
    digests.push(digest);
    this.#entries.sizes.push(size);
    this.#counts.all += size;
    while (this.#entryOfSlot.length < slot) this.#entryOfSlot.push(NONE);
    this.#entryOfSlot[slot] = entry;
    this.#retire(former);
  }

  delete(slot: number): void {
    const former = this.#entryOfSlot[slot] ?? NONE;
    if (former !== NONE) this.#entryOfSlot[slot] = NONE;
    this.#retire(former);
  }

  /** Narrows `matches` to the items with a term that starts with one of `prefixes`. */
  narrow(matches: Matches, prefixes: readonly string[]): void {
    matches.size = this.#advance(matches, prefixes);
    matches.tests++;
  }

  /** Removes those items instead, by putting them one test ahead. No `narrow` may follow. */
  exclude(matches: Matches, prefixes: readonly string[]): void {
    matches.size -= this.#advance(matches, prefixes);
  }

  #advance({ passed, tests }: Matches, prefixes: readonly string[]): number {
    const lists = prefixes.flatMap((prefix) => this.#postings.under(prefix));
    return lists.reduce((sum, list) => sum + pass(list, this.#entries.slots, passed, tests), 0);
  }

  #retire(entry: number): void {
    if (entry === NONE) return;
    this.#entries.slots[entry] = NONE;
    const counts = this.#counts;
    counts.stale += this.#entries.sizes[entry];
    if (2 * counts.stale > counts.all + SPARE_POSTINGS) this.#compact();
  }

  /** Removes the stale entries, and numbers the others anew. */
  #compact(): void {
    const { slots, sizes, digests } = this.#entries;
    const current = (list: number[]) => list.filter((_, entry) => slots[entry] !== NONE);
    this.#entries = { slots: current(slots), sizes: current(sizes), digests: current(digests) };
    this.#entries.slots.forEach((slot, entry) => this.#entryOfSlot[slot] = entry);
    this.#counts.all -= this.#counts.stale;
    this.#counts.stale = 0;
    this.#postings.renumber((entry) =>
      slots[entry] === NONE ? NONE : this.#entryOfSlot[slots[entry]]
    );
  }
}

/** Has the items in `postings` pass the next test, if they passed the `tests` before. Counts those. */
function pass(postings: PostingList, slots: number[], passed: Uint8Array, tests: number): number {
  let count = 0;
  for (let i = postings[0]; i > 0; i--) {
    const slot = slots[postings[i]];
    if (slot !== NONE && passed[slot] === tests) passed[slot]++, count++;
  }
  return count;
}
