// Shapes of data and of network that differ from those of the main comparison.
import { once } from "node:events";
import { type AddressInfo, connect as dial, createServer, type Socket } from "node:net";
import { connectAs, SHARED } from "../systems/postern.ts";
import { rate, sample, time, times } from "./measure.ts";
import { pair } from "./own.ts";
import { connect, type Workload } from "./shared.ts";

export const bigSpace = (timed: "load" | "reconnect"): Workload => async (bench) => {
  const ids = await (await connect(bench, "owner")).createTogether(10_000);
  if (timed === "load") {
    return sample(async () => {
      const client = await bench.system.connect!(bench.server.url, "reader");
      return time(() => client.watch(ids)).finally(() => client.close());
    }, 5);
  }
  const client = await connect(bench, "reader", { dropped: true });
  await client.watch(ids);
  return sample(() => time(() => Promise.all([client.reconnected(), bench.server.order("drop")])));
};

/** A new client loads many small spaces from a server that has just reopened its store. */
export const coldLoad: Workload = async (bench) => {
  const owner = await connect(bench, "owner");
  const ids = (await Promise.all(times(1_000, () => owner.createTogether(20)))).flat();
  await owner.close();
  return sample(async () => {
    await bench.server.order("restart");
    const client = await bench.system.connect!(bench.server.url, "reader");
    return time(() => client.watch(ids)).finally(() => client.close());
  }, 3);
};

/** A grant, until a member who is showing the list has it. */
export const bigList: Workload = async (bench) => {
  const [owner, guest] = await pair(bench);
  const members = times(5_000, (i) => [`did:example:${`${i}`.padStart(44, "0")}`, "READ"]);
  const space = await owner.createSpace({
    grants: { ...Object.fromEntries(members), ...SHARED.grants },
  });
  let arrived = () => {};
  guest.spaceMembers(space).subscribe(() => arrived());
  await guest.synced();
  let n = 0;
  return sample(() =>
    time(() =>
      Promise.all([
        new Promise<void>((resolve) => arrived = resolve),
        owner.grantSpaceAccess(space, members[7][0], n++ % 2 ? "READ" : "WRITE"),
      ])
    )
  );
};

export const counter = (method: "increment" | "update"): Workload => async ({ server, own }) => {
  const clients = await Promise.all(
    times(50, async () => own(await connectAs(server.url, "owner"))),
  );
  const space = await clients[0].createSpace();
  const cells = clients.map((client) => client.cell<number>(space, "counter"));
  await Promise.all(cells.map((cell) => cell.get()));
  return rate(200, () =>
    Promise.all(cells.map(async (cell) => {
      for (
        let i = 0;
        i < 4;
        i++
      ) await (method === "update" ? cell.update((n = 0) => n + 1) : cell.increment());
    })));
};

/** Fills one document with 10,000 keys, a write each, without waiting in between. */
export const wideDocument: Workload = async (bench) => {
  const [owner] = await pair(bench);
  const doc = owner.cell(await owner.createSpace(), "doc");
  return sample(async () => {
    await doc.set({});
    return time(() => Promise.all(times(10_000, (i) => doc.key(`key ${i}`).set({ done: false }))));
  });
};

/** Runs a workload through a proxy that delays each direction by 25 ms. */
export const distant = (workload: Workload): Workload => async (bench) => {
  const target = new URL(bench.server.url);
  const relay = (from: Socket, to: Socket) =>
    from.on("data", (data) => setTimeout(() => to.write(data), 25))
      .on("close", () => setTimeout(() => to.destroy(), 25))
      .on("error", () => {});
  const proxy = createServer({ noDelay: true }, (near) => {
    const far = dial({ host: target.hostname, port: Number(target.port), noDelay: true });
    relay(near, far);
    relay(far, near);
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  const through = (url: string) =>
    url.replace(target.port, `${(proxy.address() as AddressInfo).port}`);
  const system = { ...bench.system };
  system.connect = (url, ...rest) => bench.system.connect!(through(url), ...rest);
  return workload({ ...bench, system });
};
