import { locks, workerScope } from "../protocol/platform/platform.ts";
import { holdLifeLock } from "../protocol/threads/life_lock.ts";
import { MemoryClient } from "../storage/client/memory_client.ts";
import { webSocketTransport } from "../storage/client/websocket_transport.ts";
import { StorageManager } from "../storage/replica/storage_manager.ts";
import { openRealDevice } from "./open_real_device.ts";
import { type Platform, serveHost } from "./service.ts";

/** Serves the host that started this thread, over a WebSocket and with the real device. */
export function serveInWorker(options: Pick<Platform, "patterns" | "mountTree"> = {}): void {
  serveHost(workerScope(), {
    ...options,
    openStorage: ({ url, audience, backoff }, signer) =>
      new StorageManager({
        client: new MemoryClient({ transport: webSocketTransport(url), audience, backoff }),
        signer,
      }),
    openDevice: openRealDevice,
    holdLock: locks() && holdLifeLock,
  });
}
