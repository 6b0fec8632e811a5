// A server that runs the patterns: in a process of its own, or without permissions on this thread.
import { ChannelTransport, sameThreadRuntime, workerOver } from "../../host/testing/in_process.ts";
import { Identity, RuntimeClient } from "../../mod.ts";
import { MemoryClient } from "../../storage/client/memory_client.ts";
import { StorageManager } from "../../storage/replica/storage_manager.ts";
import { MemoryServer } from "../../storage/server/memory_server.ts";
import { DEFAULT_SETTINGS } from "../../storage/endpoint/settings.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import { patterns } from "./patterns.ts";

const REAL = (["net", "read", "write", "env", "run"] as const)
  .every((name) => Deno.permissions.querySync({ name }).state === "granted");

export const SETTING = REAL ? "worker, server process, file" : "one thread, in memory";

export interface ServedRig {
  /** A new principal's client. With `optimistic` its worker has the patterns. */
  connect(options: { optimistic: boolean }): Promise<RuntimeClient>;
  /** A new principal's storage, on this thread. */
  newStorage(): Promise<StorageManager>;
}

let started: Promise<ServedRig> | undefined;

/** The one rig, which is started at first use and ends with the process. */
export function servedRig(): Promise<ServedRig> {
  return started ??= REAL ? inProcess() : Promise.resolve(onThisThread());
}

async function inProcess(): Promise<ServedRig> {
  // These need permissions just to load.
  const { openStorage } = await import("../../worker/open_storage.ts");
  const { serverProcess, tempFolder } = await import("../../tests/support/process.ts");
  const folder = tempFolder();
  const { url, stop } = await serverProcess([
    ...["--port", "0", "--store", `${folder.path}/bench.db`],
    ...["--patterns", import.meta.resolve("./patterns.ts")],
  ]);
  addEventListener("unload", () => {
    stop();
    folder[Symbol.dispose]();
  });
  const worker = () => new Worker(import.meta.resolve("./worker.ts"), { type: "module" });
  return {
    connect: async ({ optimistic }) =>
      RuntimeClient.connect({
        url,
        identity: await Identity.generate(),
        worker: optimistic ? worker() : undefined,
      }),
    newStorage: async () => openStorage({ url, identity: await Identity.generate() }),
  };
}

function onThisThread(): ServedRig {
  const server = new MemoryServer({
    store: SqliteStore.open(":memory:"),
    settings: { ...DEFAULT_SETTINGS, log() {} },
    runtime: sameThreadRuntime(patterns),
  });
  server.runtime!.start();
  return {
    connect: async ({ optimistic }) =>
      RuntimeClient.connect({
        url: "ws://127.0.0.1",
        identity: await Identity.generate(),
        worker: workerOver(new ChannelTransport(server), optimistic ? patterns : []),
      }),
    newStorage: async () =>
      new StorageManager({
        client: new MemoryClient({ transport: new ChannelTransport(server) }),
        signer: await Identity.generate(),
      }),
  };
}
