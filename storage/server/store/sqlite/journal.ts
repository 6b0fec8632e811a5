import type { Version } from "../../../../protocol/document/commit.ts";
import { accessListName } from "../../../../protocol/document/document_name.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import { Draft } from "../../../../protocol/json/draft.ts";
import { overwrites, type Patch } from "../../../../protocol/json/patch.ts";
import type { Watermark } from "../../sessions/watermark.ts";
import type { Address, Changes, Head } from "../store.ts";

/** One commit batch in the journal. */
type JournalRecord = readonly [
  documents: readonly (readonly [DID, key: string, Version, size: number, Patch])[],
  watermarks: Changes["watermarks"],
  spaces: Changes["spaces"],
  erased?: Changes["erased"],
];

/** A document that has changed since the last checkpoint. */
export interface Changed extends Address, Head {
  /** What turns the value in the tables into the current one. */
  readonly patches: Patch[];
}

/** These bound the memory held, the pause at a checkpoint and the work of recovery. */
const MAX_TEXT = 2 * 2 ** 20;
const MAX_DOCUMENT_BYTES = 32 * 2 ** 20;
const MAX_ROWS = 4096;

/** The latest of something, by space and key. */
class Latest<T extends Address> {
  readonly #bySpace = new Map<DID, Map<string, T>>();
  size = 0;

  get({ space, key }: Address): T | undefined {
    return this.#bySpace.get(space)?.get(key);
  }

  put(item: T): void {
    let items = this.#bySpace.get(item.space);
    if (!items) this.#bySpace.set(item.space, items = new Map());
    this.size -= items.size;
    this.size += items.set(item.key, item).size;
  }

  in(space: DID): T[] {
    return [...this.#bySpace.get(space)?.values() ?? []];
  }

  delete({ space, key }: Address): void {
    if (this.#bySpace.get(space)?.delete(key)) this.size--;
  }

  all(): T[] {
    return [...this.#bySpace.values()].flatMap((items) => [...items.values()]);
  }
}

/** The sum of the records in the journal: what the next checkpoint has to move into the tables. */
export class Journal {
  readonly documents = new Latest<Changed>();
  readonly watermarks = new Latest<Address & { readonly mark: Watermark }>();
  readonly spaces = new Map<DID, Changes["spaces"][number]>();
  readonly created = new Map<DID, number>();
  #text = 0;
  #documentBytes = 0;

  static encode({ documents, watermarks, spaces, erased }: Changes): string {
    const patches = documents.map((d) => [d.space, d.key, d.version, d.size, d.patch] as const);
    const record: JournalRecord = [patches, watermarks, spaces];
    return JSON.stringify(erased?.length ? [...record, erased] : record);
  }

  static decode(record: string): Changes {
    const [patches, watermarks, spaces, erased]: JournalRecord = JSON.parse(record);
    const documents = patches
      .map(([space, key, version, size, patch]) => ({ space, key, version, size, patch }));
    return { documents, watermarks, spaces, erased };
  }

  /** Whether it is time for a checkpoint. */
  get full(): boolean {
    return this.#text > MAX_TEXT || this.#documentBytes > MAX_DOCUMENT_BYTES ||
      this.documents.size + this.watermarks.size + this.spaces.size > MAX_ROWS;
  }

  /** Counts in a record, of `length` characters, that is durable. */
  add(changes: Changes, length: number): void {
    this.#text += length;
    for (const change of changes.documents) {
      const { space, key, version, size, patch } = change;
      const earlier = this.documents.get(change);
      const patches = !earlier || overwrites(patch) ? [] : earlier.patches;
      patches.push(patch);
      this.documents.put({ space, key, version, size, patches });
      this.#documentBytes += size - (earlier?.size ?? 0);
    }
    for (const space of changes.erased ?? []) {
      for (const changed of this.documents.in(space)) {
        if (changed.key === accessListName(space)) continue;
        this.documents.delete(changed);
        this.#documentBytes -= changed.size;
      }
    }
    for (const mark of changes.watermarks) this.watermarks.put(mark);
    for (const { space, bytes, creator } of changes.spaces) {
      this.spaces.set(space, { space, bytes, creator: creator ?? this.spaces.get(space)?.creator });
      if (creator) this.created.set(creator, (this.created.get(creator) ?? 0) + 1);
    }
  }
}

/** The JSON of a changed document that exists, given a way to read what the tables hold. */
export function textAfter(
  { patches }: Pick<Changed, "patches">,
  stored: () => string | undefined,
): string {
  const text = overwrites(patches[0]) ? undefined : stored();
  const draft = new Draft(text && JSON.parse(text));
  for (const patch of patches) draft.apply(patch);
  return draft.stringify();
}
