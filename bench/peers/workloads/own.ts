// Workloads for Postern alone: recovery, retries and the cost of large things.
import { type DID, RuntimeClient } from "../../../mod.ts";
import { sampleDocument } from "../../support/sample_document.ts";
import { connectAs, directStorage, identities, SHARED } from "../systems/postern.ts";
import { sample, time, times } from "./measure.ts";
import { type Bench, connect, fromRedial, reader, type Workload } from "./shared.ts";

/** `drop` keeps the caches warm; `restart` reopens the store in the same process; `respawn` is `kill -9` and a new process. */
export const cold = (how: "drop" | "restart" | "respawn"): Workload => async (bench) => {
  const { server } = bench;
  const { client, owner } = await reader(bench, 1_000);
  await owner.close();
  await Promise.all([client.reconnected(), server.order("restart")]);
  const away = () => how === "respawn" ? server.respawn() : server.order(how);
  return sample(() => fromRedial(bench, client, away));
};

export async function pair({ server, own }: Bench): Promise<[RuntimeClient, RuntimeClient]> {
  return [
    own(await connectAs(server.url, "owner")),
    own(await connectAs(server.droppedUrl, "reader")),
  ];
}

async function refused(bench: Bench, count: number): Promise<[RuntimeClient, DID[]]> {
  const [owner, guest] = await pair(bench);
  const spaces = await Promise.all(times(count, () => owner.createSpace()));
  for (const space of spaces) guest.cell(space, "doc").subscribe(() => {});
  await guest.synced();
  return [guest, spaces];
}

export const retryBurst = (calls: number): Workload => async (bench) => {
  const [guest, [space]] = await refused(bench, 1);
  return sample(() =>
    time(() => {
      // The calls all return one promise, so waiting for the last is waiting for each.
      for (let i = 1; i < calls; i++) guest.retrySpaceAccess(space);
      return guest.retrySpaceAccess(space);
    })
  );
};

export const retryUnshared: Workload = async (bench) => {
  const [guest, [space]] = await refused(bench, 1);
  return sample(() =>
    time(async () => {
      for (let i = 0; i < 1_000; i++) await guest.retrySpaceAccess(space);
    })
  );
};

export const retryMany: Workload = async (bench) => {
  const [guest, spaces] = await refused(bench, 1_000);
  return sample(() => time(() => Promise.all(spaces.map((s) => guest.retrySpaceAccess(s)))));
};

export const reconnectRefused: Workload = async (bench) => {
  const [guest] = await refused(bench, 1_000);
  let back = () => {};
  guest.connection.subscribe(({ status }) => status === "online" && back());
  const online = () => new Promise<void>((resolve) => back = resolve);
  return sample(() => time(() => Promise.all([online(), bench.server.order("drop")])));
};

const sizeOf = (message: unknown): number =>
  (typeof message === "string" ? message : JSON.stringify(message)).length;

/** A client whose worker's messages are counted, and timed on the host's side. */
async function metered({ server, own }: Bench, user: "owner" | "reader") {
  const worker = new Worker(import.meta.resolve("../../../worker/main.ts"), { type: "module" });
  const meter = { characters: 0, hostTime: 0 };
  const post = worker.postMessage.bind(worker);
  worker.postMessage = (
    message: string,
  ) => (meter.characters += sizeOf(message), post(message));
  let start = 0;
  worker.addEventListener("message", ({ data }) => {
    meter.characters += sizeOf(data);
    start = performance.now();
  });
  const options = { url: server.droppedUrl, identity: identities[user], worker };
  const client = own(await RuntimeClient.connect(options));
  worker.addEventListener("message", () => meter.hostTime += performance.now() - start);
  return { client, meter };
}

export const purge: Workload = async (bench) => {
  const owner = bench.own(await connectAs(bench.server.url, "owner"));
  const { client, meter } = await metered(bench, "reader");
  const space = await owner.createSpace(SHARED);
  await Promise.all(times(10_000, (i) => owner.cell(space, `${i}`).set(sampleDocument())));
  for (let i = 0; i < 10_000; i++) client.cell(space, `${i}`).subscribe(() => {});
  return sample(async () => {
    await owner.grantSpaceAccess(space, client.principal, "READ");
    await client.retrySpaceAccess(space);
    meter.hostTime = 0;
    const lost = new Promise((resolve) =>
      client.addEventListener("spaceaccesslost", resolve, { once: true })
    );
    await Promise.all([lost, owner.revokeSpaceAccess(space, client.principal)]);
    await client.synced();
    return meter.hostTime;
  });
};

/** One small change to a large document, from a writer's call until a reader has it. */
export const large =
  (shape: "field" | "push", report: "wire" | "worker" | "time"): Workload => async (bench) => {
    const [writer, watcher] = [await metered(bench, "owner"), await metered(bench, "reader")];
    const space = await writer.client.createSpace(SHARED);
    const doc = writer.client.cell(space, "doc");
    await doc.set(
      shape === "field"
        ? { n: 0, rows: times(1_000, sampleDocument) }
        : times(100_000, (id) => ({ id })),
    );
    let arrived = () => {};
    watcher.client.cell(space, "doc").subscribe(() => arrived());
    await watcher.client.synced();
    let n = 0;
    const change = () =>
      Promise.all([
        new Promise<void>((resolve) => arrived = resolve),
        shape === "field" ? doc.key("n").set(++n) : doc.push({ id: ++n }),
      ]);
    if (report === "time") return sample(() => time(change));
    const traffic = () =>
      report === "wire"
        ? bench.server.order<number>("bytes")
        : writer.meter.characters + watcher.meter.characters;
    const samples: number[] = [];
    for (let i = 0; i < 20; i++) {
      const before = await traffic();
      await change();
      samples.push(await traffic() - before);
    }
    return samples;
  };

const residentSize = async ({ server }: Bench): Promise<number> =>
  (await server.order<Deno.MemoryUsage>("memory")).rss;

/** The server's growth in resident memory, in KB, for each connection with a document open. */
export const connectionMemory: Workload = async (bench) => {
  const ids = await (await connect(bench, "owner")).create(50);
  const before = await residentSize(bench);
  for (let batch = 0; batch < 100; batch++) {
    await Promise.all(
      ids.map(async (id) => (await connect(bench, "reader", { crowded: true })).watch([id])),
    );
  }
  return [(await residentSize(bench) - before) / 5_000 / 1_000];
};

export const SMALL_CACHE = 32 * 2 ** 20;

/** The server's peak resident memory, in MB, while a store of `caches` times its cache is read. */
export const storeMemory = (caches: number): Workload => async (bench) => {
  const owner = bench.own(await connectAs(bench.server.url, "owner"));
  const space = await owner.createSpace(SHARED);
  const text = "x".repeat(2 ** 16);
  const batches = times(
    caches * SMALL_CACHE / 2 ** 16 / 128,
    (b) => times(128, (i) => `${b} ${i}`),
  );
  for (const ids of batches) await Promise.all(ids.map((id) => owner.cell(space, id).push(text)));
  await bench.server.respawn();
  const storage = directStorage(bench.server.url, "reader");
  let peak = 0;
  for (const ids of batches) {
    await Promise.all(ids.map((id) => storage.open(space).sync(`:${id}`)));
    peak = Math.max(peak, (await bench.server.order<Deno.MemoryUsage>("usage")).rss);
  }
  storage.client.close();
  return [peak / 1e6];
};
