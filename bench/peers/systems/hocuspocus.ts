import { HocuspocusProvider, HocuspocusProviderWebsocket } from "@hocuspocus/provider";
import type * as Y from "yjs";
import { Latch } from "../../support/latch.ts";
import {
  type Client,
  type Cursor,
  type Room,
  type RoomOptions,
  sampleDocument,
  type System,
  type User,
} from "../system.ts";
import { times } from "../workloads/measure.ts";
import { dial, newId, RETRY_MS, type Socket } from "./peer_support.ts";

/** The one socket that all of a client's documents share. */
function openSocket(url: string, user: User): Promise<HocuspocusProviderWebsocket> {
  return new Promise((resolve) => {
    let wasUp = false;
    const socket = new HocuspocusProviderWebsocket({
      url,
      // It is called with `new`, which an arrow function can't be.
      WebSocketPolyfill: function (url: string): Socket {
        return dial(url, user);
      },
      delay: RETRY_MS,
      minDelay: RETRY_MS,
      maxDelay: RETRY_MS,
      jitter: false,
      // With awareness off, nothing keeps an idle connection alive.
      messageReconnectTimeout: 3_600_000,
      onOpen() {
        wasUp = true;
        resolve(socket);
      },
      // Left to itself, it waits for a timer even if `delay` is 0.
      onDisconnect() {
        if (wasUp && socket.shouldConnect) socket.connect();
        wasUp = false;
      },
    });
  });
}

function fieldsOf(provider: HocuspocusProvider): Y.Map<string | number> {
  return provider.document.getMap("fields");
}

/** Resolves when the server has acknowledged all that `provider` has sent. */
function acknowledged(provider: HocuspocusProvider): Promise<void> {
  return new Promise((resolve) => {
    provider.on("unsyncedChanges", function check(): void {
      if (provider.hasUnsyncedChanges) return;
      provider.off("unsyncedChanges", check);
      resolve();
    });
  });
}

async function connect(url: string, user: User): Promise<Client> {
  const websocketProvider = await openSocket(url, user);
  const providers = new Map<string, HocuspocusProvider>();
  const current = new Latch();
  let watched = 0;

  const open = async (name: string): Promise<HocuspocusProvider> => {
    if (providers.has(name)) return providers.get(name)!;
    const provider = new HocuspocusProvider({ name, websocketProvider, awareness: null });
    providers.set(name, provider);
    provider.attach();
    // The last step of the first sync is an acknowledgement, which must not be taken for a write's.
    await acknowledged(provider);
    return provider;
  };
  const create = (count: number): Promise<string[]> =>
    Promise.all(
      times(count, newId).map(async (id) => {
        const provider = await open(id);
        provider.document.transact(() => {
          const fields = fieldsOf(provider);
          for (const [key, value] of Object.entries(sampleDocument())) fields.set(key, value);
        });
        await acknowledged(provider);
        return id;
      }),
    );
  return {
    create,
    createTogether: create,
    async watch(ids, changed) {
      watched += ids.length;
      for (const provider of await Promise.all(ids.map(open))) {
        const fields = fieldsOf(provider);
        provider.on("synced", current.count);
        if (changed) fields.observe(() => changed(fields.get("n") as number));
      }
    },
    write(id, n) {
      const provider = providers.get(id)!;
      fieldsOf(provider).set("n", n);
      return acknowledged(provider);
    },
    reconnected: () => current.expect(watched),
    close: () => Promise.resolve(websocketProvider.destroy()),
  };
}

function room(url: string, { batch }: RoomOptions): Promise<Room> {
  const name = newId();
  return Promise.resolve({
    async connect() {
      const websocketProvider = await openSocket(url, "owner");
      const flushDelay = batch ?? false;
      let provider: HocuspocusProvider | undefined;
      return {
        async edit() {
          const opened = new HocuspocusProvider({
            name,
            websocketProvider,
            flushDelay,
            awareness: null,
          });
          provider = opened;
          await new Promise((resolve) => opened.on("synced", resolve).attach());
          return {
            doc: opened.document,
            async acknowledged() {
              opened.flushPendingUpdates();
              if (opened.hasUnsyncedChanges) await acknowledged(opened);
            },
          };
        },
        async appear(changed) {
          provider = new HocuspocusProvider({ name, websocketProvider, flushDelay });
          const awareness = provider.awareness!;
          awareness.on("change", () => changed(awareness.getStates().values() as Iterable<Cursor>));
          provider.attach();
          await acknowledged(provider);
          return (cursor) => awareness.setLocalState(cursor);
        },
        close() {
          provider?.destroy();
          return Promise.resolve(websocketProvider.destroy());
        },
      };
    },
  });
}

export const system: System = { name: "Hocuspocus", connect, room };
