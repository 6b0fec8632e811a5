// `deno task bench:cluster [writes] [reconnect] [failover]`, with real processes on loopback.
// The sides of a comparison take turns, so that other work on the machine slows them alike.
import { setTimeout as pause } from "node:timers/promises";
import { type DID, Identity, RuntimeClient } from "../mod.ts";
import { documentName } from "../protocol/document/document_name.ts";
import { ConnectionError } from "../protocol/errors/errors.ts";
import { socketUrl } from "../protocol/input/socket_url.ts";
import { startCluster, startNode } from "../scripts/cluster.ts";
import { startPostgres } from "../scripts/postgres.ts";
import { MemoryClient } from "../storage/client/memory_client.ts";
import type { Transport } from "../storage/client/transport.ts";
import { webSocketTransport } from "../storage/client/websocket_transport.ts";
import { StorageManager } from "../storage/replica/storage_manager.ts";
import { time, timeAndRest, times } from "./peers/workloads/measure.ts";
import { Latch } from "./support/latch.ts";
import { sampleDocument } from "./support/sample_document.ts";

type Sample = () => Promise<number>;

await using stack = new AsyncDisposableStack();
const postgres = stack.use(await startPostgres());
const folder = stack.adopt(
  await Deno.makeTempDir(),
  (path) => Deno.remove(path, { recursive: true }),
);
const identity = await Identity.generate();
const serveArgs = ["--limit", "requestsPerSecond=10000000"];
const lone = async (store: string) =>
  stack.use(
    await startNode(["serve", "--port", "0", ...serveArgs], { env: { POSTERN_STORE: store } }),
  );
const sqlite = await lone(`${folder}/bench.db`);
const direct = await lone(await postgres.newDatabase());
const cluster = stack.use(
  await startCluster(await postgres.newDatabase(), { routers: 1, serveArgs }),
);
const [router] = cluster.routers;

const median = (samples: number[]) => samples.toSorted((a, b) => a - b)[samples.length >> 1];
const shown = (value: number) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

/** Prints each side's median, and the median of its ratio to the first side within a round. */
async function compare(
  title: string,
  sides: Record<string, Sample>,
  rounds: number,
): Promise<void> {
  const samples = Object.values(sides).map((): number[] => []);
  for (let round = -5; round < rounds; round++) {
    for (const [i, sample] of Object.values(sides).entries()) {
      const value = await sample();
      if (round >= 0) samples[i].push(value);
    }
  }
  console.log(title);
  Object.keys(sides).forEach((name, i) => {
    const ratio = median(samples[i].map((value, round) => value / samples[0][round]));
    console.log(`  ${name}: ${shown(median(samples[i]))} (${ratio.toFixed(2)}×)`);
  });
}

async function filledSpaces(client: RuntimeClient, count: number): Promise<DID[]> {
  const spaces = await Promise.all(times(count, () => client.createSpace()));
  await Promise.all(spaces.map((space) => client.cell(space, "doc").set(sampleDocument())));
  return spaces;
}

/** Writes a second, with one in flight on each of `lanes` documents of one space. */
async function writes(url: string, lanes: number): Promise<Sample> {
  const client = stack.use(await RuntimeClient.connect({ url, identity }));
  const space = await client.createSpace();
  const cells = times(lanes, (i) => client.cell(space, `doc ${i}`));
  await Promise.all(cells.map((cell) => cell.set(sampleDocument())));
  const each = lanes === 1 ? 200 : 50;
  let n = 0;
  const run = () =>
    Promise.all(cells.map(async (cell) => {
      for (let i = 0; i < each; i++) await cell.key("n").set(++n);
    }));
  return async () => 1_000 * lanes * each / await time(run);
}

/** Milliseconds from the loss of a socket until 1,000 spaces are current again. */
async function reconnect(url: string): Promise<Sample> {
  await using owner = await RuntimeClient.connect({ url, identity });
  const spaces = await filledSpaces(owner, 1_000);
  let drop = () => {};
  const transport: Transport = {
    canReset: true,
    host: new URL(url).host,
    dial(events) {
      drop = () => events.closed(new ConnectionError("Dropped", { retriable: true }));
      return webSocketTransport(socketUrl(url)).dial(events);
    },
  };
  const client = new MemoryClient({ transport, backoff: { initial: 0 } });
  stack.defer(() => client.close());
  const storage = new StorageManager({ client, signer: identity });
  const current = new Latch();
  for (const replica of spaces.map((space) => storage.open(space))) {
    replica.statusListeners.add(() => replica.live && current.count());
    replica.observe(documentName("doc"), () => {});
  }
  await storage.synced();
  return () => timeAndRest(() => Promise.all([current.expect(spaces.length), drop()]));
}

/** Milliseconds from a signal to a server until a write has been answered in each of 300 spaces. */
async function failover(): Promise<void> {
  await using client = await RuntimeClient.connect({ url: router.url, identity });
  const spaces = await filledSpaces(client, 300);
  const writeAll = () =>
    Promise.all(spaces.map((space) => client.cell(space, "doc").key("n").increment()));
  for (const signal of ["SIGKILL", "SIGSTOP", "SIGTERM"] as const) {
    const samples: number[] = [];
    for (let round = 0; round < 5; round++) {
      await writeAll();
      // At any point between two renewals.
      await pause(Math.random() * 500);
      const victim = cluster.servers.find(({ slots }) => slots > 0)!;
      samples.push(
        await time(async () => {
          victim.signal(signal);
          // A draining server answers at first. It counts once the others have its slots.
          if (signal === "SIGTERM") await cluster.spread(2);
          await writeAll();
        }),
      );
      await victim.stop("SIGKILL");
      await cluster.addServer();
      await cluster.spread(3);
    }
    console.log(
      `Back after ${signal}, ms: median ${shown(median(samples))}, worst ${
        shown(Math.max(...samples))
      }`,
    );
  }
}

const wanted = (name: string) => Deno.args.length === 0 || Deno.args.includes(name);
for (const lanes of wanted("writes") ? [100, 1] : []) {
  await compare(`Writes a second, ${lanes} in flight`, {
    "SQLite": await writes(sqlite.url, lanes),
    "PostgreSQL": await writes(direct.url, lanes),
    "PostgreSQL, through the router": await writes(router.url, lanes),
  }, 15);
}
if (wanted("reconnect")) {
  await compare("Reconnecting 1,000 spaces, ms", {
    "One server on PostgreSQL": await reconnect(direct.url),
    "The router and three servers": await reconnect(router.url),
  }, 51);
}
if (wanted("failover")) await failover();
