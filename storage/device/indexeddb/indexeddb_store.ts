import { type IDBPDatabase, unwrap } from "idb";
import type { DeviceStore, StoreChange, StoredValue } from "../store/device_store.ts";
import { prefixEnd } from "../store/prefix_end.ts";
import { Connection, ROWS } from "./connection.ts";
import type { KeyRanges, ObjectStore, Request } from "./indexeddb_types.ts";

/**
 * After an explicit `commit`, Firefox stores a transaction even though one of its requests has failed.
 * Only Chromium, which freezes tabs in the middle of transactions, is known to abort it.
 */
const COMMIT_HEEDS_FAILURES = "userAgentData" in navigator;

function rangeOf(prefix: string): object {
  const { IDBKeyRange } = globalThis as unknown as { IDBKeyRange: KeyRanges };
  const end = prefixEnd(prefix);
  return end === undefined
    ? IDBKeyRange.lowerBound(prefix)
    : IDBKeyRange.bound(prefix, end, false, true);
}

/**
 * Runs one transaction whose requests are all made at once, so that a frozen tab holds nobody up.
 * The requests are the browser's own, since a promise for each would cost more than the request.
 */
function transact<T>(
  db: IDBPDatabase,
  mode: "readonly" | "readwrite",
  request: (rows: ObjectStore) => T,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const transaction = unwrap(db).transaction(ROWS, mode, { durability: "strict" });
    transaction.onabort = () => reject(transaction.error ?? new Error("it was aborted"));
    try {
      const requests = request(transaction.objectStore(ROWS));
      transaction.oncomplete = () => resolve(requests);
      if (mode === "readonly" || COMMIT_HEEDS_FAILURES) transaction.commit();
    } catch (error) {
      reject(error);
      transaction.abort();
    }
  });
}

async function write(db: IDBPDatabase, { unless, erase, entries }: StoreChange): Promise<boolean> {
  const checks: Request[] = [];
  try {
    await transact(db, "readwrite", (rows) => {
      // An `add` fails if its key exists, and takes the transaction with it.
      for (const key of unless) {
        checks.push(rows.add("", key));
        rows.delete(key);
      }
      for (const prefix of erase) rows.delete(rangeOf(prefix));
      for (const [key, value] of entries) {
        if (value === undefined) rows.delete(key);
        // A view would be stored with the whole of its buffer.
        else if (typeof value === "string" || value.length === value.buffer.byteLength) {
          rows.put(value, key);
        } else rows.put(value.slice(), key);
      }
    });
    return true;
  } catch (error) {
    const hasFailed = (check: Request) =>
      check.readyState === "done" && check.error?.name === "ConstraintError";
    if (checks.some(hasFailed)) return false;
    throw error;
  }
}

/** The IndexedDB database `name` as a store. Its first call opens it, or makes it. */
export function indexedDbStore(name: string): DeviceStore {
  const connection = new Connection(name);
  const read = <T>(request: (rows: ObjectStore) => Request[]) =>
    connection.use(async (db) =>
      (await transact(db, "readonly", request)).map(({ result }) => result) as T
    );
  return {
    get: (keys) => read((rows) => keys.map((key) => rows.get(key))),
    async scan(prefix) {
      const range = rangeOf(prefix);
      const [keys, values] = await read<[string[], StoredValue[]]>((
        rows,
      ) => [rows.getAllKeys(range), rows.getAll(range)]);
      return keys.map((key, i) => [key, values[i]]);
    },
    write: (change) => connection.use((db) => write(db, change)),
    close: () => connection.close(),
  };
}
