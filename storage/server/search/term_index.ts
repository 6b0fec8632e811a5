import { hash } from "node:crypto";
import { heapSize, SLOT } from "../../../protocol/json/heap_size.ts";
import type { Subject } from "../../../protocol/query/field.ts";
import { detached } from "./slots.ts";
import { SortedList } from "./sorted_list.ts";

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

/** How many entries have a term, then their numbers in ascending order, and then room for more. */
type Postings = number[] | Uint32Array;

/** A typed array takes half as much for each member, and so much more by itself. */
const TYPED_ARRAY_MEMORY = 200;
const LONGEST_PLAIN = 32;
/** The heap of a term's places in the map and in the sorted list, and of an empty array. */
const TERM_MEMORY = 112;

/** Stands for the slot of an entry that is stale, or the entry of a slot that has none. */
const NONE = -1;
/** Stale postings are removed when they outnumber the others by this many. */
const SPARE_POSTINGS = 1_024;

const memoryOf = (postings: Postings): number =>
  Array.isArray(postings) ? SLOT * postings.length : TYPED_ARRAY_MEMORY + postings.byteLength;

function resized(postings: Postings, length: number): Postings {
  const copy = length > LONGEST_PLAIN ? new Uint32Array(length) : Array<number>(length).fill(0);
  for (let i = 0; i <= postings[0]; i++) copy[i] = postings[i];
  return copy;
}

/**
 * An inverted index in memory: for each term, the items that have it. An item whose text changes gets
 * a new entry, and its old one goes stale, so a change needs no former value and only appends.
 */
export class TermIndex {
  readonly #source: TermSource;
  readonly #postings = new Map<string, Postings>();
  readonly #terms = new SortedList<string>((term) => term);
  /** By entry: its item's slot, how many postings it has, and a hash of its text. */
  #entries = { slots: [] as number[], sizes: [] as number[], digests: [] as number[] };
  readonly #entryOfSlot: number[] = [];
  /** Each entry counts as one posting more than it has. */
  readonly #counts = { all: 0, stale: 0 };
  #termMemory = 0;

  constructor(source: TermSource) {
    this.#source = source;
  }

  get memory(): number {
    return this.#termMemory + 4 * SLOT * this.#entries.slots.length +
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
    let size = 1;
    for (const term of this.#source.termsIn(text)) if (this.#post(term, entry)) size++;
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
    const { passed, tests } = matches;
    const { slots } = this.#entries;
    let size = 0;
    for (const prefix of prefixes) {
      for (const terms of this.#terms.within(prefix, `${prefix}\uffff`)) {
        for (const term of terms) size += pass(this.#postings.get(term)!, slots, passed, tests);
      }
    }
    matches.tests++;
    matches.size = size;
  }

  /** Returns whether the term is new to the entry. */
  #post(term: string, entry: number): boolean {
    let postings = this.#postings.get(term);
    if (!postings) {
      const own = detached(term);
      this.#postings.set(own, postings = [1, entry]);
      this.#terms.add(own);
      this.#termMemory += TERM_MEMORY + heapSize(own) + memoryOf(postings);
      return true;
    }
    const count = postings[0];
    if (postings[count] === entry) return false;
    if (count + 1 === postings.length) postings = this.#resize(term, count + 4 + (count >> 1));
    postings[++postings[0]] = entry;
    return true;
  }

  #resize(term: string, length: number): Postings {
    const old = this.#postings.get(term)!;
    const postings = resized(old, length);
    this.#postings.set(term, postings);
    this.#termMemory += memoryOf(postings) - memoryOf(old);
    return postings;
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
    for (const [term, postings] of this.#postings) {
      let count = 0;
      for (let i = 1; i <= postings[0]; i++) {
        const slot = slots[postings[i]];
        if (slot !== NONE) postings[++count] = this.#entryOfSlot[slot];
      }
      postings[0] = count;
      if (count === 0) {
        this.#postings.delete(term);
        this.#terms.delete(term);
        this.#termMemory -= TERM_MEMORY + heapSize(term) + memoryOf(postings);
      } else if (postings.length > 4 * count) this.#resize(term, count + 1);
    }
  }
}

/** Has the items in `postings` pass the next test, if they passed the `tests` before. Counts those. */
function pass(postings: Postings, slots: number[], passed: Uint8Array, tests: number): number {
  let count = 0;
  for (let i = postings[0]; i > 0; i--) {
    const slot = slots[postings[i]];
    if (slot !== NONE && passed[slot] === tests) passed[slot]++, count++;
  }
  return count;
}
