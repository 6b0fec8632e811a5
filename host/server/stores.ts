import { StoreError, ValidationError } from "../../protocol/errors/errors.ts";
import type { Arbiter } from "../../storage/server/cluster/arbiter.ts";
import type { Timing } from "../../storage/endpoint/settings.ts";
import { isPostgresUrl } from "../../storage/server/store/location.ts";
import type { ProgressOptions } from "../../storage/server/store/progress.ts";
import { confirmFile } from "../../storage/server/store/sqlite/restore.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import type { Store } from "../../storage/server/store/store.ts";

// Picks the store that a path or a URL names. The PostgreSQL driver is loaded only when one needs it.

/** The npm package does not install the driver. */
function explainMissingDriver(error: Error & { code?: string }): never {
  if (error.code !== "ERR_MODULE_NOT_FOUND" || !/['"]pg['"]/.test(error.message)) throw error;
  const message = 'A PostgreSQL store needs the package "pg" beside Postern: run "npm install pg"';
  throw new StoreError(message, { code: "open" });
}

const transfer = () =>
  import("../../storage/server/store/postgres/transfer.ts").catch(explainMissingDriver);

export async function openStore(
  store: string,
  timing: Timing,
): Promise<Store & { arbiter?: Arbiter }> {
  if (!isPostgresUrl(store)) return SqliteStore.open(store);
  const { PostgresStore } = await import("../../storage/server/store/postgres/postgres_store.ts")
    .catch(explainMissingDriver);
  return await PostgresStore.open(store, timing);
}

/**
 * Copies all of a SQLite store into an empty PostgreSQL database, or nothing. No server may be using
 * either. Returns how many rows each table has.
 */
export async function migrateStore(
  file: string,
  url: string,
  options: ProgressOptions = {},
): Promise<Record<string, number>> {
  return await (await transfer()).copyToPostgres(file, postgresUrl(url), options);
}

/**
 * Tells a PostgreSQL store that it was restored with PostgreSQL's own tools, so that clients are reset.
 * Unless `confirm` is set, only service DIDs are admitted until `confirmRestore`.
 */
export async function noteRestore(
  url: string,
  { confirm = false }: { readonly confirm?: boolean } = {},
): Promise<void> {
  await (await transfer()).markRestored(postgresUrl(url), confirm);
}

/** Lets a restored store's lists apply. No server may be using it. Returns whether they were waiting. */
export async function confirmRestore(store: string): Promise<boolean> {
  return isPostgresUrl(store)
    ? await (await transfer()).markConfirmed(store.trim())
    : confirmFile(store);
}

function postgresUrl(url: string): string {
  if (isPostgresUrl(url)) return url.trim();
  throw new ValidationError('A PostgreSQL store is named by a URL that starts with "postgres://"', {
    code: "option",
  });
}
