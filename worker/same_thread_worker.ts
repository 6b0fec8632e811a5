import type { Port } from "../protocol/threads/worker_port.ts";
import { mountTree } from "../runner/render/mount.ts";
import { type Platform, serveHost } from "./service.ts";

/**
 * A worker that runs on the caller's own thread, behind a message channel. `RuntimeClient.connect`
 * can take it as its `worker`. Terminating it closes the storage that it has opened.
 */
export function sameThreadWorker(platform: Platform): Worker {
  const { port1: host, port2: scope } = new MessageChannel();
  const stop = serveHost(scope as Port, { ...platform, mountTree });
  host.start();
  scope.start();
  const terminate = () => {
    stop();
    host.close();
    scope.close();
  };
  return Object.assign(host, { terminate }) as unknown as Worker;
}
