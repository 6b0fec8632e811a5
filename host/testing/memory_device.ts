import type { Json } from "../../protocol/json/json.ts";
import type { DevicePlatform, StoredValue } from "../../storage/device/store/device_store.ts";

/** A device in memory, which outlives the clients that use it. */
export class MemoryDevice {
  readonly #rows = new Map<string, StoredValue>();
  /** The tab that holds each lock. */
  readonly #locks = new Map<string, object>();
  readonly #listeners = new Map<object, (message: Json) => void>();

  open(): DevicePlatform {
    const [rows, locks, listeners] = [this.#rows, this.#locks, this.#listeners];
    const tab = {};
    const keysUnder = (prefix: string) => [...rows.keys()].filter((key) => key.startsWith(prefix));
    const unlock = (name: string) => void (locks.get(name) === tab && locks.delete(name));
    return {
      store: {
        get: (keys) => Promise.resolve(keys.map((key) => rows.get(key))),
        scan: (prefix) =>
          Promise.resolve(keysUnder(prefix).sort().map((key) => [key, rows.get(key)!])),
        write({ unless, erase, entries }) {
          if (unless.some((key) => rows.has(key))) return Promise.resolve(false);
          for (const key of erase.flatMap(keysUnder)) rows.delete(key);
          for (const [key, value] of entries) {
            if (value === undefined) rows.delete(key);
            else rows.set(key, value);
          }
          return Promise.resolve(true);
        },
        close() {},
      },
      tabs: {
        tryLock(name) {
          if (locks.has(name)) return Promise.resolve(undefined);
          locks.set(name, tab);
          return Promise.resolve(() => unlock(name));
        },
        post(message) {
          for (const other of listeners.keys()) {
            if (other !== tab) queueMicrotask(() => listeners.get(other)?.(message));
          }
        },
        listen: (listener) => void listeners.set(tab, listener),
        close() {
          listeners.delete(tab);
          for (const name of locks.keys()) unlock(name);
        },
      },
    };
  }
}
