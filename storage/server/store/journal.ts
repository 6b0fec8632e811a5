import type { Version } from "../../../protocol/commit.ts";
import type { DID } from "../../../protocol/did.ts";
import { patched } from "../../../protocol/draft.ts";
import type { Json } from "../../../protocol/json.ts";
import { overwrites, type Patch } from "../../../protocol/patch.ts";
import type { Mark } from "../mark.ts";
import type { Address, Changes, DocumentChange } from "./store.ts";

/** One group of commits in the journal: its patches, and not the documents that they make. */
type JournalRecord = readonly [
  documents: readonly (readonly [DID, key: string, Version, size: number, Patch])[],
  marks: Changes["marks"],
  spaces: Changes["spaces"],
];

/** These bound the memory held, the pause at a checkpoint and the work of recovery. */
const MAX_TEXT = 8 * 2 ** 20;
const MAX_DOCUMENT_BYTES = 16 * 2 ** 20;
const MAX_ROWS = 4096;

/** The latest of something, by space and key. */
class Latest<T extends Address> {
  readonly #bySpace = new Map<DID, Map<string, T>>();
  size = 0;

  get({ space, key }: Address): T | undefined {
    return this.#bySpace.get(space)?.get(key);
  }

  /** Returns what `item` replaces. */
  put(item: T): T | undefined {
    let items = this.#bySpace.get(item.space);
    if (!items) this.#bySpace.set(item.space, items = new Map());
    const old = items.get(item.key);
    items.set(item.key, item);
    if (!old) this.size++;
    return old;
  }

  all(): T[] {
    return [...this.#bySpace.values()].flatMap((items) => [...items.values()]);
  }
}

/** The sum of the records in the journal: what the tables will hold after the next checkpoint. */
export class Journal {
  readonly documents = new Latest<DocumentChange>();
  readonly marks = new Latest<Changes["marks"][number]>();
  readonly spaces = new Map<DID, Changes["spaces"][number]>();
  readonly created = new Map<DID, number>();
  #text = 0;
  #documentBytes = 0;

  static encode({ documents, marks, spaces }: Changes): string {
    const patches = documents.map((d) => [d.space, d.key, d.version, d.size, d.patch] as const);
    return JSON.stringify([patches, marks, spaces] satisfies JournalRecord);
  }

  /** Whether it is time to move all this into the tables. */
  get full(): boolean {
    return this.#text > MAX_TEXT || this.#documentBytes > MAX_DOCUMENT_BYTES ||
      this.documents.size + this.marks.size + this.spaces.size > MAX_ROWS;
  }

  get changes(): Changes {
    const spaces = [...this.spaces.values()];
    return { documents: this.documents.all(), marks: this.marks.all(), spaces };
  }

  mark(address: Address): Mark | undefined {
    return this.marks.get(address)?.mark;
  }

  /** Counts in a record that is now durable. */
  add(changes: Changes, record: string): void {
    this.#text += record.length;
    for (const document of changes.documents) {
      this.#documentBytes += document.size - (this.documents.put(document)?.size ?? 0);
    }
    for (const mark of changes.marks) this.marks.put(mark);
    for (const { space, bytes, creator } of changes.spaces) {
      this.spaces.set(space, { space, bytes, creator: creator ?? this.spaces.get(space)?.creator });
      if (creator) this.created.set(creator, (this.created.get(creator) ?? 0) + 1);
    }
  }

  /** Counts in a record found at start-up. `stored` reads a document from the tables. */
  recover(record: string, stored: (address: Address) => Json | undefined): void {
    const [patches, marks, spaces]: JournalRecord = JSON.parse(record);
    const documents = patches.map(([space, key, version, size, patch]) => {
      const earlier = this.documents.get({ space, key });
      const base = earlier ? earlier.value : overwrites(patch) ? undefined : stored({ space, key });
      return { space, key, version, size, patch, value: patched(base, patch) };
    });
    this.add({ documents, marks, spaces }, record);
  }
}
