// A bare `deno bench` has no permissions, and so no socket, file or worker. The rig then joins the
// same parts with message channels on one thread. `deno task bench` gets the real ones.
import { ChannelTransport, workerOver } from "../../host/testing/in_process.ts";
import { Identity, RuntimeClient } from "../../mod.ts";
import { MemoryClient } from "../../storage/client/memory_client.ts";
import { StorageManager } from "../../storage/replica/storage_manager.ts";
import { MemoryServer } from "../../storage/server/memory_server.ts";
import type { Role } from "../../storage/endpoint/leases.ts";
import type { ServerSocket } from "../../storage/endpoint/outbox.ts";
import { DEFAULT_SETTINGS } from "../../storage/endpoint/settings.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import { patterns } from "./patterns.ts";

const REAL = (["net", "read", "write", "env"] as const)
  .every((name) => Deno.permissions.querySync({ name }).state === "granted");

/** Goes in each benchmark's group, so that a figure says what it was measured on. */
export const SETTING = REAL ? "worker, socket, file" : "one thread, in memory";

/** A server that can drop its newest connection, and keep the next one waiting. */
class BenchServer extends MemoryServer {
  newest: ServerSocket | undefined;
  gate: { arrived(greet: () => void): void } | undefined;

  override accept(socket: ServerSocket, role?: Role): ReturnType<MemoryServer["accept"]> {
    this.newest = socket;
    const { gate } = this;
    if (!gate) return super.accept(socket, role);
    this.gate = undefined;
    const send = socket.send.bind(socket);
    socket.send = (hello) => {
      socket.send = send;
      gate.arrived(() => send(hello));
    };
    return super.accept(socket, role);
  }
}

/** A server with an owner, and a guest whose connection is the one that can be dropped. */
export interface Rig extends AsyncDisposable {
  readonly server: MemoryServer;
  readonly owner: RuntimeClient;
  readonly guest: RuntimeClient;
  /** One more principal's storage, on this thread. */
  newStorage(): Promise<StorageManager>;
  drop(): void;
  /** Drops the guest. Resolves, once it has redialed, with the function that lets it go on. */
  dropAndHold(): Promise<() => void>;
}

async function startRig(): Promise<Rig> {
  const stack = new AsyncDisposableStack();
  const folder = REAL ? Deno.makeTempDirSync({ prefix: "postern-bench-" }) : undefined;
  if (folder) stack.defer(() => Deno.remove(folder, { recursive: true }));
  const store = SqliteStore.open(folder ? `${folder}/bench.db` : ":memory:");
  const server = new BenchServer({ store, settings: { ...DEFAULT_SETTINGS, log() {} } });
  const listener = REAL
    ? await (await import("../../storage/server/front.ts"))
      .listenFor(server, { hostname: "127.0.0.1", port: 0 })
    : undefined;
  stack.defer(() => server.close().then(() => listener?.close()));
  const connect = async () => {
    const client = await RuntimeClient.connect({
      url: `ws://127.0.0.1:${listener?.port ?? 0}`,
      identity: await Identity.generate(),
      worker: REAL
        ? new Worker(import.meta.resolve("./worker.ts"), { type: "module" })
        : workerOver(new ChannelTransport(server), patterns),
      backoff: { initial: 0 },
    });
    await stack.use(client).online();
    return client;
  };
  const drop = () => server.newest!.close();
  return {
    server,
    owner: await connect(),
    guest: await connect(),
    async newStorage() {
      const client = new MemoryClient({ transport: new ChannelTransport(server) });
      stack.defer(() => client.close());
      return new StorageManager({ client, signer: await Identity.generate() });
    },
    drop,
    dropAndHold: () =>
      new Promise((arrived) => {
        server.gate = { arrived };
        drop();
      }),
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}

let current: { key: unknown; ready: Promise<[Rig, unknown]> } | undefined;

/**
 * A fixture on a rig of its own, made at first use. `Deno.bench` has no teardown, so a rig is closed
 * when the next is made, and the last one ends with the process.
 */
export function fixture<T>(prepare: (rig: Rig) => Promise<T>): () => Promise<T> {
  return async () => {
    if (current?.key !== prepare) {
      await (await current?.ready)?.[0][Symbol.asyncDispose]();
      current = { key: prepare, ready: startRig().then(async (rig) => [rig, await prepare(rig)]) };
    }
    return (await current.ready)[1] as T;
  };
}
