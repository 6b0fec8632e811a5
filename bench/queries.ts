import type { DID, Query, RuntimeClient } from "../mod.ts";
import { fixture, SETTING } from "./support/rig.ts";
import { drive } from "./support/served_writes.ts";
import { addTasks, type Task, task } from "./support/tasks.ts";

/** A space whose collection has `size` tasks. */
async function filled(client: RuntimeClient, size: number): Promise<DID> {
  const space = await client.createSpace({ grants: { "*": "READ" } });
  await addTasks(client, space, size);
  return space;
}

const SIZES = [2_000, 200_000];
let asked = 0;

/** Both sizes are in one store. Each query differs from the last, so that no open one answers it. */
const sized = fixture(async ({ owner, guest }) => {
  const ways = [];
  for (const size of SIZES) {
    const space = await filled(owner, size);
    const tasks = guest.collection<Task>(space, "tasks");
    guest.spaceAccess(space).subscribe(() => {});
    const first = async () => {
      const page = await tasks.query({ where: { done: false, rank: { gt: -++asked } }, limit: 50 })
        .get();
      if (page.items.length !== 50) throw new Error("The page is short");
    };
    await first();
    ways.push({ first });
  }
  for (let i = 0; i < 500; i++) for (const { first } of ways) await first();
  return ways;
});

SIZES.forEach((size, i) => {
  Deno.bench(`of ${size.toLocaleString("en")}`, {
    group: `the first 50 items (${SETTING})`,
    baseline: i === 0,
    n: 500,
  }, async () => await (await sized())[i].first());
});

const byRange = (i: number) => ({
  where: { rank: { gte: 200 * i, lt: 200 * i + 200 } },
  limit: 10,
});

/** The item that is written has the owner -1 and a negative rank, so that none of these has it. */
const OPEN: Record<string, { count: number; queryOf?(i: number): Query<Task> }> = {
  "no queries": { count: 0, queryOf: byRange },
  "no queries, and no index to keep": { count: 0 },
  "1,000 by equality": {
    count: 1_000,
    queryOf: (i) => ({ where: { owner: i }, orderBy: "rank", limit: 10 }),
  },
  "1,000 by range": { count: 1_000, queryOf: byRange },
};

const watched = fixture(async ({ owner, guest }) => {
  const ways = new Map<string, (i: number) => Promise<void>>();
  for (const [name, { count, queryOf }] of Object.entries(OPEN)) {
    const space = await filled(owner, 20_000);
    if (queryOf) await guest.collection<Task>(space, "tasks").query(queryOf(0)).get();
    const open = Array.from(
      { length: count },
      (_, i) => guest.collection<Task>(space, "tasks").query(queryOf!(i)),
    );
    for (const query of open) query.subscribe(() => {});
    await Promise.all(open.map((query) => query.get()));
    const cells = Array.from(
      { length: 100 },
      (_, i) => owner.collection<Task>(space, "tasks").cell(`own ${i}`),
    );
    let n = 0;
    ways.set(name, () => cells[++n % 100].set({ ...task(n), owner: -1, rank: -n }));
  }
  for (const write of ways.values()) await drive(write, { total: 5_000, inFlight: 100 });
  return ways;
});

for (const inFlight of [1, 100]) {
  for (const name of Object.keys(OPEN)) {
    Deno.bench(name, {
      group: `500 writes that touch no query, ${inFlight} in flight (${SETTING})`,
      baseline: name === "no queries",
      n: inFlight === 1 ? 5 : 60,
      warmup: 1,
    }, async () => await drive((await watched()).get(name)!, { total: 500, inFlight }));
  }
}
