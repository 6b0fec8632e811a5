import { ABSENT } from "../../../protocol/document/commit.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { Fifo } from "../../../protocol/util/fifo.ts";
import { Counts } from "../../../protocol/util/counts.ts";
import type { Cached } from "./cached.ts";
import { Document, Space } from "./space.ts";
import type { Store } from "../store/store.ts";

/** Reads spaces and documents through from the store, and keeps the recent ones within a budget. */
export class Cache {
  readonly #store: Store;
  readonly #budget: number;
  readonly #spaces = new Map<DID, Space>();
  /** Oldest first. An item that was used since it was queued gets a second chance. */
  readonly #queue = new Fifo<Cached>();
  readonly #pins = new Counts<DID>();
  #weight = 0;

  constructor(store: Store, budget: number) {
    this.#store = store;
    this.#budget = budget;
  }

  get weight(): number {
    return this.#weight;
  }

  get spaces(): Iterable<Space> {
    return this.#spaces.values();
  }

  find(did: DID): Space | undefined {
    return this.#spaces.get(did);
  }

  /** Stops using the picture of a space and of its tree, so that the next use reads them from the store. */
  forget(space: Space): void {
    for (const member of space.tree?.spaces.values() ?? [space]) {
      if (this.#spaces.get(member.did) === member) this.#spaces.delete(member.did);
    }
  }

  /** Keeps a root and its tree from being evicted. */
  pin(root: DID): Disposable {
    this.#pins.add(root);
    return {
      [Symbol.dispose]: () => {
        this.#pins.add(root, -1);
        const space = this.find(root);
        if (space) this.touchSpace(space);
      },
    };
  }

  touchSpace(space: Space): void {
    this.touch(space.tree ?? space);
  }

  readonly #release = (space: Space): void => {
    if (this.#pins.get(space.did) > 0) return;
    this.forget(space);
    // A space or a document that is still in the queue would otherwise keep the whole tree in memory.
    for (const member of space.tree?.spaces.values() ?? []) member.tree = undefined;
  };

  document(space: Space, key: string): Document {
    let document = space.documents.get(key);
    if (!document) space.documents.set(key, document = new Document(space, key));
    this.touch(document);
    return document;
  }

  /** Notes that an item was used, or that it has changed size or lost a user. */
  touch(item: Cached): void {
    if (item.weight === 0) this.#queue.push(item);
    else item.used = true;
    const weight = item.footprint;
    this.#weight += weight - item.weight;
    item.weight = weight;
  }

  /** Evicts down to the budget. Only between rounds, which count on what they loaded staying. */
  trim(): void {
    while (this.#weight > this.#budget) {
      const item = this.#queue.shift()!;
      if (item.used) {
        item.used = false;
        this.#queue.push(item);
        continue;
      }
      this.#weight -= item.weight;
      item.weight = 0;
      item.evict();
    }
  }

  // Each load returns a promise only if it has to go to the store.

  loadSpaces(dids: readonly DID[]): Promise<void> | undefined {
    return fill(dids, {
      lacks: (did) => !this.#spaces.has(did),
      read: (missing) => this.#store.readSpaces(missing),
      keep: (did, stored) => {
        const space = new Space(did, stored, this.#release);
        this.#spaces.set(did, space);
        this.touch(space);
      },
    });
  }

  /** `withText` says that their bodies will be wanted, so that the store can save a second read. */
  loadHeads(documents: readonly Document[], withText = false): Promise<void> | undefined {
    return fill(documents, {
      lacks: (document) => document.version === undefined,
      read: (missing) =>
        this.#store.readHeads(
          withText ? missing.map(({ space, key }) => ({ space, key, withText })) : missing,
        ),
      keep: (document, head) => {
        document.version = head?.version ?? ABSENT;
        document.size = head?.size ?? 0;
        if (head?.text === undefined) return;
        document.loadText(head.text);
        this.touch(document);
      },
    });
  }

  /** For documents whose heads are loaded. */
  loadBodies(documents: readonly Document[]): Promise<void> | undefined {
    return fill(documents, {
      lacks: (document) => !document.loaded,
      read: (missing) => this.#store.readTexts(missing),
      keep: (document, text) => {
        document.loadText(text);
        this.touch(document);
      },
    });
  }
}

/** Reads, in one call, whichever of `items` lack something. */
export function fill<Item, Stored>(items: readonly Item[], how: {
  lacks(item: Item): boolean;
  read(missing: Item[]): Promise<Stored[]>;
  keep(item: Item, stored: Stored): void;
}): Promise<void> | undefined {
  if (!items.some(how.lacks)) return undefined;
  const missing = [...new Set(items.filter(how.lacks))];
  return how.read(missing).then((rows) => missing.forEach((item, i) => how.keep(item, rows[i])));
}
