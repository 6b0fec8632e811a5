import { ROUTER_PATH } from "../../protocol/wire/router_connection.ts";
import { RouterConnectionEnd } from "./cluster/router_connection_end.ts";
import { httpApi } from "./http/api.ts";
import { listen, type Listener } from "../endpoint/listener.ts";
import type { MemoryServer } from "./memory_server.ts";
import { allowsOrigin } from "../endpoint/origins.ts";
import { type Hosts, ownHosts } from "../endpoint/hosts.ts";
import { hostOf } from "../../protocol/identity/host.ts";

export interface FrontOptions {
  readonly hostname: string;
  readonly port: number;
  /** By default, where it listens and what it advertises. */
  readonly hosts?: Hosts;
  readonly advertise?: string;
}

/** Puts a server's sockets and its HTTP API on one port. */
export async function listenFor(
  server: MemoryServer,
  { hostname, port, hosts: given, advertise }: FrontOptions,
): Promise<Listener> {
  const { timing, origins } = server.context.settings;
  // The defaults depend on the port, so these are filled in once it listens.
  const [hosts, forRouters]: string[][] = [[], []];
  const withRouters =
    () => [...hosts, ...[...server.routerConnections].flatMap((end) => end.hosts)];
  const listener = await listen({
    hostname,
    port,
    heartbeat: timing.heartbeat,
    request: httpApi(server, withRouters),
    sockets: {
      accept: (socket, { url }) =>
        url === ROUTER_PATH
          ? new RouterConnectionEnd(server, socket, forRouters)
          : server.accept(socket, { kind: "client", hosts }),
      allowsOrigin: (origin) => allowsOrigin(origins, origin),
    },
  });
  const advertised = hostOf(advertise ?? listener.url);
  hosts.push(...given ?? [...ownHosts(listener.url), advertised]);
  forRouters.push(...hosts, advertised);
  return listener;
}
