import type { DatabaseSync, StatementSync } from "node:sqlite";
import { ABSENT } from "../../../../protocol/document/commit.ts";
import type { Json } from "../../../../protocol/json/json.ts";
import { countWithin } from "../../cache/read_some.ts";
import type { Address, Head, ItemScan, ScannedItems } from "../store.ts";
import { prepareAll } from "./statements.ts";
import { rankOf } from "./listing.ts";

const RANGE = "FROM documents WHERE space = ? AND key > ? AND key <= ?";

const STATEMENTS = {
  measure: `SELECT count(*) AS count, total(size) AS bytes, max(key) AS last
    FROM (SELECT key, size ${RANGE} ORDER BY key LIMIT +?)`,
  // One text for the slice costs far less than a row for each item. Keys and values are JSON already.
  read: `SELECT group_concat(key || ',' || value) AS pairs ${RANGE}`,
};

/** The journal's documents in a space, and the means to read one. */
interface Recent {
  readonly recent: readonly (Address & Head)[];
  textOf(document: Address): string;
}

/** Reads a collection as ranges of the table of documents, with the journal's changes on top. */
export class ItemScans {
  readonly #sql: Record<keyof typeof STATEMENTS, StatementSync>;
  /** Each slice looks at all of the journal's documents, so their ranks are kept. */
  readonly #ranks = new WeakMap<Address, string>();

  constructor(db: DatabaseSync) {
    this.#sql = prepareAll(db, STATEMENTS);
  }

  read(scan: ItemScan, { recent, textOf }: Recent): ScannedItems {
    const { space, collection, after } = scan;
    // The JSON of each key in the collection sorts between these, since "0" follows "/".
    const stem = JSON.stringify(collection).slice(0, -2);
    const [from, end] = [after === undefined ? `${stem}/` : JSON.stringify(after), `${stem}0`];
    let next = this.#lastStored(scan, from, end);
    const changed = this.#within(recent, scan, next);
    const count = Math.min(scan.limit, countWithin(changed, scan.bytes));
    if (count < changed.length) next = changed[(changed.length = count) - 1].key;

    const { pairs } = this.#sql.read.get(space, from, JSON.stringify(next) ?? end)!;
    const stored: Json[] = JSON.parse(`[${pairs ?? ""}]`);
    const replaced = new Set(changed.map(({ key }) => key));
    const items: [string, Json][] = [];
    for (let i = 0; i < stored.length; i += 2) {
      const key = stored[i] as string;
      if (replaced.size > 0 && replaced.has(key)) continue;
      items.push([key.slice(collection.length), stored[i + 1]]);
    }
    for (const document of changed) {
      if (document.version === ABSENT) continue;
      items.push([document.key.slice(collection.length), JSON.parse(textOf(document))]);
    }
    return { items, next };
  }

  /** The key of the last row that fits in the slice, or `undefined` if all that are left do. */
  #lastStored({ space, limit, bytes }: ItemScan, from: string, end: string): string | undefined {
    for (;;) {
      const found = this.#sql.measure.get(space, from, end, limit) as
        & Record<"count" | "bytes", number>
        & { last: string };
      if (found.bytes <= bytes || found.count === 1) {
        return found.count < limit ? undefined : JSON.parse(found.last);
      }
      limit = Math.max(1, Math.floor(0.9 * found.count * bytes / found.bytes));
    }
  }

  /** Those of `recent` that are in the collection, after the scan's start and up to `last`, in order. */
  #within(recent: Recent["recent"], scan: ItemScan, last: string | undefined): (Address & Head)[] {
    const [low, high] = [scan.after, last].map((key) => key && rankOf(key));
    return recent.filter((document) => {
      const rank = this.#rankOf(document);
      return (!low || rank > low) && (!high || rank <= high) &&
        document.key.startsWith(scan.collection);
    }).sort((a, b) => this.#rankOf(a) < this.#rankOf(b) ? -1 : 1);
  }

  #rankOf(document: Address): string {
    let rank = this.#ranks.get(document);
    if (rank === undefined) this.#ranks.set(document, rank = rankOf(document.key));
    return rank;
  }
}
