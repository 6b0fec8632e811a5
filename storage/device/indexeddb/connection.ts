import { type IDBPDatabase, openDB, unwrap } from "idb";
import { messageOf, PosternError } from "../../../protocol/errors/errors.ts";
import { type StoreFailure, storeFailure } from "../store/store_errors.ts";

/** The version of the object stores. A new format of their rows needs no new one. */
const VERSION = 1;
export const ROWS = "rows";
/** An empty object store has this and a random id as its name, which tells a database from its successor. */
const ID = "id ";

const FAILURES: Record<string, StoreFailure | undefined> = {
  QuotaExceededError: "full",
  VersionError: "format",
  NotReadableError: "damaged",
  NotFoundError: "damaged",
  DataError: "damaged",
};

function toStoreError(thrown: unknown, otherwise: StoreFailure): PosternError {
  if (thrown instanceof PosternError) return thrown;
  return storeFailure(FAILURES[(thrown as Error)?.name] ?? otherwise, messageOf(thrown));
}

/**
 * A connection to one database. It is open only for calls that follow each other at once, since that of a
 * frozen tab would block a deletion or an upgrade. Opening costs about a millisecond.
 */
export class Connection {
  readonly #name: string;
  #id: string | undefined;
  #opening: Promise<IDBPDatabase> | undefined;
  #jobs = 0;
  #idle: ReturnType<typeof setTimeout> | undefined;
  #isClosed = false;

  constructor(name: string) {
    this.#name = name;
  }

  /** Jobs start in the order of the calls. It rejects with a `StoreError`. */
  async use<T>(job: (db: IDBPDatabase) => Promise<T>): Promise<T> {
    if (this.#isClosed) throw storeFailure("device", "it was closed");
    this.#jobs++;
    clearTimeout(this.#idle);
    try {
      return await job(await (this.#opening ??= this.#open()));
    } catch (thrown) {
      // The browser may have cut the connection without a word.
      this.#disconnect();
      throw toStoreError(thrown, this.#id ? "device" : "open");
    } finally {
      if (--this.#jobs === 0) this.#idle = setTimeout(() => this.#disconnect());
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#disconnect();
  }

  /** Transactions that have begun are finished first. */
  #disconnect(): void {
    this.#opening?.then((db) => db.close(), () => {});
    this.#opening = undefined;
  }

  async #open(): Promise<IDBPDatabase> {
    let wasDeleted = false;
    const db = await openDB(this.#name, VERSION, {
      upgrade: (db, _from, _to, transaction) => {
        transaction.done.catch(() => {});
        wasDeleted = this.#id !== undefined;
        if (wasDeleted) return transaction.abort();
        db.createObjectStore(ROWS);
        db.createObjectStore(ID + crypto.randomUUID());
        unwrap(transaction).commit();
      },
      blocking: () => this.#disconnect(),
      terminated: () => this.#disconnect(),
    }).catch((error) => Promise.reject(wasDeleted ? storeFailure("evicted") : error));
    const id = [...db.objectStoreNames].find((name) => name.startsWith(ID));
    if (id && id === (this.#id ??= id)) return db;
    db.close();
    throw id ? storeFailure("evicted") : storeFailure("damaged", "an object store is missing");
  }
}
