import { createHash } from "node:crypto";
import type { Version } from "../../../protocol/document/commit.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Subject } from "../../../protocol/query/field.ts";
import type { Head } from "../store/store.ts";
import { DIGEST_WORDS } from "./digest_list.ts";
import { heapSize } from "../../../protocol/json/heap_size.ts";

const knownSizes = new WeakMap<object, number>();

/** What an item takes besides its value and its id: itself, its version and its place in a pool. */
const OVERHEAD = 280;

export interface Row {
  /** The item's place in a query's order. */
  readonly key: string;
  readonly item: Item;
}

/** One version of a collection's item. All the queries that hold the item share this object. */
export class Item {
  readonly id: string;
  readonly version: Version;
  /** The bytes of its JSON. */
  readonly size: number;
  readonly value: Json;
  /** How many windows hold it. Only its pool changes this. */
  holders = 0;
  #memory: number | undefined;
  #digest: number[] | undefined;
  #row: Row | undefined;

  constructor(id: string, { version, size }: Head, value: Json) {
    this.id = id;
    this.version = version;
    this.size = size;
    this.value = value;
  }

  /** The bytes of heap that holding it takes. */
  get memory(): number {
    return this.#memory ??= OVERHEAD + heapSize(this.id) +
      heapSize(this.value, { known: knownSizes });
  }

  /** Queries with the same order mostly get the same object, which leaves the collector less to mark. */
  rowAt(key: string): Row {
    return this.#row?.key === key ? this.#row : this.#row = { key, item: this };
  }

  /** A hash of its id and version, from which a page's version is made. */
  get digest(): readonly number[] {
    if (this.#digest) return this.#digest;
    const hash = createHash("sha256").update(JSON.stringify([this.id, this.version])).digest();
    return this.#digest = Array.from({ length: DIGEST_WORDS }, (_, i) => hash.readInt32LE(4 * i));
  }
}

/** An item that is being tested against many queries. It works out each field's sort key once. */
export class Candidate implements Subject {
  readonly item: Item;
  readonly id: string;
  readonly value: Json;
  readonly #derived = new Map<string, unknown>();

  constructor(item: Item) {
    this.item = item;
    this.id = item.id;
    this.value = item.value;
  }

  once<T>(name: string, make: () => T): T {
    const known = this.#derived.get(name) as T | undefined;
    if (known !== undefined) return known;
    const made = make();
    // A query can name any field, so only those that the item has are remembered.
    if (made !== undefined) this.#derived.set(name, made);
    return made;
  }
}

/** The items that one collection's windows hold. Each is at its current version. */
export class ItemPool {
  readonly #items = new Map<string, Item>();
  readonly #total: { bytes: number };

  /** `total` is kept up with the memory of the items. */
  constructor(total: { bytes: number }) {
    this.#total = total;
  }

  get(id: string): Item | undefined {
    return this.#items.get(id);
  }

  /** Returns the copy of `item` that windows share. */
  hold(item: Item): Item {
    const known = this.#items.get(item.id);
    const shared = known?.version === item.version ? known : item;
    if (shared.holders++ === 0) {
      this.#items.set(item.id, shared);
      this.#total.bytes += shared.memory;
    }
    return shared;
  }

  release(item: Item): void {
    if (--item.holders > 0) return;
    this.#total.bytes -= item.memory;
    if (this.#items.get(item.id) === item) this.#items.delete(item.id);
  }
}
