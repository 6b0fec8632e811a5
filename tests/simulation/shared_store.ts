import type { DatabaseSync } from "node:sqlite";
import type { DID } from "../../protocol/identity/did.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import type { Changes, Expiry, Store } from "../../storage/server/store/store.ts";
import type { Leasebook } from "./memory_arbiter.ts";

/** SQLite, with the rules for eras and marks that PostgreSQL has for the servers that share it. */
export class SharedStore {
  readonly #store: SqliteStore;
  readonly #book: Leasebook;

  constructor(db: DatabaseSync, book: Leasebook) {
    this.#store = new SqliteStore(db);
    this.#book = book;
    book.period = this.#store.facts.period;
  }

  /** For a server that starts now. No retention period goes back, and it expires only in the spaces that it owns. */
  open(owns: (space: DID) => boolean): Store {
    const [store, book] = [this.#store, this.#book];
    const own = {
      facts: { ...store.facts, period: book.period },
      write: (changes: Changes) =>
        store.write({
          ...changes,
          watermarks: changes.watermarks.map((row) => ({
            ...row,
            mark: { ...row.mark, era: Math.max(row.mark.era, book.period.number) },
          })),
        }),
      readIdleSessions: async (horizon: number) =>
        (await store.readIdleSessions(horizon)).filter(({ space }) => owns(space)),
      expire: (expiry: Expiry) => {
        if (expiry.period.number > book.period.number) book.period = expiry.period;
        return store.expire({ ...expiry, period: book.period });
      },
    };
    return new Proxy(store, {
      get: (_, name: keyof Store) =>
        own[name as keyof typeof own] ?? (store[name] as () => unknown).bind(store),
    });
  }
}
