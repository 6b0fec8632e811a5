import { deadline } from "@std/async";
import {
  type LogEntry,
  route,
  serve,
  type ServeOptions,
  type Server,
} from "../../host/server/mod.ts";
import { type DID, Identity, type Live, RuntimeClient } from "../../mod.ts";
import { Listeners } from "../../protocol/async/listeners.ts";
import { slotOf } from "../../protocol/identity/slots.ts";
import { type Postgres, startPostgres } from "../../scripts/postgres.ts";
import { Database } from "../../storage/server/store/postgres/database.ts";
import { didOf, seedOf } from "../support/keys.ts";

export { signIn } from "../http/site.ts";

/** One PostgreSQL for the tests of the calling file. */
export async function postgresForFile(): Promise<Postgres> {
  const postgres = await startPostgres();
  Deno.test.afterAll(async () => await postgres[Symbol.asyncDispose]());
  return postgres;
}

/** Turns a hang into a failure, so that a test still stops its processes. */
export const soon = <T>(promise: Promise<T>): Promise<T> => deadline(promise, 40_000);

/** Resolves with the first state that `holds`. */
export async function when<State>(
  live: Live<State>,
  holds: (state: State) => unknown,
): Promise<State> {
  const { promise, resolve } = Promise.withResolvers<State>();
  const stop = live.subscribe((state) => holds(state) && resolve(state));
  return await soon(promise).finally(stop);
}

export async function sql<Row>(url: string, text: string, values?: unknown[]): Promise<Row[]> {
  await using db = new Database(url);
  return await db.query<Row>(text, values);
}

/** The URL of the server that has a space. */
export async function ownerOf(store: string, space: DID): Promise<string | undefined> {
  const text = "SELECT url FROM slots JOIN members ON id = owner WHERE slot = $1";
  return (await sql<{ url: string }>(store, text, [slotOf(space)]))[0]?.url;
}

export const identityOf = (name: string): Promise<Identity> => Identity.fromSeed(seedOf(name));

/** A client that counts its losses of access, and does not wait for its writes when it closes. */
export async function join(url: string, name: string) {
  const client = await RuntimeClient.connect({ url, identity: await identityOf(name) });
  const losses: DID[] = [];
  client.addEventListener("spaceaccesslost", ({ space }) => losses.push(space));
  const close = () => client.close({ signal: AbortSignal.abort() }).catch(() => {});
  return { client, did: didOf(name), losses, [Symbol.asyncDispose]: close };
}

/** Servers and a router in this process, on a new database. The router is told of the first alone. */
export async function startSite(postgres: Postgres, count: number, options: ServeOptions = {}) {
  await using stack = new AsyncDisposableStack();
  const store = await postgres.newDatabase();
  const log: LogEntry[] = [];
  const listeners = new Listeners();
  const note = (entry: LogEntry) => (log.push(entry), listeners.emit());
  const entries: Live<LogEntry[]> = {
    state: log,
    subscribe: (listener) => (listener(log), listeners.add(() => listener(log))),
  };
  const servers: Server[] = [];
  const shares = Array<number>(count).fill(0);
  for (let i = 0; i < count; i++) {
    const log = (entry: LogEntry) => {
      if (entry.event === "slots.changed") shares[i] = entry.slots as number;
      note(entry);
    };
    servers.push(
      stack.use(await serve({ port: 0, store, routers: [didOf("router")], log, ...options })),
    );
  }
  await when(
    entries,
    () => shares.reduce((a, b) => a + b) === 256 && Math.max(...shares) === Math.ceil(256 / count),
  );
  const identity = await identityOf("router");
  const router = stack.use(
    await route({ servers: [servers[0].url], identity, port: 0, log: note }),
  );
  await soon(router.covered());
  const owned = stack.move();
  const serverOf = async (space: DID) => {
    const owner = await ownerOf(store, space);
    return servers.find(({ url }) => url === owner)!;
  };
  return {
    store,
    servers,
    url: router.url,
    log,
    serverOf,
    /** Makes a space on `server`, by trying until one falls there. */
    async spaceOn(
      server: Server,
      client: RuntimeClient,
      options?: Parameters<RuntimeClient["createSpace"]>[0],
    ) {
      for (let tries = 0; tries < 100; tries++) {
        const space = await soon(client.createSpace(options));
        if (await serverOf(space) === server) return space;
      }
      throw new Error(`No space fell to ${server.url}`);
    },
    logged: (event: string, cause = /^/) =>
      when(
        entries,
        (log) => log.some((entry) => entry.event === event && cause.test(`${entry.cause}`)),
      ),
    note,
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}
