import { type Cell, type DID, Identity, RuntimeClient } from "../../../mod.ts";
import { documentName } from "../../../protocol/document/document_name.ts";
import { MemoryClient } from "../../../storage/client/memory_client.ts";
import { webSocketTransport } from "../../../storage/client/websocket_transport.ts";
import { StorageManager } from "../../../storage/replica/storage_manager.ts";
import { Latch } from "../../support/latch.ts";
import { type Client, ID_LENGTH, sampleDocument, type System, type User } from "../system.ts";
import { times } from "../workloads/measure.ts";
import { room } from "./postern_room.ts";

export const identities: Record<User, Identity> = {
  owner: await Identity.generate(),
  reader: await Identity.generate(),
};
export const SHARED = { grants: { [identities.reader.did]: "READ" } } as const;
const backoff = { initial: 0, max: 10 };

export function connectAs(url: string, user: User): Promise<RuntimeClient> {
  return RuntimeClient.connect({ url, identity: identities[user], backoff });
}

/** A space's only document is called "doc". One of many has an id as long as the peers' ids. */
const addressOf = (
  id: string,
): [DID, string] => [id.slice(0, ID_LENGTH) as DID, id.slice(ID_LENGTH) || "doc"];

/** As users get it: through the host and its worker. */
async function hosted(url: string, user: User): Promise<Client> {
  const client = await connectAs(url, user);
  const fields = new Map<string, Cell<number>>();
  const current = new Latch();
  const fill = async (ids: string[]) => {
    await Promise.all(ids.map((id) => client.cell(...addressOf(id)).set(sampleDocument())));
    return ids;
  };
  return {
    create: async (count) =>
      fill(await Promise.all(times(count, () => client.createSpace(SHARED)))),
    async createTogether(count) {
      const space = await client.createSpace(SHARED);
      return fill(times(count, (i) => space + `${i}`.padStart(ID_LENGTH, "0")));
    },
    async watch(ids, changed) {
      for (const id of ids) {
        const cell = client.cell<{ n: number }>(...addressOf(id));
        let [stale, n] = [true, 0];
        fields.set(id, cell.key("n"));
        cell.subscribe((state) => {
          if (state.status !== "ready") return;
          if (n !== state.value.n) changed?.(n = state.value.n);
          if (stale && !state.stale) current.count();
          stale = state.stale;
        });
      }
      await client.synced();
    },
    write: (id, n) => fields.get(id)!.set(n),
    reconnected: () => current.expect(fields.size),
    close: () => client.close(),
  };
}

export function directStorage(url: string, user: User): StorageManager {
  const client = new MemoryClient({ transport: webSocketTransport(url), backoff });
  return new StorageManager({ client, signer: identities[user] });
}

/** A reader on the storage client, without a worker, for when hundreds share a process. */
function direct(url: string, user: User): Client {
  const storage = directStorage(url, user);
  const current = new Latch();
  const onlyReads = () => Promise.reject(new Error("A crowded client only reads"));
  return {
    create: onlyReads,
    createTogether: onlyReads,
    write: onlyReads,
    watch(ids, changed) {
      for (const [space, id] of ids.map(addressOf)) {
        const [replica, name] = [storage.open(space), documentName(id)];
        if (!replica.used) replica.statusListeners.add(() => replica.live && current.count());
        replica.observe(name, () => changed?.((document.value as { n: number }).n));
        const document = replica.find(name)!;
      }
      return storage.synced();
    },
    reconnected: () => current.expect(storage.size),
    close: () => Promise.resolve(storage.client.close()),
  };
}

export const system: System = {
  name: "Postern",
  room,
  connect: (url, user, options) =>
    options?.crowded ? Promise.resolve(direct(url, user)) : hosted(url, user),
  async share(url, { throughGroup }) {
    const [owner, reader] = [await connectAs(url, "owner"), await connectAs(url, "reader")];
    const parent = throughGroup ? await owner.createSpace() : undefined;
    const team = await owner.createSpace({ ...SHARED, parent });
    const space = parent
      ? await owner.createSpace({ parent, grants: { [`group:${team}`]: "READ" } })
      : team;
    await owner.cell(space, "doc").set(sampleDocument());
    const seen = new Latch();
    let expected: number | "denied" = 0;
    let latest = 0;
    const loaded = seen.expect(1);
    reader.cell<{ n: number }>(space, "doc").subscribe((state) => {
      if ((state.status === "ready" ? state.value.n : state.status) === expected) seen.count();
    });
    await loaded;
    const until = (state: typeof expected) => (expected = state, seen.expect(1));
    return {
      revoke: () => (owner.revokeSpaceAccess(team, reader.principal), until("denied")),
      edit: (n) => owner.cell(space, "doc").key("n").set(latest = n),
      regrant: () => (owner.grantSpaceAccess(team, reader.principal, "READ"), until(latest)),
      close: async () => void await Promise.all([owner.close(), reader.close()]),
    };
  },
};
