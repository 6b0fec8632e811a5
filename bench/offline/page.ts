// Postern's side of `bench:offline`.
import { type ConnectOptions, Identity, RuntimeClient } from "../../mod.ts";
import { BATCH, batches, idOf, item, runStep, type Steps } from "./items.ts";

const query = new URLSearchParams(location.search);
const [url, space] = [query.get("url")!, query.get("space")!];

/** Each name is a principal, and so has a store of its own. */
async function connect(name: string, options: Partial<ConnectOptions>): Promise<RuntimeClient> {
  const worker = new Worker("worker.js", { type: "module" });
  const identity = await Identity.fromSeed(new TextEncoder().encode(name.padEnd(32)));
  return await RuntimeClient.connect({ url, identity, worker, ...options });
}

const steps: Steps = {
  async receive(name, count) {
    const client = await connect(name, { persist: true });
    const items = client.collection(space, "items");
    await client.synced(space);
    const start = performance.now();
    const pageAt = ([first]: number[]) =>
      items.query({ where: { $id: { gte: idOf(first) } }, limit: BATCH }).get();
    for (const pages = batches(count); pages.length > 0;) {
      await Promise.all(pages.splice(0, 10).map(pageAt));
    }
    const fetched = performance.now() - start;
    await client.persisted();
    const all = performance.now() - start;
    await items.query().get();
    await client.close();
    return { all, fetched };
  },

  async write(name, count) {
    const client = await connect(name, { persist: true });
    client.addEventListener("writefailed", () => {});
    const values = batches(count).map((batch) => batch.map(item));
    const start = performance.now();
    for (const batch of values) {
      client.transact(space, (transaction) => {
        for (const value of batch) transaction.item("items", idOf(value.n)).set(value);
      }).catch(() => {});
    }
    await client.persisted();
    const time = performance.now() - start;
    if (client.connection.state.pendingWrites !== values.length) throw new Error("Writes failed");
    await client.close();
    return time;
  },

  async firstScreen(name) {
    const client = await connect(name, { persist: true });
    const opened = performance.now();
    const { items, incomplete } = await client.collection(space, "items").query().get();
    const time = performance.now();
    if (items.length !== 100 || incomplete) throw new Error("The first screen was not kept");
    await client.close();
    return { all: time, opened };
  },
};

/** The milliseconds of `count` writes with `width` in flight, in turns without the outbox and with it. */
async function onlineWrites(count: number, width: number, rounds: number): Promise<number[][]> {
  const clients = [await connect("plain", { persist: false }), await connect("outbox", {})];
  const times: number[][] = [[], []];
  for (let round = 0; round < 2 * rounds; round++) {
    const start = performance.now();
    await Promise.all(Array.from({ length: width }, async (_, lane) => {
      const cell = clients[round % 2].cell(space, `lane ${round % 2} ${lane}`);
      for (let n = 0; n < count / width; n++) await cell.set({ round, n });
    }));
    times[round % 2].push(performance.now() - start);
  }
  for (const client of clients) await client.close();
  return times;
}

runStep(Object.assign(steps, { onlineWrites }));
