import type { DID } from "../../protocol/did.ts";
import { listen } from "../../storage/server/listener.ts";
import { MemoryServer, type ServerStats } from "../../storage/server/memory_server.ts";
import { SqliteStore } from "../../storage/server/store/sqlite_store.ts";
import { resolveOptions, type ServeOptions } from "./options.ts";

/** A running server. */
export interface Server extends AsyncDisposable {
  /** What to give `RuntimeClient.connect`. */
  readonly url: string;
  /** The port that it listens on. */
  readonly port: number;
  /** The server's DID, which a client can pin. It stays the same as long as the store does. */
  readonly audience: DID;
  /** What it holds at the moment. */
  readonly stats: ServerStats;
  /** Finishes the write in progress, disconnects the clients and closes the store. */
  close(): Promise<void>;
}

/**
 * Starts a server, and resolves once it is listening.
 *
 * @example
 * ```ts
 * import { serve } from "@postern/runtime/server";
 *
 * await using server = await serve({ port: 0, store: ":memory:" });
 * console.log(server.url);
 * ```
 */
export async function serve(options: ServeOptions = {}): Promise<Server> {
  const resolved = resolveOptions(options);
  const store = SqliteStore.open(resolved.store);
  const server = new MemoryServer({ store, settings: resolved.settings });
  const listener = await listen(server, resolved).catch(async (error) => {
    await server.close();
    throw error;
  });
  let closing: Promise<void> | undefined;
  const close = () => closing ??= server.close().then(() => listener.close());
  const { hostname } = resolved;
  return {
    url: `http://${hostname.includes(":") ? `[${hostname}]` : hostname}:${listener.port}`,
    port: listener.port,
    audience: store.audience,
    get stats() {
      return server.stats;
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}
