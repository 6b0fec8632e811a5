import type { Steps } from "../../../protocol/async/steps.ts";
import { type PostingList, PostingLists, sortEntries } from "./posting_lists.ts";
import { detached } from "./slots.ts";
import { SortedList } from "./sorted_list.ts";

/** How many postings a step goes through, though always one list. A list counts as so many more. */
const STEP_POSTINGS = 2 ** 15;
const POSTINGS_PER_LIST = 32;
/** A prefix gets a merged list if it starts this many terms, and they count as this many postings. */
const MANY_TERMS = 32;
const MANY_POSTINGS = 2 ** 13;

/**
 * For each term, the numbers of the entries that have it. A prefix that has many lists to go through
 * gets a merged list of its own.
 */
export class Postings {
  readonly #byTerm = new PostingLists();
  readonly #terms = new SortedList<string>((term) => term);
  readonly #byPrefix = new PostingLists();
  readonly #prefixLengths: number[] = [];
  /** The prefixes whose merged lists are not yet whole, with a byte for each entry that each has seen. */
  readonly #merging = new Map<string, { readonly seen: Uint8Array; from: string }>();
  #mergingMemory = 0;
  /** Every entry is below this. */
  #end = 0;

  get memory(): number {
    return this.#byTerm.memory + this.#byPrefix.memory + this.#mergingMemory;
  }

  /** Adds an entry that no list has. Returns how many of its terms are distinct. */
  add(entry: number, terms: readonly string[]): number {
    this.#end = Math.max(this.#end, entry + 1);
    let count = 0;
    for (const term of terms) {
      const list = this.#byTerm.get(term) ?? this.#addTerm(detached(term));
      if (!this.#byTerm.append(term, list, entry)) continue;
      count++;
      for (const length of this.#prefixLengths) {
        if (length > term.length) continue;
        const prefix = term.slice(0, length);
        const merged = this.#byPrefix.get(prefix);
        if (merged) this.#byPrefix.append(prefix, merged, entry);
      }
    }
    return count;
  }

  /** The list of the entries that have exactly this term, if there is one. */
  of(term: string): PostingList[] {
    const list = this.#byTerm.get(term);
    return list ? [list] : [];
  }

  /** Lists that together have the entries with a term that starts with `prefix`. */
  under(prefix: string): PostingList[] {
    const merged = !this.#merging.has(prefix) && this.#byPrefix.get(prefix);
    return merged ? [merged] : Array.from(this.#termsFrom(prefix, prefix), ([, list]) => list);
  }

  /** Whether `under` would give many lists, until `mergeSome` has dealt with the prefix. */
  needsMerging(prefix: string): boolean {
    if (this.#byPrefix.get(prefix)) return this.#merging.has(prefix);
    let [terms, work] = [0, 0];
    for (const [, list] of this.#termsFrom(prefix, prefix)) {
      work += POSTINGS_PER_LIST + list[0];
      if (++terms >= MANY_TERMS && work > MANY_POSTINGS) return true;
    }
    return false;
  }

  /** Does one step of a merge. Entries that are added meanwhile go straight to the merged list. */
  mergeSome(prefix: string): void {
    const merge = this.#merging.get(prefix) ?? this.#startMerge(detached(prefix));
    let work = 0;
    for (const [term, list] of this.#termsFrom(merge.from, prefix)) {
      if (work > STEP_POSTINGS) return void (merge.from = term);
      work += POSTINGS_PER_LIST + list[0];
      const unseen: number[] = [];
      for (let i = 1; i <= list[0]; i++) {
        if (merge.seen[list[i]] === 0) merge.seen[list[i]] = 1, unseen.push(list[i]);
      }
      this.#byPrefix.appendAll(prefix, unseen);
    }
    sortEntries(this.#byPrefix.get(prefix)!, this.#end);
    this.#merging.delete(prefix);
    this.#mergingMemory -= merge.seen.length;
  }

  /** Removes from all lists the entries that were not live when it began. */
  *sweep(isLive: (entry: number) => boolean): Steps<void> {
    let work = 0;
    // Merged lists are last, because a merge copies what the others still have.
    for (const lists of [this.#byTerm, this.#byPrefix]) {
      for (const key of lists.keys()) {
        work += POSTINGS_PER_LIST + lists.get(key)![0];
        if (lists.keep(key, isLive) === 0 && lists === this.#byTerm) this.#deleteTerm(key);
        if (work > STEP_POSTINGS) work = 0, yield;
      }
    }
  }

  *#termsFrom(from: string, prefix: string): Generator<[string, PostingList]> {
    for (const terms of this.#terms.within(from, `${prefix}\uffff`)) {
      for (const term of terms) yield [term, this.#byTerm.get(term)!];
    }
  }

  #startMerge(prefix: string): { readonly seen: Uint8Array; from: string } {
    const merge = { seen: new Uint8Array(this.#end), from: prefix };
    this.#merging.set(prefix, merge);
    this.#mergingMemory += this.#end;
    this.#byPrefix.create(prefix);
    if (!this.#prefixLengths.includes(prefix.length)) this.#prefixLengths.push(prefix.length);
    return merge;
  }

  #addTerm(term: string): PostingList {
    this.#terms.add(term);
    return this.#byTerm.create(term);
  }

  #deleteTerm(term: string): void {
    this.#byTerm.delete(term);
    this.#terms.delete(term);
  }
}
