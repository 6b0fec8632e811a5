import { setImmediate } from "node:timers";
import { type Clock, systemClock } from "../../protocol/async/clock.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Port } from "../../protocol/threads/worker_port.ts";
import { AccessFeed } from "./access/access_feed.ts";
import { Blobs } from "./blobs/blobs.ts";
import { Cache } from "./cache/cache.ts";
import type { Arbiter } from "./cluster/arbiter.ts";
import { Membership } from "./cluster/membership.ts";
import { Connection, type Owner } from "./connection.ts";
import { type Context, SOLE_OWNER } from "./rounds/context.ts";
import type { Facade } from "../endpoint/endpoint.ts";
import type { Role } from "../endpoint/leases.ts";
import { Logins } from "../endpoint/logins.ts";
import { Outboxes, type Receiver, type ServerSocket } from "../endpoint/outbox.ts";
import { Rounds } from "./rounds/rounds.ts";
import { RuntimeLink } from "./serving/runtime_bridge.ts";
import type { Settings } from "../endpoint/settings.ts";
import { Directories } from "./sharing/directories.ts";
import { logStoreFailure } from "./rounds/store_failure.ts";
import { withDeadline } from "./store/deadline.ts";
import type { Store } from "./store/store.ts";
import type { Tasks } from "./rounds/tasks.ts";

/** What a server holds at the moment. */
export interface ServerStats {
  /** Open ones. */
  readonly connections: number;
  /** Open ones, and refused ones that wait for a grant. */
  readonly sessions: number;
  /** In all sessions. */
  readonly watches: number;
  /** What the cached documents count for. */
  readonly cacheBytes: number;
}

interface MemoryServerOptions {
  readonly store: Store;
  readonly settings: Settings;
  readonly clock?: Clock;
  readonly defer?: (job: () => void) => void;
  /** The thread of a `ServingRuntime`, if the server is to run the patterns. */
  readonly runtime?: Port;
  /** Given where other servers share the store. */
  readonly arbiter?: Arbiter;
  readonly sibling?: DID;
}

/** The sync server, apart from how sockets reach it. It takes over its store. */
export class MemoryServer {
  readonly context: Context;
  readonly tasks: Tasks;
  readonly blobs: Blobs;
  readonly membership: Membership | undefined;
  readonly facade: Facade;
  readonly trunks: Set<Receiver> = new Set();
  /** The router by which the serving runtimes of the servers on this store reach each other. */
  readonly sibling: DID | undefined;
  readonly runtime: RuntimeLink | undefined;
  readonly #owner: Owner;
  readonly #connections = new Set<Connection>();
  #closing: Promise<void> | undefined;
  #draining = false;

  constructor(
    { clock = systemClock, defer = setImmediate, ...rest }: MemoryServerOptions,
  ) {
    const { audience, unconfirmed, generation } = rest.store.facts;
    const settings = {
      ...rest.settings,
      bars: { unconfirmed, disabled: new Set(rest.store.facts.disabled), changedHere: [] },
      serving: !!rest.runtime,
    };
    if (unconfirmed) settings.log({ event: "restore.unconfirmed" });
    const membership = this.membership = rest.arbiter && new Membership(rest.arbiter, this);
    const timed = withDeadline(rest.store, clock, settings.timing.storeDeadline);
    const accessFeed = new AccessFeed();
    const store = accessFeed.observe(membership?.guard(timed) ?? timed);
    const context: Context = {
      settings,
      clock,
      store,
      cache: new Cache(store, settings.cacheBytes),
      outboxes: new Outboxes(),
      accessFeed,
      audience,
      ownership: membership ?? SOLE_OWNER,
      commits: { applied: 0, failed: 0 },
      wake: () => rounds.wake(),
      isOverdue: (space) => rounds.expiries.isOverdue(space),
      expectExpiry: (time) => rounds.expiries.expect(time),
    };
    const rounds = new Rounds(context, defer);
    this.context = context;
    this.sibling = rest.sibling;
    this.tasks = rounds.tasks;
    this.blobs = new Blobs(rounds.tasks, context);
    const runtime = this.runtime = rest.runtime &&
      new RuntimeLink(context, {
        scope: rest.runtime,
        events: rounds.events,
        accept: (socket) => this.accept(socket, { kind: "serving" }),
      });
    const directories = new Directories(rounds.tasks, context);
    rounds.views.sources.set("spaces", directories);
    if (!membership) rounds.expiries.expect(0);
    if (runtime) rounds.views.sources.set("output", runtime.outputs);
    const facade = this.facade = {
      ...context,
      generation,
      handshakes: new Set(),
      logins: new Logins(settings.issuers, clock, settings.log),
      era: () => rounds.eras.current,
    };
    this.#owner = {
      context,
      facade,
      rounds,
      outputs: runtime?.outputs,
      directories,
      closed: (connection) => this.#connections.delete(connection),
    };
  }

  get rounds(): Rounds {
    return this.#owner.rounds;
  }

  get stats(): ServerStats {
    const sum = (count: (connection: Connection) => number) =>
      [...this.#connections].reduce((total, connection) => total + count(connection), 0);
    return {
      connections: this.#connections.size,
      sessions: sum(({ sessions }) => sessions.size),
      watches: sum(({ watches }) => watches.size),
      cacheBytes: this.#owner.context.cache.weight,
    };
  }

  /** Serves a new socket. Pass what it receives to `receive`, and call `close` when it closes. */
  accept(socket: ServerSocket, role: Role = { kind: "client" }): Receiver {
    const connection = new Connection(socket, this.#owner, role);
    this.#connections.add(connection);
    // What has begun, an HTTP request or an event, may go on during a drain.
    if (role.kind === "client" ? this.#draining : this.#closing) connection.close();
    // A router has greeted its client already.
    else if (role.kind !== "visitor" && !socket.synced) connection.greet();
    return connection;
  }

  get closed(): boolean {
    return !!this.#closing;
  }

  get draining(): boolean {
    return this.#draining;
  }

  /** Whether it takes new work, and its store and its patterns answer. */
  async ready(): Promise<boolean> {
    const probe = this.tasks.add(({ store, audience }) => store.readSpaces([audience]));
    return await probe.then(() => !this.#draining && !this.runtime?.stalled, () => false);
  }

  /** Takes nothing more from sockets, and resolves when what they had sent has been answered. */
  async drain(): Promise<void> {
    this.#draining = true;
    await Promise.all([...this.#connections].map((connection) => connection.drain()));
  }

  /** Answers the commits that are being written, then closes the connections and the store. */
  close(): Promise<void> {
    const { rounds, context } = this.#owner;
    this.#draining = true;
    return this.#closing ??= (async () => {
      this.runtime?.close();
      await this.membership?.leave();
      await rounds.stop();
      for (const connection of [...this.#connections, ...this.trunks]) connection.close();
      rounds.turns.close();
      await context.store.close().catch((error) => logStoreFailure(context, error));
    })();
  }
}
