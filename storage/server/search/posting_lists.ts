import { heapSize, SLOT } from "../../../protocol/json/heap_size.ts";

/** How many entries it has, then their numbers, and then room for more. */
export type PostingList = number[] | Uint32Array;

/** A typed array takes half as much for each member, and so much more by itself. */
const TYPED_ARRAY_MEMORY = 200;
const LONGEST_PLAIN = 32;
/** The heap of a key's places in the map and in a sorted list, and of an empty array. */
const KEY_MEMORY = 112;

const memoryOf = (list: PostingList): number =>
  Array.isArray(list) ? SLOT * list.length : TYPED_ARRAY_MEMORY + list.byteLength;

/** Lists of entries' numbers, each under a key, with the memory that they take. */
export class PostingLists {
  memory = 0;
  readonly #byKey = new Map<string, PostingList>();

  get(key: string): PostingList | undefined {
    return this.#byKey.get(key);
  }

  /** It also yields the keys that are added meanwhile. */
  keys(): Iterable<string> {
    return this.#byKey.keys();
  }

  create(key: string): PostingList {
    const list = [0, 0];
    this.#byKey.set(key, list);
    this.memory += KEY_MEMORY + heapSize(key) + memoryOf(list);
    return list;
  }

  delete(key: string): void {
    this.memory -= KEY_MEMORY + heapSize(key) + memoryOf(this.#byKey.get(key)!);
    this.#byKey.delete(key);
  }

  /** Adds an entry to `list`, which is the one under `key`. Returns `false` if it was the last there. */
  append(key: string, list: PostingList, entry: number): boolean {
    const count = list[0];
    if (count > 0 && list[count] === entry) return false;
    if (count + 1 === list.length) list = this.#resize(key, list, count + 4 + (count >> 1));
    list[++list[0]] = entry;
    return true;
  }

  appendAll(key: string, entries: readonly number[]): void {
    let list = this.#byKey.get(key)!;
    const count = list[0] + entries.length;
    if (count >= list.length) list = this.#resize(key, list, count + 4 + (count >> 1));
    for (const entry of entries) list[++list[0]] = entry;
  }

  /** Removes the other entries from a list, and returns how many are left. */
  keep(key: string, isLive: (entry: number) => boolean): number {
    const list = this.#byKey.get(key)!;
    let count = 0;
    for (let i = 1; i <= list[0]; i++) if (isLive(list[i])) list[++count] = list[i];
    list[0] = count;
    if (list.length > 4 * count) this.#resize(key, list, count + 1);
    return count;
  }

  #resize(key: string, list: PostingList, length: number): PostingList {
    const copy = length > LONGEST_PLAIN ? new Uint32Array(length) : Array<number>(length).fill(0);
    if (list.length > LONGEST_PLAIN && length > list.length) (copy as Uint32Array).set(list);
    else for (let i = 0; i <= list[0]; i++) copy[i] = list[i];
    this.memory += memoryOf(copy) - memoryOf(list);
    this.#byKey.set(key, copy);
    return copy;
  }
}

/** Puts a list's entries, which are below `end`, in order. A search then reads memory in order too. */
export function sortEntries(list: PostingList, end: number): void {
  const has = new Uint8Array(end);
  for (let i = list[0]; i > 0; i--) has[list[i]] = 1;
  let count = 0;
  for (let entry = 0; entry < end; entry++) if (has[entry]) list[++count] = entry;
  list[0] = count;
}
