import { type Cell, Identity, RuntimeClient } from "../../mod.ts";
import { sampleDocument } from "../support/sample_document.ts";
import { Servers, spread, writeRate } from "./site.ts";

const LOADS = [
  { title: "edits, one at a time", count: 100, width: 1, spaces: 1 },
  { title: "edits, 100 in flight in one space", count: 5_000, width: 100, spaces: 1 },
  { title: "edits, 100 in flight in 100 spaces", count: 5_000, width: 100, spaces: 100 },
  {
    title: "inserts, 100 in flight in 100 spaces",
    count: 2_000,
    width: 100,
    spaces: 100,
    inserts: true,
  },
];
const WARM_UP = 5;
const MILLISECONDS_A_LOAD = 12_000;

/** Returns the function that runs one round of a load, and gives its rate. */
async function prepare(
  client: RuntimeClient,
  { spaces, inserts, ...load }: typeof LOADS[number],
): Promise<() => Promise<number>> {
  const dids = await Promise.all(Array.from({ length: spaces }, () => client.createSpace()));
  const lanes = await Promise.all(Array.from({ length: load.width }, async (_, i) => {
    const cell = client.cell<Record<string, unknown>>(dids[i % spaces], `${i}`);
    await cell.set(sampleDocument());
    const [items, counter] = [
      client.collection(dids[i % spaces], "items"),
      cell.key("n") as Cell<number>,
    ];
    let n = 0;
    return () => inserts ? items.add({ title: "Paint", done: false }) : counter.set(++n);
  }));
  return () => writeRate(load, (lane) => lanes[lane]());
}

const harmonicMean = (rates: readonly number[]) =>
  rates.length / rates.reduce((sum, rate) => sum + 1 / rate, 0);

/**
 * Writers' rate on this checkout's server over that on another's, with no follower, in pairs of rounds
 * whose order alternates. The ratio is of the whole times, so that it counts work which few rounds do.
 */
export async function logCost(kind: string, checkout: string): Promise<void> {
  await using servers = new Servers(kind);
  const identity = await Identity.generate();
  const clients: RuntimeClient[] = [];
  for (const url of [await servers.start(checkout), await servers.start()]) {
    clients.push(servers.use(await RuntimeClient.connect({ url, identity })));
  }
  for (const load of LOADS) {
    const rounds = await Promise.all(clients.map((client) => prepare(client, load)));
    for (let i = 0; i < WARM_UP; i++) for (const round of rounds) await round();
    const rates: number[][] = [[], []];
    const end = performance.now() + MILLISECONDS_A_LOAD;
    for (let pair = 0; performance.now() < end; pair++) {
      for (const side of pair % 2 ? [0, 1] : [1, 0]) rates[side].push(await rounds[side]());
    }
    const [there, here] = rates.map(harmonicMean);
    const pairs = rates[1].map((rate, i) => rate / rates[0][i]);
    console.log(
      `Writers, ${load.title}, /s: ${Math.round(there)} there, ${Math.round(here)} here, ` +
        `ratio ${(here / there).toFixed(2)}; of each of ${pairs.length} pairs ${spread(pairs)}`,
    );
  }
}
