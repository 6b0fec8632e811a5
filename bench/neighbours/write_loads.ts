// Loads of many writes, and of large ones.
import { Identity } from "../../mod.ts";
import { times } from "../peers/workloads/measure.ts";
import { drive } from "../support/served_writes.ts";
import { connect, type Load, MIB, settle, type Site, task } from "./load.ts";

/** An array of `member`s whose JSON is just under `bytes` long. */
function arrayOf(bytes: number, member: (i: number) => unknown): unknown[] {
  const members = [];
  for (let size = 64; size < bytes - 1_024;) {
    members.push(member(members.length));
    size += JSON.stringify(members.at(-1)).length + 3;
  }
  return members;
}

/** Writes `list` into each of `count` documents that another member watches, and then edits each. */
async function writeWatched(site: Site, count: number, list: unknown) {
  const [writer, reader] = [await connect(site), await connect(site)];
  const space = await writer.createSpace({ grants: { "*": "READ" } });
  const ids = times(count, (i) => `large ${i}`);
  for (const id of ids) reader.cell(space, id).subscribe(() => {});
  await reader.synced();
  return async () => {
    for (const id of ids) await writer.cell(space, id).set({ n: 0, list });
    for (const id of ids) await writer.cell(space, id).key("n").increment();
    await reader.synced();
  };
}

export const WRITE_LOADS: Record<string, Load> = {
  "large-write": { prepare: (site) => writeWatched(site, 3, arrayOf(8 * MIB, task)) },
  "large-string": { prepare: (site) => writeWatched(site, 3, "x".repeat(8 * MIB - 1_024)) },
  "tiny-values": { prepare: (site) => writeWatched(site, 3, Array(2_790_000).fill([])) },
  "cold-read": {
    serveArgs: ["--cache-bytes", `${MIB}`],
    async prepare(site) {
      const writer = await connect(site);
      const space = await writer.createSpace({ grants: { "*": "READ" } });
      await writer.cell(space, "large").set({ n: 0, list: arrayOf(8 * MIB, task) });
      await writer.cell(space, "large").key("n").increment();
      return async () => {
        for (let i = 0; i < 3; i++) await (await connect(site)).cell(space, "large").get();
      };
    },
  },
  "spread-edits": {
    async prepare(site) {
      const writer = await connect(site);
      const space = await writer.createSpace();
      const cells = times(160, (i) => writer.cell(space, `document ${i}`));
      const list = arrayOf(MIB / 2, task);
      for (const cell of cells) await cell.set({ n: 0, list });
      let next = 0;
      const edit = () => cells[next++ % cells.length].key("n").increment();
      return () => drive(edit, { total: 480, inFlight: 10 });
    },
  },
  "commit-flood": {
    async prepare(site) {
      const identity = await Identity.generate();
      const clients = await Promise.all(times(20, () => connect(site, identity)));
      const space = await clients[0].createSpace();
      const flood = (client: typeof clients[0], c: number) =>
        drive((i) => client.cell(space, `${c}.${i}`).set(task(i)), {
          total: 4_000,
          inFlight: 2_000,
        });
      return () => settle(clients.map(flood));
    },
  },
  "large-flood": {
    async prepare(site) {
      const identity = await Identity.generate();
      const clients = await Promise.all(times(16, () => connect(site, identity)));
      const space = await clients[0].createSpace();
      const list = arrayOf(4 * MIB, task);
      return () => settle(clients.map((client, i) => client.cell(space, `${i}`).set(list)));
    },
  },
  "user-documents": {
    serveArgs: ["--limit", `spaceBytes=${32 * MIB}`],
    async prepare(site) {
      const [owner, writer] = [await connect(site), await connect(site)];
      const space = await owner.createSpace({ grants: { [writer.principal]: "WRITE" } });
      const text = "x".repeat(4_000);
      let next = 0;
      const add = () => writer.cell(space, `${next++}`, { scope: "user" }).set(text);
      return async () => {
        // The quota ends this, with a `LimitError`.
        await drive(add, { total: 10_000, inFlight: 50 }).finally(() =>
          owner.revokeSpaceAccess(space, writer.principal)
        );
      };
    },
  },
};
