// What indexes cost: building the first, and keeping two while items are added.
import { DatabaseSync } from "node:sqlite";
import type { DID, RuntimeClient } from "../../../mod.ts";
import { addTasks, type Task, task } from "../../support/tasks.ts";
import { connectAs } from "../systems/postern.ts";
import { rate, time, times } from "./measure.ts";
import type { Workload } from "./shared.ts";

const ITEMS = 200_000;
const BUILDS = 3;

/** Each sample sorts by a field of its own as well, so that it finds no index. */
export const firstIndex: Workload = async ({ server, own }) => {
  const client = own(await connectAs(server.url, "owner"));
  const space = await client.createSpace();
  await addTasks(client, space, ITEMS);
  const tasks = client.collection<Record<string, unknown>>(space, "tasks");
  const samples: number[] = [];
  for (let i = 0; i < BUILDS; i++) {
    const query = tasks.query({ orderBy: { rank: "desc", [`unset ${i}`]: "asc" }, limit: 50 });
    samples.push(await time(() => query.get()));
    if ((await query.get()).items.length !== 50) throw new Error("The page is short");
  }
  return samples;
};

/** SQLite's own index on two fields of the same JSON, in one durable statement. */
export const sqliteIndex: Workload = async () => {
  const folder = await Deno.makeTempDir({ prefix: "postern-bench-" });
  try {
    using db = new DatabaseSync(`${folder}/floor.db`);
    db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
      CREATE TABLE items (id TEXT PRIMARY KEY, value TEXT); BEGIN`);
    const insert = db.prepare("INSERT INTO items VALUES (?, ?)");
    for (let i = 0; i < ITEMS; i++) insert.run(`${i}`.padStart(23, "0"), JSON.stringify(task(i)));
    db.exec("COMMIT");
    return times(BUILDS, (i) => {
      const start = performance.now();
      db.exec(`CREATE INDEX by_rank_${i} ON items (value ->> 'rank' DESC, value ->> 'unset')`);
      return performance.now() - start;
    });
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
};

const WAYS = {
  plain: (client: RuntimeClient, space: DID) => (n: number) =>
    client.cell(space, `task ${n}`).set(task(n)),
  items(client: RuntimeClient, space: DID) {
    const tasks = client.collection<Task>(space, "tasks");
    return (n: number) => tasks.add(task(n));
  },
};

/** New documents a second, with 100 in flight, under an index by each of `indexed`. */
export const adding =
  (way: keyof typeof WAYS, indexed: ("rank" | "owner")[] = []): Workload =>
  async ({ server, own }) => {
    const client = own(await connectAs(server.url, "owner"));
    const space = await client.createSpace();
    let made = 1_000;
    await addTasks(client, space, made);
    for (const orderBy of indexed) await client.collection(space, "tasks").query({ orderBy }).get();
    const add = WAYS[way](client, space);
    // A sample is long enough to hold its share of the store's deferred work.
    const lane = async () => {
      for (let i = 0; i < 50; i++) await add(made++);
    };
    return rate(5_000, () => Promise.all(times(100, lane)));
  };
