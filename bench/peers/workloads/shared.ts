// The workloads that every system runs.
import { Latch } from "../../support/latch.ts";
import type { ServerProcess } from "../server_process.ts";
import type { Client, System, User } from "../system.ts";
import { rate, sample, time, timeAndRest, times } from "./measure.ts";

/** One system's server and clients, for one workload. */
export interface Bench {
  readonly system: System;
  readonly server: ServerProcess;
  /** Closes what it is given after the workload. */
  own<T extends { close(): Promise<void> }>(resource: T): T;
}

export type Workload = (bench: Bench) => Promise<number[]>;

export async function connect(
  { system, server, own }: Bench,
  user: User,
  { dropped = false, crowded = false } = {},
): Promise<Client> {
  return own(await system.connect!(dropped ? server.droppedUrl : server.url, user, { crowded }));
}

/** A reader of `count` spaces, on a connection that the server can drop. */
export async function reader(bench: Bench, count: number, changed?: (n: number) => void) {
  const owner = await connect(bench, "owner");
  const ids = await owner.create(count);
  const client = await connect(bench, "reader", { dropped: true });
  await client.watch(ids, changed);
  return { owner, ids, client };
}

export const reconnect = (count: number): Workload => async (bench) => {
  const { client } = await reader(bench, count);
  return sample(() =>
    timeAndRest(() => Promise.all([client.reconnected(), bench.server.order("drop")]))
  );
};

/** The time from the server's taking a redial that `away` has caused, to the client's being current. */
export async function fromRedial(
  { server }: Bench,
  client: Client,
  away: () => Promise<{ also?: Promise<void> } | void>,
): Promise<number> {
  const reconnected = client.reconnected();
  await server.order("shut");
  const { also } = await away() ?? {};
  await server.order("redialed");
  return timeAndRest(() => Promise.all([reconnected, also, server.order("open")]));
}

export const reconnectChanged = (take: typeof sample): Workload => async (bench) => {
  const latch = new Latch();
  let round = 0;
  const { owner, ids, client } = await reader(bench, 1_000, (n) => n === round && latch.count());
  const changed = ids.filter((_, i) => i % 10 === 0);
  await owner.watch(changed);
  return take(() =>
    fromRedial(bench, client, async () => {
      await bench.server.order("drop");
      round++;
      const also = latch.expect(changed.length);
      await Promise.all(changed.map((id) => owner.write(id, round)));
      return { also };
    })
  );
};

export const storm: Workload = async (bench) => {
  const ids = await (await connect(bench, "owner")).create(2_000);
  const clients: Client[] = [];
  for (let i = 0; i < 500; i++) {
    clients.push(await connect(bench, "reader", { dropped: true, crowded: true }));
    await clients[i].watch(ids.slice(4 * i, 4 * i + 4));
  }
  const drop = () => bench.server.order("drop");
  return sample(() =>
    timeAndRest(() => Promise.all([...clients.map((c) => c.reconnected()), drop()]))
  );
};

/** `lanes` writers, each on its own document and each with one write in flight. */
export const writes =
  (lanes: number, kind: "create" | "createTogether", each = lanes === 1 ? 500 : 50): Workload =>
  async (bench) => {
    const owner = await connect(bench, "owner");
    const ids = await owner[kind](lanes);
    await owner.watch(ids);
    let n = 0;
    return rate(lanes * each, () =>
      Promise.all(ids.map(async (id) => {
        for (let i = 0; i < each; i++) await owner.write(id, ++n);
      })));
  };

/** Each step writes every document once, and waits until all 200 subscribers have seen that. */
export const fanOut =
  (documents: number, kind: "create" | "createTogether" = "createTogether"): Workload =>
  async (bench) => {
    const owner = await connect(bench, "owner");
    const ids = await owner[kind](documents);
    await owner.watch(ids);
    const latch = new Latch();
    let round = 0;
    for (let i = 0; i < 200; i++) {
      const client = await connect(bench, "reader", { crowded: true });
      await client.watch(ids, (n) => n === round && latch.count());
    }
    const steps = documents === 1 ? 20 : 1;
    return rate(200 * documents * steps, async () => {
      for (let step = 0; step < steps; step++) {
        round++;
        await Promise.all([
          latch.expect(200 * documents),
          ...ids.map((id) => owner.write(id, round)),
        ]);
      }
    });
  };

export const access =
  (timed: "revoke" | "regrant", { throughGroup = false } = {}): Workload =>
  async ({ system, server, own }) => {
    const sharing = own(await system.share!(server.url, { throughGroup }));
    const samples: number[] = [];
    // A fixed count, since each cycle adds to the history that some systems keep.
    for (const n of times(150, (i) => i + 1)) {
      const revoke = await time(() => sharing.revoke());
      await sharing.edit(n);
      const regrant = await time(() => sharing.regrant());
      samples.push({ revoke, regrant }[timed]);
    }
    return samples.slice(50);
  };
