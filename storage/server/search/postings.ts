import { heapSize, SLOT } from "../../../protocol/json/heap_size.ts";
import { detached } from "./slots.ts";
import { SortedList } from "./sorted_list.ts";

/** How many entries it has, then their numbers in ascending order, and then room for more. */
export type PostingList = number[] | Uint32Array;

/** A typed array takes half as much for each member, and so much more by itself. */
const TYPED_ARRAY_MEMORY = 200;
const LONGEST_PLAIN = 32;
/** The heap of a term's places in the map and in the sorted list, and of an empty array. */
const TERM_MEMORY = 112;

/** A prefix of one or two characters that starts this many terms gets a merged list when it is asked for. */
const MANY_TERMS = 32;
const LONGEST_MERGED = 2;

const memoryOf = (list: PostingList): number =>
  Array.isArray(list) ? SLOT * list.length : TYPED_ARRAY_MEMORY + list.byteLength;

/** For each term, the numbers of the entries that have it. */
export class Postings {
  memory = 0;
  readonly #byTerm = new Map<string, PostingList>();
  readonly #terms = new SortedList<string>((term) => term);
  readonly #byPrefix = new Map<string, PostingList>();
  /** Every entry is below this. */
  #end = 0;

  /** Adds an entry that is above all others. Returns how many of its terms are distinct. */
  add(entry: number, terms: readonly string[]): number {
    this.#end = entry + 1;
    let count = 0;
    for (const term of terms) {
      const list = this.#byTerm.get(term) ?? this.#addTerm(detached(term));
      if (!this.#append(this.#byTerm, term, list, entry)) continue;
      count++;
      for (let length = this.#byPrefix.size && LONGEST_MERGED; length > 0; length--) {
        const prefix = term.slice(0, length);
        const merged = this.#byPrefix.get(prefix);
        if (merged) this.#append(this.#byPrefix, prefix, merged, entry);
      }
    }
    return count;
  }

  /** Lists that together have the entries with a term that starts with `prefix`. */
  under(prefix: string): PostingList[] {
    const merged = this.#byPrefix.get(prefix);
    if (merged) return [merged];
    const lists = [...this.#terms.within(prefix, `${prefix}\uffff`)].flat()
      .map((term) => this.#byTerm.get(term)!);
    if (prefix.length > LONGEST_MERGED || lists.length < MANY_TERMS) return lists;
    return [this.#merge(prefix, lists)];
  }

  /** Gives each entry a new number, in the same order, and removes those that get a negative one. */
  renumber(numberOf: (entry: number) => number): void {
    for (const list of this.#byPrefix.values()) this.memory -= TERM_MEMORY + memoryOf(list);
    this.#byPrefix.clear();
    for (const [term, list] of this.#byTerm) {
      let count = 0;
      for (let i = 1; i <= list[0]; i++) {
        const entry = numberOf(list[i]);
        if (entry >= 0) list[++count] = entry;
      }
      list[0] = count;
      if (count === 0) this.#deleteTerm(term, list);
      else if (list.length > 4 * count) this.#byTerm.set(term, this.#resized(list, count + 1));
    }
  }

  #addTerm(term: string): PostingList {
    const list = [0, 0];
    this.#byTerm.set(term, list);
    this.#terms.add(term);
    this.memory += TERM_MEMORY + heapSize(term) + memoryOf(list);
    return list;
  }

  #deleteTerm(term: string, list: PostingList): void {
    this.#byTerm.delete(term);
    this.#terms.delete(term);
    this.memory -= TERM_MEMORY + heapSize(term) + memoryOf(list);
  }

  /** Returns whether the entry is new to the list, which `lists` has under `key`. */
  #append(lists: Map<string, PostingList>, key: string, list: PostingList, entry: number): boolean {
    const count = list[0];
    if (count > 0 && list[count] === entry) return false;
    if (count + 1 === list.length) {
      lists.set(key, list = this.#resized(list, count + 4 + (count >> 1)));
    }
    list[++list[0]] = entry;
    return true;
  }

  #resized(list: PostingList, length: number): PostingList {
    const copy = length > LONGEST_PLAIN ? new Uint32Array(length) : Array<number>(length).fill(0);
    for (let i = 0; i <= list[0]; i++) copy[i] = list[i];
    this.memory += memoryOf(copy) - memoryOf(list);
    return copy;
  }

  #merge(prefix: string, lists: readonly PostingList[]): PostingList {
    const has = new Uint8Array(this.#end);
    for (const list of lists) for (let i = list[0]; i > 0; i--) has[list[i]] = 1;
    const merged = new Uint32Array(1 + has.reduce((sum, one) => sum + one, 0));
    for (let entry = 0; entry < has.length; entry++) if (has[entry]) merged[++merged[0]] = entry;
    this.#byPrefix.set(prefix, merged);
    this.memory += TERM_MEMORY + memoryOf(merged);
    return merged;
  }
}
