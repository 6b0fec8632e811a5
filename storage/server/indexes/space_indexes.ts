import type { Patch } from "../../../protocol/json/patch.ts";
import { TOP } from "../../../protocol/query/sort_key.ts";
import type { Document, Space } from "../cache/space.ts";
import { commitOwn } from "../commit/own_commit.ts";
import type { Context } from "../rounds/context.ts";
import type { EntryChange, IndexEntry } from "../store/store.ts";
import { noteLedger } from "./entry_changes.ts";
import {
  allowanceOf,
  chargeOf,
  type IndexRecord,
  type Ledger,
  LEDGER_KEY,
} from "./index_ledger.ts";
import { type Catalog, catalogKey, SLICE_ITEMS } from "./indexes.ts";

export async function loadCatalog(
  context: Context,
  space: Space,
  collection: string,
): Promise<Catalog> {
  return (await context.cache.loadDocument(space, catalogKey(collection))).draft.value as Catalog ??
    {};
}

/** A space's ledger, catalogs and entries, for the length of one task. */
export class SpaceIndexes {
  readonly context: Context;
  readonly space: Space;
  readonly #ledger: Document;

  static async load(context: Context, space: Space): Promise<SpaceIndexes> {
    return new SpaceIndexes(context, space, await context.cache.loadDocument(space, LEDGER_KEY));
  }

  private constructor(context: Context, space: Space, ledger: Document) {
    this.context = context;
    this.space = space;
    this.#ledger = ledger;
  }

  get ledger(): Ledger {
    return this.#ledger.draft.value as Ledger ?? {};
  }

  get allowance(): number {
    return allowanceOf(this.context.settings.limits);
  }

  /** What all its indexes take from the allowance. One that is dropped counts until it is cleared. */
  get total(): number {
    return Object.keys(this.ledger).reduce((sum, name) => sum + this.chargeOf(name), 0);
  }

  /** The name of an index whose entries are yet to be deleted. */
  get dropped(): string | undefined {
    return Object.entries(this.ledger).find(([, { dropped }]) => dropped)?.[0];
  }

  readonly chargeOf = (name: string): number =>
    chargeOf(this.ledger[name], this.context.settings.limits);

  catalog(collection: string): Promise<Catalog> {
    return loadCatalog(this.context, this.space, collection);
  }

  /** Commits changes to the ledger. */
  record(records: Ledger): Promise<void> {
    const patch: Patch = Object.entries(records).map(([name, record]) => ["set", [name], record]);
    return this.#commit([[LEDGER_KEY, patch]]);
  }

  /** Commits an index's record together with its entry in its catalog, which must be loaded. */
  declare(name: string, record: IndexRecord, entry: Catalog[string]): Promise<void> {
    return this.#commit([
      [LEDGER_KEY, [["set", [name], record]]],
      [catalogKey(record.collection), [["set", [name], entry]]],
    ]);
  }

  /** Takes an index out of use. Its entries stay until `clearSome` has deleted them. */
  async drop(name: string): Promise<void> {
    const { collection } = this.ledger[name];
    await this.#commit([
      [LEDGER_KEY, [["set", [name, "dropped"], true]]],
      [catalogKey(collection), without(await this.catalog(collection), name)],
    ]);
  }

  /** Deletes a slice of a dropped index's entries, or its record if it has none left. */
  async clearSome(index: string): Promise<void> {
    const found = await this.scan(index, "", 2 * SLICE_ITEMS);
    if (found.length > 0) await this.write(found.map(({ key }) => ({ index, key, item: null })));
    else await this.#commit([[LEDGER_KEY, without(this.ledger, index)]]);
  }

  async scan(index: string, from: string, limit: number): Promise<Omit<IndexEntry, "index">[]> {
    return (await this.context.store.scanIndex({ index, ranges: [[from, TOP]], limit }))[0];
  }

  write(entries: readonly EntryChange[]): Promise<void> {
    const { did: space, bytes } = this.space;
    // Naming the space makes the write fail if this server has given it up meanwhile.
    return this.context.store.write({
      documents: [],
      watermarks: [],
      spaces: [{ space, bytes }],
      entries,
    });
  }

  #commit(writes: readonly (readonly [key: string, Patch])[]): Promise<void> {
    return commitOwn(this.context, (stage, space) =>
      stage.applyOwn(space, (attempt) => {
        attempt.isExempt = true;
        noteLedger(attempt.document(LEDGER_KEY));
        for (const [key, patch] of writes) attempt.write(key, patch);
      }), { spaces: [this.space] });
  }
}

/** Removes a member from a document, or the document with its last. */
function without(document: object, name: string): Patch {
  return [["delete", Object.keys(document).some((other) => other !== name) ? [name] : []]];
}
