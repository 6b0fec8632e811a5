import { type Clock, systemClock } from "../../protocol/async/clock.ts";
import { Listeners } from "../../protocol/async/listeners.ts";
import { sendFrame } from "../../protocol/wire/framing.ts";
import type { Signer } from "../../protocol/identity/identity.ts";
import type { Transport } from "../client/transport.ts";
import type { Announcement } from "../endpoint/announcement.ts";
import type { Facade } from "../endpoint/endpoint.ts";
import type { Role } from "../endpoint/leases.ts";
import { Logins } from "../endpoint/logins.ts";
import { Outboxes, type Receiver, type ServerSocket } from "../endpoint/outbox.ts";
import { DEFAULT_SETTINGS, type Settings } from "../endpoint/settings.ts";
import { NOT_OWNER } from "../endpoint/refusals.ts";
import { RoutedClient } from "./routed_client.ts";
import { RouterConnection } from "./router_connection.ts";

export interface RouterOptions {
  /** The servers to ask first. They name the rest. */
  readonly servers: readonly string[];
  readonly signer: Signer;
  /** Whether other machines can reach it. */
  readonly exposed?: boolean;
  /** Reaches the router connection of the server at a URL. */
  transportTo(url: string): Transport;
  readonly log: Settings["log"];
  readonly clock?: Clock;
}

/** Who has a slot, and since which claim. */
interface SlotOwner {
  readonly connection: RouterConnection;
  readonly term: number;
}

/** Relays each client's spaces to the servers that own them. All that it knows, the servers tell it. */
export class Router {
  /** By slot. */
  owners: (SlotOwner | undefined)[] = [];
  /** Set once a server has answered. */
  facade: Facade | undefined;
  readonly clients = new Set<RoutedClient>();
  /** Told after each change of `owners`. */
  readonly listeners = new Listeners();
  readonly #options: RouterOptions;
  readonly #clock: Clock;
  readonly #connections = new Map<string, RouterConnection>();
  /** The last trouble with each server, so that it is logged once. */
  readonly #troubles = new WeakMap<RouterConnection, string | undefined>();
  readonly #shared = { outboxes: new Outboxes(), handshakes: new Set() };
  #era = 0;
  #closed = false;

  constructor(options: RouterOptions) {
    this.#options = options;
    this.#clock = options.clock ?? systemClock;
    this.#follow(options.servers);
  }

  /** Serves a new socket. */
  accept(
    socket: ServerSocket,
    role: Role = { kind: "client", router: this.#options.signer.did },
  ): Receiver {
    if (!this.facade || this.#closed) {
      sendFrame(socket, [JSON.stringify({ type: "connection/failed", error: NOT_OWNER })]);
      socket.close();
      return { receive() {}, fail() {}, close() {} };
    }
    const client = new RoutedClient(socket, this, role);
    this.clients.add(client);
    client.greet();
    return client;
  }

  /** Lets its clients' requests be answered, and takes no more. */
  async drain(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.clients].map((client) => client.drain()));
  }

  get draining(): boolean {
    return this.#closed;
  }

  close(): void {
    this.#closed = true;
    for (const client of this.clients) client.close();
    for (const connection of this.#connections.values()) connection.close();
  }

  #follow(urls: readonly string[]): void {
    const { signer, exposed = false, transportTo } = this.#options;
    for (const [url, connection] of this.#connections) {
      if (!urls.includes(url) && !connection.announcement && this.#connections.delete(url)) {
        connection.close();
      }
    }
    for (const url of urls) {
      if (this.#connections.has(url)) continue;
      const changed = (cause?: string) => this.#changed(connection, cause);
      const connection: RouterConnection = new RouterConnection(url, {
        transport: transportTo(url),
        signer,
        exposed,
        clock: this.#clock,
        changed,
      });
      this.#connections.set(url, connection);
    }
  }

  #changed(connection: RouterConnection, cause: string | undefined): void {
    const { log, servers } = this.#options;
    const news = connection.announcement;
    const live = () => [...this.#connections.values()].filter(({ announcement }) => announcement);
    if (news && live().some(({ announcement }) => announcement!.audience !== news.audience)) {
      return connection.reset("it has another store than the other servers");
    }
    if (!this.#troubles.has(connection) || cause !== this.#troubles.get(connection)) {
      log({ event: cause ? "server.lost" : "server.reached", server: connection.url, cause });
    }
    this.#troubles.set(connection, cause);
    if (news) {
      this.#adopt(news);
      const peers = live().flatMap(({ announcement }) => announcement!.peers);
      if (peers.length > 0) this.#follow([...servers, ...peers]);
    }
    const owners: Router["owners"] = [];
    const deposed = new Set<RouterConnection>();
    for (const connection of live()) {
      for (const [slot, term] of connection.announcement!.claims) {
        const rival = owners[slot];
        if (rival && rival.term !== term) {
          deposed.add(rival.term < term ? rival.connection : connection);
        }
        if (!rival || rival.term < term) owners[slot] = { connection, term };
      }
    }
    this.owners = owners;
    // It has lost a slot without saying so, and may never answer what it was sent.
    for (const stale of deposed) stale.reset("another server has taken over its spaces");
    for (const client of this.clients) client.ownersChanged();
    this.listeners.emit();
  }

  #adopt({ audience, generation, era, settings }: Announcement): void {
    const was = this.facade;
    const isSame = was?.audience === audience && was.generation === generation;
    this.#era = isSame ? Math.max(this.#era, era) : era;
    this.facade = {
      ...this.#shared,
      audience,
      generation,
      clock: this.#clock,
      era: () => this.#era,
      logins: was && JSON.stringify(was.settings.issuers) === JSON.stringify(settings.issuers)
        ? was.logins
        : new Logins(settings.issuers, this.#clock, this.#options.log),
      settings: { ...DEFAULT_SETTINGS, ...settings, log: this.#options.log },
    };
    // What they were greeted with no longer holds.
    if (!isSame || was.settings.serving !== settings.serving) {
      for (const client of this.clients) client.close();
    }
  }
}
