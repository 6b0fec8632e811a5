import type { DID } from "../../../protocol/identity/did.ts";
import { heapSize } from "../../../protocol/json/heap_size.ts";
import type { Subject } from "../../../protocol/query/field.ts";
import type { CollectionIndexes } from "./collection_indexes.ts";
import {
  type Allowance,
  finish,
  type Indexing,
  type MemoryIndex,
  type Recipe,
} from "./memory_index.ts";

/** What an index takes while it is empty, besides its name. */
const INDEX_MEMORY = 2_000;
/** About what an item's id or a principal takes in one of an index's sets. */
const MEMBER_MEMORY = 200;

/** An index, with how far its build has come and who uses it. */
export class HeldIndex {
  readonly name: string;
  readonly index: MemoryIndex;
  readonly home: CollectionIndexes;
  /** During its build, the place in the store's scan up to which it has read the items. */
  progress: { readonly after?: string } | "scanned" = {};
  /** The ids of the items that commits have written, and have left for a search to read. */
  readonly behind: Set<string> = new Set();
  /** By id, the items that a search has read and has not finished indexing. */
  readonly unfinished: Map<string, { indexing: Indexing; memory: number }> = new Map();
  /** When each principal last used it, oldest first. */
  readonly users: Map<DID, number> = new Map();
  used = 0;
  /** How many queries are waiting for it, or for another that they need with it. */
  waiters = 0;
  isSweeping = false;
  /** Set if it had to make way for another. */
  failure: Error | undefined;

  constructor({ name, make }: Recipe, home: CollectionIndexes) {
    this.name = name;
    this.index = make();
    this.home = home;
  }

  get isReady(): boolean {
    return this.progress === "scanned" && this.behind.size + this.unfinished.size === 0;
  }

  get isDropped(): boolean {
    return this.home.held.get(this.name) !== this;
  }

  get memory(): number {
    const own = INDEX_MEMORY + 4 * this.name.length + this.index.memory +
      MEMBER_MEMORY * (this.behind.size + this.unfinished.size + this.users.size);
    return this.unfinished.values().reduce((sum, { memory }) => sum + memory, own);
  }

  /** Indexes an item that was read from the store, or keeps it for `resume`. */
  start(item: Subject, allowance: Allowance): void {
    const indexing = this.index.set(this.home.slots.take(item.id), item);
    this.forget(item.id);
    if (finish(indexing, allowance)) return;
    this.unfinished.set(item.id, { indexing, memory: heapSize(item.value!) });
  }

  resume(allowance: Allowance): void {
    for (const [id, { indexing }] of this.unfinished) {
      if (finish(indexing, allowance)) this.unfinished.delete(id);
    }
  }

  /** Gives up the work that it had left to do on an item. */
  forget(id: string): void {
    this.behind.delete(id);
    this.unfinished.delete(id);
  }
}
