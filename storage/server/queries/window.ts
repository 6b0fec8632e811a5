import { ABSENT, type Version } from "../../../protocol/document/commit.ts";
import { LimitError, quote } from "../../../protocol/errors/errors.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { KeyRange, Plan } from "../../../protocol/query/plan.ts";
import { TOP } from "../../../protocol/query/sort_key.ts";
import type { Context } from "../rounds/context.ts";
import { countWithin } from "../cache/read_some.ts";
import type { Document, Space } from "../cache/space.ts";
import { type IndexRequest, loadCatalog } from "./index_builder.ts";
import { BY_ID, indexName } from "./indexes.ts";

export interface Row {
  readonly id: string;
  /** Its place in the query's order. */
  readonly key: string;
  readonly version: Version;
  readonly value: Json;
  readonly size: number;
}

/** A collection of up to this many is read whole, and gets no index. */
const SMALL = 256;
/** How much one attempt to fill a window may read, where the index does not decide every condition. */
const MAX_SCANNED = 10_000;
const MAX_SCANNED_BYTES = 64 * 2 ** 20;

/** The first items of a query's result, and one more. It is complete for every key below its horizon. */
export class ResultWindow {
  /** In order. */
  rows: Row[] = [];
  readonly index: IndexRequest;
  readonly plan: Plan;
  #horizon: string;

  constructor(space: Space, collection: string, plan: Plan) {
    const fields = [...plan.equal, ...plan.order];
    this.index = { space, collection, fields, name: indexName(space.did, collection, fields) };
    this.plan = plan;
    this.#horizon = plan.range[0];
  }

  /** Whether there may be items that it needs, and that only the store has. */
  get isShort(): boolean {
    return this.rows.length <= this.plan.limit && this.#horizon < this.plan.range[1];
  }

  /** The places in the order at which an item would belong in it, if it met the conditions. */
  get covered(): KeyRange {
    return [this.plan.range[0], this.#horizon];
  }

  /** Takes the new states of items, which need not belong in it. */
  put(items: readonly Omit<Row, "key">[]): void {
    const ids = new Set(items.map(({ id }) => id));
    const rows = this.rows.filter(({ id }) => !ids.has(id));
    for (const item of items) {
      const key = item.version === ABSENT ? undefined : this.plan.keyOf(item.id, item.value);
      if (key !== undefined && key < this.#horizon) rows.push({ ...item, key });
    }
    rows.sort((a, b) => a.key < b.key ? -1 : 1);
    this.#horizon = rows[this.plan.limit + 1]?.key ?? this.#horizon;
    this.rows = rows.slice(0, this.plan.limit + 1);
  }

  /** Reads on from the horizon until it is not short. Returns `false` if its index has to be built first. */
  async fill(context: Context): Promise<boolean> {
    const { space, collection, name } = this.index;
    const { prefixes, range: [, end], limit, unindexed } = this.plan;
    const byId = indexName(space.did, collection, BY_ID);
    const budget = { items: MAX_SCANNED, bytes: MAX_SCANNED_BYTES };
    if (
      name !== byId &&
      !((await loadCatalog(context, space, collection)).draft.peek([name, "ready"]))
    ) {
      const [all] = await context.store.scanIndex({
        index: byId,
        ranges: [["", TOP]],
        limit: SMALL + 1,
      });
      const documents = all.length > SMALL ? undefined : await this.#heads(context, all);
      if (!documents || countWithin(documents, MAX_SCANNED_BYTES / 4) < documents.length) {
        return false;
      }
      await this.#take(context, documents, end);
    }
    while (this.isShort) {
      const wanted = Math.max(limit + 1 - this.rows.length, unindexed.length > 0 ? SMALL : 0);
      const scans = await context.store.scanIndex({
        index: name,
        ranges: prefixes.map((prefix) => [prefix + this.#horizon, prefix + end]),
        limit: wanted,
      });
      const found = scans.flatMap((scan, i) =>
        scan.map(({ item, key }) => ({ item, key: key.slice(prefixes[i].length) }))
      )
        .sort((a, b) => a.key < b.key ? -1 : 1);
      const documents = await this.#heads(context, found.slice(0, wanted));
      budget.bytes -= documents.reduce((sum, { size }) => sum + size, 0);
      if (budget.items <= 0 || budget.bytes < 0) throw this.#tooMuch();
      budget.items -= documents.length;
      await this.#take(
        context,
        documents,
        found.length < wanted ? end : `${found[wanted - 1].key}!`,
      );
    }
    return true;
  }

  async #heads({ cache }: Context, entries: readonly { item: string }[]): Promise<Document[]> {
    const documents = entries.map(({ item }) =>
      cache.document(this.index.space, this.index.collection + item)
    );
    await cache.loadHeads(documents);
    return documents;
  }

  async #take({ cache }: Context, documents: readonly Document[], horizon: string): Promise<void> {
    await cache.loadBodies(documents);
    this.#horizon = horizon;
    this.put(
      documents.map(({ key, version, size, draft }) => ({
        id: key.slice(this.index.collection.length),
        version: version!,
        size,
        value: draft.value!,
      })),
    );
  }

  #tooMuch(): LimitError {
    const [field] = this.plan.unindexed;
    if (field === undefined) return tooLarge(MAX_SCANNED_BYTES);
    const message =
      `The query reads more than ${MAX_SCANNED} items, or ${MAX_SCANNED_BYTES} bytes, to fill its page: order it by ${
        quote(field)
      } first, or narrow it with an equality`;
    return new LimitError(message, { code: "queryScan", max: MAX_SCANNED });
  }
}

export function tooLarge(max: number): LimitError {
  return new LimitError(`The query's page is larger than ${max} bytes: lower its limit`, {
    code: "queryBytes",
    max,
  });
}
