import { hash } from "node:crypto";
import type { Steps } from "../../../protocol/async/steps.ts";
import { SLOT } from "../../../protocol/json/heap_size.ts";
import type { Subject } from "../../../protocol/query/field.ts";
import type { Piece, TypedRun } from "../../../protocol/query/typed_run.ts";
import type { Indexing, MemoryIndex } from "./memory_index.ts";
import type { PostingList } from "./posting_lists.ts";
import { Postings } from "./postings.ts";

/** Where an item's terms come from. */
export interface TermSource {
  /** Its text, in at least one part. Each is short enough for a step. */
  partsOf(item: Subject): Iterable<string>;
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
/** So many characters can be found unchanged in the time that it takes to index one. */
const HASHED_PER_INDEXED = 16;

/**
 * An inverted index in memory: for each term, the items that have it. Each part of an item's text has an
 * entry. A part that changes gets a new one, and its old one goes stale, so a change needs no former
 * value and only appends.
 */
export class TermIndex implements MemoryIndex {
  readonly postings: Postings = new Postings();
  readonly #source: TermSource;
  /** By entry: its item's slot, how many postings it has, a hash of its text, and the next part's entry. */
  readonly #slots: number[] = [];
  readonly #sizes: number[] = [];
  readonly #digests: number[] = [];
  readonly #next: number[] = [];
  /** By slot, the entry of its first part. */
  readonly #first: number[] = [];
  /** The stale entries that lists still have, and those that a sweep has freed for use again. */
  #stale: number[] = [];
  #free: number[] = [];
  /** Each entry counts as one posting more than it has. */
  readonly #counts = { live: 0, stale: 0 };

  constructor(source: TermSource) {
    this.#source = source;
  }

  get memory(): number {
    return this.postings.memory + 5 * SLOT * this.#slots.length + SLOT * this.#first.length;
  }

  get needsSweep(): boolean {
    return this.#counts.stale > this.#counts.live + SPARE_POSTINGS;
  }

  *set(slot: number, item: Subject): Indexing {
    while (this.#first.length <= slot) this.#first.push(NONE);
    // `links[at]` has the entry of the part that is next.
    let [links, at] = [this.#first, slot];
    for (const text of this.#source.partsOf(item)) {
      const former = links[at];
      at = links[at] = this.#replace(former, slot, text);
      links = this.#next;
      yield at === former ? text.length / HASHED_PER_INDEXED : text.length;
    }
    this.#retireFrom(links[at]);
    links[at] = NONE;
  }

  delete(slot: number): void {
    if (slot >= this.#first.length) return;
    this.#retireFrom(this.#first[slot]);
    this.#first[slot] = NONE;
  }

  /** Takes the stale entries out of the lists. The index can be used and changed meanwhile. */
  *sweep(): Steps<void> {
    const stale = this.#stale;
    this.#stale = [];
    this.#counts.stale = 0;
    yield* this.postings.sweep((entry) => this.#slots[entry] !== NONE);
    this.#free = this.#free.concat(stale);
  }

  /** Narrows `matches` to the items with a term that starts with one of `prefixes`. */
  narrow(matches: Matches, prefixes: readonly string[]): void {
    matches.size = this.#advance(matches, prefixes);
    matches.tests++;
  }

  /** Narrows `matches` to the items whose terms make up a run. `termOf` gives the term for a word. */
  narrowToRun(matches: Matches, run: TypedRun, termOf: (word: string) => string): void {
    if (run.starts.length === 1) return this.narrow(matches, [termOf(run.text)]);
    const { passed, tests } = matches;
    const listsOf = ({ text, isPrefix }: Piece) =>
      this.postings[isPrefix ? "under" : "of"](termOf(text));
    // By place in the run, the slots whose terms make up what is before it. A slot may repeat.
    const reached = new Map<number, number[]>();
    // By slot, the last of the run's starts that it has reached.
    const latest = new Uint16Array(passed.length);
    for (const [i, start] of run.starts.entries()) {
      if (i > 0 && !reached.get(start)?.length) continue;
      for (const slot of reached.get(start) ?? []) latest[slot] = i;
      reached.delete(start);
      for (const piece of run.piecesFrom(i)) {
        const found = reached.get(piece.end) ?? [];
        reached.set(piece.end, found);
        for (const list of listsOf(piece)) {
          for (let at = list[0]; at > 0; at--) {
            const slot = this.#slots[list[at]];
            if (slot !== NONE && passed[slot] === tests && latest[slot] === i) found.push(slot);
          }
        }
      }
    }
    matches.size = 0;
    matches.tests++;
    for (const slot of reached.get(run.text.length)!) {
      if (passed[slot] === tests) passed[slot]++, matches.size++;
    }
  }

  /** Removes the items that `narrow` would keep, by putting them one test ahead. No `narrow` may follow. */
  exclude(matches: Matches, prefixes: readonly string[]): void {
    matches.size -= this.#advance(matches, prefixes);
  }

  #advance({ passed, tests }: Matches, prefixes: readonly string[]): number {
    const lists = prefixes.flatMap((prefix) => this.postings.under(prefix));
    return lists.reduce((sum, list) => sum + pass(list, this.#slots, passed, tests), 0);
  }

  /** The entry for a part's text, which is `former` if that has the same. */
  #replace(former: number, slot: number, text: string): number {
    // Most items are never edited, so a part's first entry is not hashed.
    const digest = former === NONE ? NONE : parseInt(hash("sha256", text).slice(0, 13), 16);
    if (former !== NONE && digest === this.#digests[former]) return former;
    const entry = this.#free.pop() ?? this.#slots.length;
    this.#slots[entry] = slot;
    this.#digests[entry] = digest;
    this.#next[entry] = former === NONE ? NONE : this.#next[former];
    this.#sizes[entry] = 1 + this.postings.add(entry, this.#source.termsIn(text));
    this.#counts.live += this.#sizes[entry];
    if (former !== NONE) this.#retire(former);
    return entry;
  }

  #retireFrom(first: number): void {
    for (let entry = first; entry !== NONE; entry = this.#next[entry]) this.#retire(entry);
  }

  #retire(entry: number): void {
    this.#slots[entry] = NONE;
    this.#stale.push(entry);
    this.#counts.live -= this.#sizes[entry];
    this.#counts.stale += this.#sizes[entry];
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
