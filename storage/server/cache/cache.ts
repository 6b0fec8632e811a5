import { ABSENT } from "../../../protocol/document/commit.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { Fifo } from "../../../protocol/util/fifo.ts";
import { Counts } from "../../../protocol/util/counts.ts";
import type { Cached } from "./cached.ts";
import { Document, Space } from "./space.ts";
import type { Store } from "../store/store.ts";
import { accessListName } from "../../../protocol/document/document_name.ts";
import type { Hold, TreeMemory } from "./tree_memory.ts";

/** `loadSomeSpaces` reads so few spaces without asking how long their lists are. */
const FEW_SPACES = 2;
/** It reads lists of up to so many bytes whatever their number, and longer ones until they pass the total. */
const SHORT_LIST = 1024;
export const LONG_LISTS_IN_A_LOAD = 2 ** 20;

/** Reads spaces and documents through from the store, and keeps the recent ones within a budget. */
export class Cache {
  readonly trees: TreeMemory;
  readonly #store: Store;
  readonly #budget: number;
  readonly #spaces = new Map<DID, Space>();
  /** Oldest first. An item that was used since it was queued gets a second chance. */
  readonly #queue = new Fifo<Cached>();
  readonly #pins = new Counts<DID>();
  #weight = 0;

  constructor(store: Store, budget: number, trees: TreeMemory) {
    this.trees = trees;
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
    this.trees.remove(space.tree?.root ?? space);
    for (const member of space.tree?.spaces.values() ?? [space]) {
      if (this.#spaces.get(member.did) === member) this.#spaces.delete(member.did);
    }
  }

  /** Keeps a root and its tree from being evicted. With a `hold`, someone is charged for that. */
  pin(root: DID, hold?: Hold): Disposable {
    this.#pins.add(root);
    if (hold) this.trees.waiting.add(root, hold);
    const pin = new DisposableStack();
    pin.defer(() => {
      this.#pins.add(root, -1);
      if (hold) this.trees.waiting.delete(root, hold);
      const space = this.find(root);
      if (space) this.touchSpace(space);
    });
    const space = this.find(root);
    if (space) this.trees.update(space);
    return pin;
  }

  isPinned(root: DID): boolean {
    return this.#pins.get(root) > 0;
  }

  touchSpace(space: Space): void {
    this.touch(space.tree ?? space);
    this.trees.update(space);
  }

  readonly #release = (space: Space): void => {
    if (this.isPinned(space.did)) return;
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
    if (item instanceof Document && item === item.container.listDocument) {
      this.trees.update(item.container);
    }
  }

  /** Evicts down to the budget. Only between rounds, which count on what they loaded staying. */
  trim(): void {
    this.trees.enforce();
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

  /** As `loadSpaces`, but it returns those whose long lists it has left for a later round. */
  async loadSomeSpaces(dids: readonly DID[]): Promise<ReadonlySet<DID>> {
    const missing = [...new Set(dids.filter((did) => !this.#spaces.has(did)))];
    const left = new Set<DID>();
    if (missing.length > FEW_SPACES) {
      const lists = missing.map((space) => ({ space, key: accessListName(space) }));
      let bytes = 0;
      for (const [i, head] of (await this.#store.readHeads(lists)).entries()) {
        if (!head || head.size <= SHORT_LIST) continue;
        if (bytes >= LONG_LISTS_IN_A_LOAD) left.add(missing[i]);
        bytes += head.size;
      }
    }
    await this.loadSpaces(missing.filter((did) => !left.has(did)));
    return left;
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

  /** One document, with its content. */
  async loadDocument(space: Space, key: string): Promise<Document> {
    const document = this.document(space, key);
    await this.loadHeads([document]);
    await this.loadBodies([document]);
    return document;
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
