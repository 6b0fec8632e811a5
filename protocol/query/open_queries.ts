import type { DocumentName } from "../document/document_name.ts";
import { SetMap } from "../util/set_map.ts";
import { itemOf } from "./items.ts";
import { collectionQueried } from "./page.ts";

const NONE: ReadonlySet<never> = new Set();

/** For one space on a client: which of its documents are queries, and which are items with unanswered writes. */
export class OpenQueries<Entry> {
  readonly #queries = new SetMap<DocumentName, Entry>();
  readonly #pending = new SetMap<DocumentName, Entry>();

  /** Call it for each document as it comes into use, and as it leaves. */
  track(name: DocumentName, entry: Entry, inUse: boolean): void {
    const collection = collectionQueried(name);
    if (collection) this.#queries[inUse ? "add" : "delete"](collection, entry);
  }

  /** Call it when a document's unanswered writes have changed. Returns the queries that may look different. */
  written(name: DocumentName, entry: Entry, isPending: boolean): Iterable<Entry> {
    const collection = itemOf(name)?.collection;
    if (!collection) return NONE;
    this.#pending[isPending ? "add" : "delete"](collection, entry);
    return this.#queries.get(collection);
  }

  pendingIn(collection: DocumentName): ReadonlySet<Entry> {
    return this.#pending.get(collection);
  }
}
