import { abortable, type WaitOptions } from "../../protocol/async/abortable.ts";
import { systemClock } from "../../protocol/async/clock.ts";
import { callSafely } from "../../protocol/async/listeners.ts";
import { within } from "../../protocol/async/within.ts";
import { parseDID } from "../../protocol/identity/did.ts";
import { quote, ValidationError } from "../../protocol/errors/errors.ts";
import type { Identity } from "../../protocol/identity/identity.ts";
import { checkOptions } from "../../protocol/input/options.ts";
import { SLOTS } from "../../protocol/identity/slots.ts";
import { socketUrl } from "../../protocol/input/socket_url.ts";
import { ROUTER_PATH } from "../../protocol/wire/router_connection.ts";
import type { Transport } from "../../storage/client/transport.ts";
import { webSocketTransport } from "../../storage/client/websocket_transport.ts";
import { httpRelay } from "../../storage/router/http_relay.ts";
import { Router } from "../../storage/router/router.ts";
import { listen } from "../../storage/endpoint/listener.ts";
import { allowsOrigin, isLoopback } from "../../storage/endpoint/origins.ts";
import { DEFAULT_SETTINGS, type LogEntry } from "../../storage/endpoint/settings.ts";
import { hostnameOf, serverUrl } from "./options.ts";

/** How to run a router. */
export interface RouteOptions {
  /** The URLs of one or more servers that share a PostgreSQL store. They name the rest. */
  readonly servers: readonly string[];
  /** Its key, whose DID the servers must have among their `routers`. Several routers may share one. */
  readonly identity: Identity;
  /** Default `"127.0.0.1"`. */
  readonly hostname?: string;
  /** Default 8787. With 0 the system picks a free one. */
  readonly port?: number;
  /** Takes each log entry. By default they go to stderr as lines of JSON. */
  readonly log?: (entry: LogEntry) => void;
}

/** A running router. */
export interface RunningRouter extends AsyncDisposable {
  /** What to give `RuntimeClient.connect`. */
  readonly url: string;
  /** Resolves once every space has a server that it can reach. */
  covered(options?: WaitOptions): Promise<void>;
  /** Lets the requests that it has begun be answered, and disconnects the clients. */
  close(): Promise<void>;
}

export function transportToServer(url: string): Transport {
  return webSocketTransport(socketUrl(new URL(ROUTER_PATH, url)));
}

/** Starts a router, and resolves once it is listening, whether or not a server can be reached. */
export async function route(options: RouteOptions): Promise<RunningRouter> {
  checkOptions(options ?? null, ["servers", "identity", "hostname", "port", "log"], "route");
  const { servers, identity: signer, port = 8787 } = options;
  const hostname = hostnameOf(options.hostname);
  if (!Array.isArray(servers) || servers.length === 0) {
    throw new ValidationError("A router needs the URL of at least one server", { code: "option" });
  }
  if (!Number.isInteger(port) || port < 0 || port > 65_535) {
    throw new ValidationError(`A port is a whole number up to 65535: got ${quote(port)}`, {
      code: "option",
    });
  }
  parseDID(signer?.did, "identity");
  const log = (entry: LogEntry) => callSafely(options.log ?? DEFAULT_SETTINGS.log, entry);
  const router = new Router({
    servers: servers.map(serverUrl),
    signer,
    exposed: !isLoopback(hostname),
    transportTo: transportToServer,
    log,
  });
  const relay = httpRelay(router);
  const listener = await listen({
    hostname,
    port,
    request: relay.request,
    sockets: {
      accept: (socket) => router.accept(socket),
      allowsOrigin: (origin) => allowsOrigin(router.facade?.settings.origins ?? [], origin),
    },
  }).catch((error) => {
    router.close();
    throw error;
  });
  let closing: Promise<void> | undefined;
  const close = () =>
    closing ??= (async () => {
      const { drain } = (router.facade?.settings ?? DEFAULT_SETTINGS).timing;
      await within(systemClock, drain, Promise.all([router.drain(), listener.answered()]));
      router.close();
      await listener.close();
      relay.close();
    })();
  const covered = async (options?: WaitOptions) => {
    const { promise, resolve } = Promise.withResolvers<void>();
    const check = () => router.owners.filter(Boolean).length === SLOTS && resolve();
    const stop = router.listeners.add(check);
    check();
    await abortable(options, () => promise).finally(stop);
  };
  return { url: listener.url, covered, close, [Symbol.asyncDispose]: close };
}
