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
import { Trunk } from "./router_connection.ts";

export interface RouterOptions {
  /** The servers to ask first. They name the rest. */
  readonly servers: readonly string[];
  readonly signer: Signer;
  /** Whether other machines can reach it. */
  readonly exposed?: boolean;
  /** Reaches the trunk of the server at a URL. */
  transportTo(url: string): Transport;
  readonly log: Settings["log"];
  readonly clock?: Clock;
}

/** Who has a slot, and since which claim. */
interface SlotOwner {
  readonly trunk: Trunk;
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
  readonly #trunks = new Map<string, Trunk>();
  /** The last trouble with each server, so that it is logged once. */
  readonly #troubles = new WeakMap<Trunk, string | undefined>();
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
    for (const trunk of this.#trunks.values()) trunk.close();
  }

  #follow(urls: readonly string[]): void {
    const { signer, exposed = false, transportTo } = this.#options;
    for (const [url, trunk] of this.#trunks) {
      if (!urls.includes(url) && !trunk.announcement && this.#trunks.delete(url)) trunk.close();
    }
    for (const url of urls) {
      if (this.#trunks.has(url)) continue;
      const changed = (cause?: string) => this.#changed(trunk, cause);
      const trunk: Trunk = new Trunk(url, {
        transport: transportTo(url),
        signer,
        exposed,
        clock: this.#clock,
        changed,
      });
      this.#trunks.set(url, trunk);
    }
  }

  #changed(trunk: Trunk, cause: string | undefined): void {
    const { log, servers } = this.#options;
    const news = trunk.announcement;
    const live = () => [...this.#trunks.values()].filter(({ announcement }) => announcement);
    if (news && live().some(({ announcement }) => announcement!.audience !== news.audience)) {
      return trunk.reset("it has another store than the other servers");
    }
    if (!this.#troubles.has(trunk) || cause !== this.#troubles.get(trunk)) {
      log({ event: cause ? "server.lost" : "server.reached", server: trunk.url, cause });
    }
    this.#troubles.set(trunk, cause);
    if (news) {
      this.#adopt(news);
      const peers = live().flatMap(({ announcement }) => announcement!.peers);
      if (peers.length > 0) this.#follow([...servers, ...peers]);
    }
    const owners: Router["owners"] = [];
    const deposed = new Set<Trunk>();
    for (const trunk of live()) {
      for (const [slot, term] of trunk.announcement!.claims) {
        const rival = owners[slot];
        if (rival && rival.term !== term) deposed.add(rival.term < term ? rival.trunk : trunk);
        if (!rival || rival.term < term) owners[slot] = { trunk, term };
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
