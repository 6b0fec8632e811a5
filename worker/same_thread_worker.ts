import type { Port } from "../protocol/threads/worker_port.ts";
import { serveHost } from "./service.ts";

/**
 * A worker that runs on the caller's own thread, behind a message channel. `RuntimeClient.connect`
 * can take it as its `worker`. Terminating it closes the storage that it has opened.
 */
export function sameThreadWorker(platform: Parameters<typeof serveHost>[1]): Worker {
  const { port1: host, port2: scope } = new MessageChannel();
  const stop = serveHost(scope as Port, platform);
  host.start();
  scope.start();
  const terminate = () => {
    stop();
    host.close();
    scope.close();
  };
  return Object.assign(host, { terminate }) as unknown as Worker;
}
