import type { SQLOutputValue } from "node:sqlite";
import type { DeviceStore, StoreChange, StoredValue } from "../store/device_store.ts";
import { prefixEnd } from "../store/prefix_end.ts";
import { type DeviceFile, TABLES } from "./device_file.ts";

/** Keys are UTF-16, high byte first: any string survives that, and sorts as it does in JavaScript. */
function encodeKey(key: string): Uint8Array {
  const bytes = new Uint8Array(2 * key.length);
  for (let i = 0; i < key.length; i++) {
    const unit = key.charCodeAt(i);
    bytes[2 * i] = unit >> 8;
    bytes[2 * i + 1] = unit;
  }
  return bytes;
}

function decodeKey(bytes: Uint8Array): string {
  let key = "";
  for (let i = 0; i < bytes.length; i += 2) {
    key += String.fromCharCode(bytes[i] << 8 | bytes[i + 1]);
  }
  return key;
}

/** Text is cut at a NUL and loses its lone surrogates, so such a string is stored as JSON. */
function encodeValue(value: StoredValue): [value: StoredValue, isEscaped: number] {
  const needsEscape = typeof value === "string" && (value.includes("\0") || !value.isWellFormed());
  return needsEscape ? [JSON.stringify(value), 1] : [value, 0];
}

function decodeValue({ value, is_escaped }: Record<string, SQLOutputValue>): StoredValue {
  return is_escaped ? JSON.parse(value as string) : value as StoredValue;
}

/** One store among those in a file. */
export class SqliteDeviceStore implements DeviceStore {
  readonly #file: DeviceFile;
  readonly #name: string;
  readonly #beforeErase: () => Promise<void>;

  /** Messages can hold what is to be erased, so `beforeErase` lets the other tabs read theirs. */
  constructor(file: DeviceFile, name: string, beforeErase: () => Promise<void>) {
    this.#file = file;
    this.#name = name;
    this.#beforeErase = beforeErase;
  }

  get(keys: readonly string[]): Promise<(StoredValue | undefined)[]> {
    return this.#file.transact("DEFERRED", () => keys.map((key) => this.#get(key)));
  }

  scan(prefix: string): Promise<[key: string, value: StoredValue][]> {
    const [inRange, ...range] = this.#rangeOf(prefix);
    return this.#file.transact(
      "DEFERRED",
      () =>
        this.#file.sql(`SELECT key, value, is_escaped FROM rows WHERE ${inRange} ORDER BY key`)
          .all(...range)
          .map((row) => [decodeKey(row.key as Uint8Array), decodeValue(row)]),
    );
  }

  async write(change: StoreChange): Promise<boolean> {
    const write = (rebuilds: boolean) =>
      this.#file.transact("IMMEDIATE", () => this.#write(change, rebuilds));
    if (change.erase.length === 0) return await write(false);
    await this.#beforeErase();
    // Without room for a copy of the table, the rows must still go.
    return await write(true).catch((error) =>
      error.code === "full" ? write(false) : Promise.reject(error)
    );
  }

  close(): void {
    this.#file.close();
  }

  #write({ unless, erase, entries }: StoreChange, rebuilds: boolean): boolean {
    const file = this.#file;
    if (unless.some((key) => this.#get(key) !== undefined)) return false;
    for (const prefix of erase) {
      const [inRange, ...range] = this.#rangeOf(prefix);
      file.sql(`DELETE FROM rows WHERE ${inRange}`).run(...range);
    }
    if (erase.length > 0) file.sql("DELETE FROM messages WHERE store = ?").run(this.#name);
    const put = file.sql("INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?)");
    const remove = file.sql("DELETE FROM rows WHERE store = ? AND key = ?");
    for (const [key, value] of entries) {
      if (value === undefined) remove.run(this.#name, encodeKey(key));
      else put.run(this.#name, encodeKey(key), ...encodeValue(value));
    }
    if (rebuilds) this.#rebuildTables();
    return true;
  }

  /**
   * `secure_delete` overwrites a row and a freed page, but not the copy that a row leaves in the unused
   * part of a page when SQLite moves it. So every page is freed. `VACUUM` would need wider permissions.
   */
  #rebuildTables(): void {
    for (const [name, columns] of Object.entries(TABLES)) {
      this.#file.run(`CREATE TABLE copy ${columns}`);
      this.#file.run(`INSERT INTO copy SELECT * FROM ${name}`);
      this.#file.run(`DROP TABLE ${name}`);
      this.#file.run(`ALTER TABLE copy RENAME TO ${name}`);
    }
  }

  #get(key: string): StoredValue | undefined {
    const row = this.#file.sql("SELECT value, is_escaped FROM rows WHERE store = ? AND key = ?")
      .get(this.#name, encodeKey(key));
    return row && decodeValue(row);
  }

  /** The condition for the keys that start with `prefix`, and its parameters. */
  #rangeOf(prefix: string): [condition: string, ...parameters: StoredValue[]] {
    const end = prefixEnd(prefix);
    return end === undefined
      ? ["store = ? AND key >= ?", this.#name, encodeKey(prefix)]
      : ["store = ? AND key >= ? AND key < ?", this.#name, encodeKey(prefix), encodeKey(end)];
  }
}
