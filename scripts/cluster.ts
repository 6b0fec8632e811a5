// `deno task cluster`: a throwaway PostgreSQL, three servers and two routers, each a process on loopback.
// Any arguments go to each `postern serve`.
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { createKeyFile } from "../host/cli/connection/key_file.ts";
import { stopSignal } from "../host/cli/verbs/serve.ts";
import type { LogEntry } from "../host/server/mod.ts";
import { Listeners } from "../protocol/async/listeners.ts";
import { SLOTS } from "../protocol/identity/slots.ts";
import { startPostgres } from "./postgres.ts";

const COMMAND = fileURLToPath(new URL("../host/cli/mod.ts", import.meta.url));

/** A server or a router. Disposing of it is `kill -9`. */
interface Node extends AsyncDisposable {
  readonly url: string;
  readonly pid: number;
  readonly log: LogEntry[];
  /** How many slots it last said that it has. */
  readonly slots: number;
  /** Resolves when its process has ended, for whatever reason. */
  readonly ended: Promise<unknown>;
  signal(signal: Deno.Signal): void;
  /** Resolves with its exit code. */
  stop(signal: Deno.Signal): Promise<number>;
}

interface NodeOptions {
  readonly env?: Record<string, string>;
  readonly denoFlags?: readonly string[];
  readonly onLog?: (entry: LogEntry) => void;
}

/** Runs `postern serve` or `postern router`, and resolves once it is listening. */
export async function startNode(
  args: string[],
  { env, onLog, denoFlags = [] }: NodeOptions = {},
): Promise<Node> {
  const child = new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", ...denoFlags, COMMAND, ...args, "--json"],
    env,
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  const lines = (stream: ReadableStream) => createInterface(Readable.from(stream));
  const log: LogEntry[] = [];
  let running = true;
  const logged = (async () => {
    for await (const line of lines(child.stderr)) {
      log.push(line.startsWith("{") ? JSON.parse(line) : { event: "stderr", line });
      onLog?.(log.at(-1)!);
    }
  })();
  const listening = Promise.withResolvers<string>();
  const printed = (async () => {
    for await (const line of lines(child.stdout)) listening.resolve(JSON.parse(line).url);
  })();
  const ended = Promise.all([child.status.finally(() => running = false), logged, printed]);
  ended.then(() => listening.reject(new Error(`postern ${args[0]} ended: ${JSON.stringify(log)}`)));
  const signal = (signal: Deno.Signal) => void (running && child.kill(signal));
  const stop = (name: Deno.Signal) => (signal(name), ended.then(([{ code }]) => code));
  return {
    url: await listening.promise,
    pid: child.pid,
    log,
    get slots() {
      return running && log.findLast(({ event }) => event === "slots.changed")?.slots as number ||
        0;
    },
    ended,
    signal,
    stop,
    [Symbol.asyncDispose]: async () => void await stop("SIGKILL"),
  };
}

interface ClusterOptions {
  readonly servers?: number;
  readonly routers?: number;
  /** More arguments for each `postern serve`. */
  readonly serveArgs?: string[];
  readonly onLog?: (name: string, entry: LogEntry) => void;
}

interface Cluster extends AsyncDisposable {
  /** All that were ever started. */
  readonly servers: Node[];
  readonly routers: Node[];
  /** Port 0 picks a free one. */
  addServer(port?: string): Promise<Node>;
  addRouter(port?: string): Promise<Node>;
  /** Resolves once `count` servers have a fair share of the slots each. */
  spread(count: number): Promise<void>;
}

export async function startCluster(store: string, options: ClusterOptions = {}): Promise<Cluster> {
  await using stack = new AsyncDisposableStack();
  const folder = await Deno.makeTempDir({ prefix: "postern-cluster-" });
  stack.defer(() => Deno.remove(folder, { recursive: true }));
  const key = `${folder}/router.key`;
  const { did } = await createKeyFile(key);
  const [servers, routers]: Node[][] = [[], []];
  const starting: Promise<Node>[] = [];
  stack.defer(async () => {
    await Promise.allSettled(starting);
    await Promise.all([...routers, ...servers].map((node) => node.stop("SIGKILL")));
  });
  const logged = new Listeners();
  const add = (nodes: Node[], args: string[]) => {
    const name = `${args[0]} ${starting.length + 1}`;
    // In the environment, because other users can read a process's arguments.
    const started = startNode(args, {
      env: nodes === servers ? { POSTERN_STORE: store } : {},
      onLog: (entry) => (options.onLog?.(name, entry), logged.emit()),
    }).then((node) => (nodes.push(node), node));
    starting.push(started);
    return started;
  };
  const addServer = (port = "0") =>
    add(servers, ["serve", "--port", port, "--router", did, ...options.serveArgs ?? []]);
  const addRouter = (port = "0") =>
    add(routers, [
      "router",
      "--port",
      port,
      "-i",
      key,
      ...servers.flatMap(({ url }) => ["--server", url]),
    ]);
  const spread = (count: number) =>
    new Promise<void>((resolve) => {
      const check = () => {
        const shares = servers.map(({ slots }) => slots).filter(Boolean);
        const isFair = shares.length === count && Math.max(...shares) <= Math.ceil(SLOTS / count);
        if (isFair && shares.reduce((sum, slots) => sum + slots) === SLOTS) resolve(stop());
      };
      const stop = logged.add(check);
      check();
    });
  await Promise.all(Array.from({ length: options.servers ?? 3 }, () => addServer()));
  await Promise.all(Array.from({ length: options.routers ?? 2 }, () => addRouter()));
  await spread(servers.length);
  const owned = stack.move();
  return {
    servers,
    routers,
    addServer,
    addRouter,
    spread,
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

if (import.meta.main) {
  const stopped = stopSignal();
  await using postgres = await startPostgres();
  await using cluster = await startCluster(await postgres.newDatabase(), {
    serveArgs: Deno.args,
    onLog: (name, entry) => console.error(`${name}: ${JSON.stringify(entry)}`),
  });
  for (const { url, pid } of cluster.servers) console.log(`Server ${url}, process ${pid}`);
  for (const { url, pid } of cluster.routers) console.log(`Router ${url}, process ${pid}`);
  console.log("Connect to either router. Ctrl-C stops them all and deletes the data.");
  await stopped;
}
