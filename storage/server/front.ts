import { ROUTER_PATH } from "../../protocol/wire/router_connection.ts";
import { RouterConnectionEnd } from "./cluster/router_connection_end.ts";
import { httpApi } from "./http/api.ts";
import { listen, type Listener } from "../endpoint/listener.ts";
import type { MemoryServer } from "./memory_server.ts";
import { allowsOrigin } from "../endpoint/origins.ts";

/** Puts a server's sockets and its HTTP API on one port. */
export function listenFor(
  server: MemoryServer,
  { hostname, port }: { hostname: string; port: number },
): Promise<Listener> {
  const { timing, origins } = server.context.settings;
  return listen({
    hostname,
    port,
    heartbeat: timing.heartbeat,
    request: httpApi(server),
    sockets: {
      accept: (socket, { url }) =>
        url === ROUTER_PATH ? new RouterConnectionEnd(server, socket) : server.accept(socket),
      allowsOrigin: (origin) => allowsOrigin(origins, origin),
    },
  });
}
