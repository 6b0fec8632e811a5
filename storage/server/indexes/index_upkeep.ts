// The chores that keep a space's indexes within their allowance, and remove those that nobody needs.
import { LimitError } from "../../../protocol/errors/errors.ts";
import { entryBytes, type IndexRecord, newRecord } from "./index_ledger.ts";
import type { IndexUsers } from "./index_users.ts";
import { SLICE_ITEMS } from "./indexes.ts";
import type { SpaceIndexes } from "./space_indexes.ts";

/** Near the allowance, an index is measured again once it may have grown by this much. */
const DOUBTFUL_GROWTH = 1 / 4;

/** What has happened to an index since its record was written. */
export interface IndexNote {
  readonly name: string;
  readonly collection: string;
  grown: number;
  isUsed: boolean;
}

/** Enters in the ledger those of a collection's indexes that were built before there was one. */
export async function adopt(indexes: SpaceIndexes, collection: string): Promise<void> {
  const now = indexes.context.clock.now();
  const records = Object.entries(await indexes.catalog(collection))
    .filter(([name]) => !indexes.ledger[name])
    .map(([name, { fields }]) => [name, newRecord(collection, fields, now)]);
  if (records.length > 0) await indexes.record(Object.fromEntries(records));
}

/** One step towards the allowance. It throws if `wanted` is the index that must go. */
export function freeSome(indexes: SpaceIndexes, users: IndexUsers, wanted?: string): Promise<void> {
  const { dropped, ledger, allowance: max } = indexes;
  if (dropped) return indexes.clearSome(dropped);
  const error = new LimitError(
    `The query needs an index, and the space's indexes would take more than ${max} bytes: filter and sort by fewer or shorter fields`,
    { code: "indexBytes", max },
  );
  const oldestFirst = Object.keys(ledger).sort((a, b) => ledger[a].used - ledger[b].used);
  return indexes.drop(
    users.makeWay({ indexes: oldestFirst, sizeOf: indexes.chargeOf, error }, wanted),
  );
}

/** One pass over a space's indexes, in steps. */
export class IndexUpkeep {
  readonly #users: IndexUsers;
  readonly #notes: IndexNote[];
  readonly #abandoned: Set<string>;
  #hasJustRecorded = false;
  #measuring: { name: string; from: string; bytes: number; grown: number } | undefined;

  /** It empties `notes` and `abandoned`, the indexes whose builds have stopped, as it deals with them. */
  constructor(users: IndexUsers, notes: IndexNote[], abandoned: Set<string>) {
    this.#users = users;
    this.#notes = notes;
    this.#abandoned = abandoned;
  }

  /** Does the next step. Returns whether there was one. */
  async step(indexes: SpaceIndexes): Promise<boolean> {
    // Notes can keep coming, so they take turns with the other chores.
    const notes = this.#hasJustRecorded ? undefined : this.#recordNotes(indexes);
    this.#hasJustRecorded = !!notes;
    const chore = notes ?? this.#dropAbandoned(indexes) ?? this.#expire(indexes) ??
      this.#measure(indexes) ?? this.#free(indexes) ?? this.#recordNotes(indexes);
    await chore;
    return !!chore;
  }

  #recordNotes(indexes: SpaceIndexes): Promise<void> | undefined {
    const now = indexes.context.clock.now();
    const records: Record<string, IndexRecord> = {};
    while (this.#notes.length > 0) {
      const { name, collection, grown, isUsed } = this.#notes.at(-1)!;
      const record: IndexRecord | undefined = records[name] ?? indexes.ledger[name];
      if (!record && Object.keys(records).length > 0) break;
      this.#notes.pop();
      if (!record) return adopt(indexes, collection);
      records[name] = { ...record, grown: record.grown + grown, used: isUsed ? now : record.used };
    }
    return Object.keys(records).length > 0 ? indexes.record(records) : undefined;
  }

  #dropAbandoned(indexes: SpaceIndexes): Promise<void> | undefined {
    for (const name of this.#abandoned) {
      this.#abandoned.delete(name);
      const record = indexes.ledger[name];
      if (!record || record.dropped || this.#users.isInUse(name)) continue;
      return indexes.catalog(record.collection)
        .then((catalog) => catalog[name]?.ready ? undefined : indexes.drop(name));
    }
  }

  #expire(indexes: SpaceIndexes): Promise<void> | undefined {
    const { clock, settings } = indexes.context;
    const horizon = clock.now() - settings.timing.indexLifetime;
    for (const [name, record] of Object.entries(indexes.ledger)) {
      if (record.dropped || record.used >= horizon) continue;
      if (!this.#users.isInUse(name)) return indexes.drop(name);
      return indexes.record({ [name]: { ...record, used: clock.now() } });
    }
  }

  #free(indexes: SpaceIndexes): Promise<void> | undefined {
    if (indexes.dropped || indexes.total > indexes.allowance) return freeSome(indexes, this.#users);
  }

  /** What is written to an index counts as growth, so its record can overstate it. */
  #measure(indexes: SpaceIndexes): Promise<void> | undefined {
    if (!this.#measuring) {
      const isCrowded = indexes.total > indexes.allowance / 2;
      const doubtful = Object.entries(indexes.ledger).find(([, { dropped, measured, grown }]) =>
        !dropped && (measured === null || (isCrowded && grown > DOUBTFUL_GROWTH * measured))
      );
      if (!doubtful) return undefined;
      this.#measuring = { name: doubtful[0], from: "", bytes: 0, grown: doubtful[1].grown };
    }
    return this.#measureSome(indexes);
  }

  async #measureSome(indexes: SpaceIndexes): Promise<void> {
    const progress = this.#measuring!;
    const { name: index } = progress;
    const found = await indexes.scan(index, progress.from, 4 * SLICE_ITEMS);
    for (const entry of found) progress.bytes += entryBytes({ index, ...entry });
    if (found.length > 0) return void (progress.from = `${found.at(-1)!.key}!`);
    this.#measuring = undefined;
    const record = indexes.ledger[index];
    if (!record) return;
    const grown = Math.max(0, record.grown - progress.grown);
    await indexes.record({ [index]: { ...record, measured: progress.bytes, grown } });
  }
}
