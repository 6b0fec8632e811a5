import { holdLifeLock } from "../protocol/threads/life_lock.ts";
import { checkOptions } from "../protocol/input/options.ts";
import type { PatternType } from "../protocol/pieces/pieces.ts";
import { locks, workerScope } from "../protocol/platform/platform.ts";
import { MemoryClient } from "../storage/client/memory_client.ts";
import { webSocketTransport } from "../storage/client/websocket_transport.ts";
import { StorageManager } from "../storage/replica/storage_manager.ts";
import { openRealDevice } from "./open_real_device.ts";
import { serveHost } from "./service.ts";

/** Turns the worker that calls it into a runtime. Pass that worker to `RuntimeClient.connect`. */
export function exposeRuntime(options: { readonly patterns?: readonly PatternType[] } = {}): void {
  checkOptions(options, ["patterns"], "exposeRuntime");
  serveHost(workerScope(), {
    openStorage: ({ url, audience, backoff }, signer) =>
      new StorageManager({
        client: new MemoryClient({ transport: webSocketTransport(url), audience, backoff }),
        signer,
      }),
    openDevice: openRealDevice,
    patterns: options.patterns,
    holdLock: locks() && holdLifeLock,
  });
}
