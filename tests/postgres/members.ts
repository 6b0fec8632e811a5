// Stores that share a database, without servers around them.
import { Database } from "../../storage/server/store/postgres/database.ts";
import { PostgresStore } from "../../storage/server/store/postgres/postgres_store.ts";

export const HOUR = 3_600_000;

export async function member(url: string, name = "a") {
  const store = await PostgresStore.open(url);
  await store.arbiter.join(name, HOUR);
  const standing = await store.arbiter.renew(HOUR);
  return Object.assign(store, { standing, [Symbol.asyncDispose]: () => store.close() });
}

/** Resolves once some statement is waiting for a lock. */
export async function blocked(url: string): Promise<void> {
  await using db = new Database(url);
  for (let tries = 0; tries < 50_000; tries++) {
    if ((await db.query("SELECT FROM pg_locks WHERE NOT granted")).length > 0) return;
  }
  throw new Error("Nothing was blocked");
}
