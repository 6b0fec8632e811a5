import { LimitError } from "../../../protocol/errors/errors.ts";
import { keyOfItem } from "../../../protocol/query/sort_key.ts";
import { readSome } from "../cache/read_some.ts";
import type { IndexEntry } from "../store/store.ts";
import { entryBytes, newRecord } from "./index_ledger.ts";
import { adopt, freeSome } from "./index_upkeep.ts";
import type { IndexUsers } from "./index_users.ts";
import { BY_ID, indexName, type IndexRequest, SLICE_BYTES, WRITTEN_ITEMS } from "./indexes.ts";
import type { SpaceIndexes } from "./space_indexes.ts";

/** How many a collection can have. Each costs every write to it an entry. */
const MAX_INDEXES = 16;

/** A step stops at this many bytes of entries. */
const WRITTEN_BYTES = 2 ** 15;

/** A build records its size each time that it has written this much of the space's allowance. */
const RECORDED_SHARE = 1 / 256;

const tooMany = (): LimitError =>
  new LimitError(
    `The collection is building ${MAX_INDEXES} indexes already: ask again later, or have queries filter and sort by the same fields`,
    { code: "indexes", max: MAX_INDEXES },
  );

/** Builds one index in steps, while its collection goes on being written. */
export class IndexBuilder {
  readonly #request: IndexRequest;
  readonly #users: IndexUsers;
  /** Where in the collection to go on from, once the index is in its catalog. */
  #from: string | undefined;
  #unrecorded = 0;

  constructor(request: IndexRequest, users: IndexUsers) {
    this.#request = request;
    this.#users = users;
  }

  /** Does the next step. Returns `false` once the index is ready, unwanted or dropped. */
  async step(indexes: SpaceIndexes): Promise<boolean> {
    const { collection, name } = this.#request;
    if (!this.#users.isInUse(name)) return false;
    const catalog = await indexes.catalog(collection);
    if (this.#from === undefined) return !catalog[name]?.ready && await this.#declare(indexes);
    // It made way for another, or its home space was deleted, and writes since have passed it by.
    if (!catalog[name] || !indexes.ledger[name]) return false;
    if (indexes.total <= indexes.allowance) return await this.#fill(indexes, this.#from);
    await freeSome(indexes, this.#users, name);
    return true;
  }

  async #declare(indexes: SpaceIndexes): Promise<true> {
    const { collection, name, fields } = this.#request;
    await adopt(indexes, collection);
    const others = Object.keys(await indexes.catalog(collection)).filter((other) => other !== name);
    if (indexes.ledger[name]?.dropped) await indexes.clearSome(name);
    else if (indexes.total > indexes.allowance && !indexes.ledger[name]) {
      await freeSome(indexes, this.#users);
    } else {
      if (others.length >= MAX_INDEXES) {
        const crowd = { indexes: others, sizeOf: () => 1, error: tooMany() };
        await indexes.drop(this.#users.makeWay(crowd, name));
      }
      const record = newRecord(collection, fields, indexes.context.clock.now());
      await indexes.declare(name, { ...record, measured: 0 }, { fields, ready: false });
      this.#from = "";
    }
    return true;
  }

  /** Indexes the next items, past the cache. Returns whether there is more to do. */
  async #fill(indexes: SpaceIndexes, from: string): Promise<boolean> {
    const { space: { did }, collection, name, fields } = this.#request;
    const found = await indexes.scan(indexName(did, collection, BY_ID), from, WRITTEN_ITEMS);
    const isLast = found.length === 0;
    if (this.#unrecorded > (isLast ? 0 : RECORDED_SHARE * indexes.allowance)) {
      const { measured, ...rest } = indexes.ledger[name];
      const record = { ...rest, measured: (measured ?? 0) + this.#unrecorded };
      this.#unrecorded = 0;
      await indexes.record({ [name]: record });
      return true;
    }
    if (isLast) {
      await indexes.declare(name, indexes.ledger[name], { fields, ready: true });
      return false;
    }
    const addresses = found.map(({ item }) => ({ space: did, key: collection + item }));
    const texts = await readSome(indexes.context.store, addresses, SLICE_BYTES);
    const entries: IndexEntry[] = [];
    let bytes = 0;
    for (let i = 0; i < texts.length && bytes < WRITTEN_BYTES; i++) {
      const { item } = found[i];
      entries.push({ index: name, item, key: keyOfItem(fields, item, JSON.parse(texts[i])) });
      bytes += entryBytes(entries[i]);
    }
    await indexes.write(entries);
    this.#unrecorded += bytes;
    this.#from = `${found[entries.length - 1].key}!`;
    return true;
  }
}
