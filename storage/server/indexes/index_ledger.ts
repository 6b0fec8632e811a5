// A space's ledger says what each index that a query has asked for takes, and when it was last used.
import type { DID } from "../../../protocol/identity/did.ts";
import type { Limits } from "../../../protocol/errors/limits.ts";
import { jsonSize } from "../cache/json_size.ts";
import type { IndexEntry } from "../store/store.ts";
import type { CatalogField } from "./item_keys.ts";

export type IndexRecord = {
  readonly collection: string;
  /** The bytes that describe it, here and in its catalog. */
  readonly description: number;
  /** Its entries' bytes when they were last counted, or `null` if they never were. */
  readonly measured: number | null;
  /** The bytes of the entries written since, some of which replaced others. */
  readonly grown: number;
  readonly used: number;
  /** It has left its catalog, and its entries are being deleted. */
  readonly dropped?: true;
};

/** By the indexes' names. */
export type Ledger = Readonly<Record<string, IndexRecord>>;

/** The key of the document, which no client can name, that holds the ledger. */
export const LEDGER_KEY = "!indexes";

/** The index of the spaces that have a ledger, by the earliest last use of any of their indexes. */
export const BY_LAST_USE = "!indexed spaces";

/**
 * The index of the collections whose indexes are older than ledgers. A store's migration fills it. An item
 * is a space and a collection, with a blank between them.
 */
export const UNLISTED_CATALOGS = "!unlisted catalogs";

/** A space's indexes may take this many times its `spaceBytes`. */
const ALLOWANCE = 4;
/** This bounds the length of a ledger. */
const MOST_INDEXES = 4_096;
/** Descriptions are documents, which count towards `spaceBytes`. They can take this much of it. */
const DESCRIPTIONS_SHARE = 1 / 64;

export function allowanceOf({ spaceBytes }: Limits): number {
  return ALLOWANCE * spaceBytes;
}

/** What an index takes from its space's allowance. */
export function chargeOf({ description, measured, grown }: IndexRecord, limits: Limits): number {
  return Math.max(
    (measured ?? 0) + grown + description * ALLOWANCE / DESCRIPTIONS_SHARE,
    allowanceOf(limits) / MOST_INDEXES,
  );
}

export function newRecord(
  collection: string,
  fields: readonly CatalogField[],
  used: number,
): IndexRecord {
  const description = 200 + 2 * jsonSize(collection) + jsonSize(fields);
  return { collection, description, measured: null, grown: 0, used };
}

/** What an entry can take on disk. PostgreSQL has it twice, and SQLite's pages can be half empty. */
export function entryBytes({ index, item, key }: IndexEntry): number {
  return 2 * (index.length + jsonSize(item) + key.length + 16);
}

export function timeKey(time: number): string {
  return Math.max(0, Math.floor(time)).toString(16).padStart(12, "0");
}

/** A space's key in `BY_LAST_USE`, if it has one. */
export function lastUseKey(space: DID, ledger: Ledger = {}): string | undefined {
  const times = Object.values(ledger).map(({ used, dropped }) => dropped ? 0 : used);
  return times.length > 0 ? timeKey(Math.min(...times)) + space : undefined;
}
