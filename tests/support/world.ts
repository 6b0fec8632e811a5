import { loadHandles } from "../../host/handles/across/on_demand.ts";
import { workerDevices } from "../../host/client/connect_options.ts";
import type { DatabaseSync } from "node:sqlite";
import { type DID, Identity, type Level, type PatternType, RuntimeClient } from "../../mod.ts";
import { resolveOptions, type ServeOptions } from "../../host/server/options.ts";
import { ServingRuntime } from "../../runner/serving/serving_runtime.ts";
import type { Watchdog } from "../../runner/serving/time_share.ts";
import { MemoryClient, type MemoryClientOptions } from "../../storage/client/memory_client.ts";
import { StorageManager } from "../../storage/replica/storage_manager.ts";
import { MemoryServer } from "../../storage/server/memory_server.ts";
import type { LogEntry } from "../../storage/endpoint/settings.ts";
import type { Disk } from "../../storage/server/store/sqlite/disk.ts";
import { openDatabase } from "../../storage/server/store/sqlite/file.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import type { Store } from "../../storage/server/store/store.ts";
import { keepOnDevice } from "../../worker/keep_on_device.ts";
import { mountTree } from "../../runner/render/mount.ts";
import { serveHost } from "../../worker/service.ts";
import { faultyStore, type StoreFaults } from "./faulty_store.ts";
import { didOf, signerOf } from "./keys.ts";
import { ManualClock, SleepyClock } from "./manual_clock.ts";
import { type Network, TestLink } from "./network.ts";
import { Pipe } from "./pipe.ts";
import type { TestDevice, TestTab } from "./test_device.ts";
import { Thread } from "./thread.ts";

/** Only gets past `connect`'s checks: in a world, workers sign with `signerOf`. */
const { privateKey } = await Identity.generate();

/** A storage manager with its own link. */
export interface Device {
  readonly did: DID;
  readonly link: TestLink;
  readonly clock: SleepyClock;
  readonly storage: StorageManager;
}

/** A whole client: host, worker and link. */
export interface Person extends Device {
  readonly client: RuntimeClient;
  readonly thread: Thread;
  readonly tab: TestTab | undefined;
  /** The access events so far, as "lost" and "restored". */
  readonly events: string[];
  /** Until this is called, a listener keeps unawaited failures out of the log. */
  stopHearingFailures(): void;
}

export type DeviceOptions = Partial<MemoryClientOptions> & { prepare?(link: TestLink): void };

export type JoinOptions = DeviceOptions & {
  readonly on?: TestDevice;
  readonly persist?: boolean;
  readonly deviceBytes?: number;
  /** Gets the client in the tick in which it is connected, which may be long before the world is idle. */
  connected?(person: Person): void;
};

/** The real server, on real SQLite, and real clients, with a clock and a network that a test controls. */
export class World implements Network, AsyncDisposable {
  readonly clock: ManualClock;
  readonly db: DatabaseSync;
  readonly faults: StoreFaults = {};
  readonly log: LogEntry[] = [];
  server: MemoryServer | undefined;
  latency = () => 0;
  options: ServeOptions;
  /** What the workers of those who join from now on can run. */
  patterns: PatternType[] = [];
  /** What the server runs, from its next start. */
  served: PatternType[] | undefined;
  /** What the store does when its disk is full, from the server's next start. */
  disk: Disk | undefined;
  /** Stands in for a small heap, from the server's next start. */
  heapShare: number | undefined;
  runtimeThread: Thread | undefined;
  /** Stops served code that runs too long, from the next start. */
  watchdog: Watchdog | undefined;
  readonly #devices: Device[] = [];
  readonly #links: TestLink[] = [];
  readonly #people: Person[] = [];
  readonly #workers: (() => void)[] = [];
  readonly #closing: Promise<void>[] = [];
  #store!: Store;
  #spaces = 0;
  readonly #newSpaceKey = () => Promise.resolve(signerOf(`space ${this.#spaces++}`));

  constructor(options: ServeOptions = {}, seed = 0) {
    this.options = options;
    this.clock = new ManualClock(seed);
    this.db = openDatabase(":memory:", this.clock);
    this.start();
  }

  /** Alice owns a space that holds a note, and Bob has `level` there. */
  static async shared(level: Level | "none" = "READ", options?: ServeOptions) {
    const world = new World(options);
    const [alice, bob] = [await world.join("alice"), await world.join("bob")];
    const space = await alice.client.createSpace({
      grants: level === "none" ? {} : { [bob.did]: level },
    });
    await alice.client.cell(space, "note").set("hello");
    return Object.assign(world, { alice, bob, space });
  }

  start(): void {
    const { settings } = resolveOptions({ log: (entry) => this.log.push(entry), ...this.options });
    this.#store = faultyStore(new SqliteStore(this.db, { disk: this.disk }), this.faults);
    const defer = (job: () => void) => this.clock.after(0, job);
    const { clock, served: patterns } = this;
    const thread = patterns && new Thread(() => new Pipe(clock, () => this.latency() / 10));
    this.runtimeThread = thread;
    if (thread) {
      const runtime = new ServingRuntime(thread.scope, {
        patterns,
        clock,
        newSpaceKey: this.#newSpaceKey,
        watchdog: this.watchdog,
      });
      thread.onTerminate = () => runtime.close();
    }
    this.server = new MemoryServer({
      store: this.#store,
      settings: { ...settings, heapShare: this.heapShare ?? settings.heapShare },
      clock,
      defer,
      runtime: thread?.worker,
    });
    this.server.runtime?.start();
  }

  /** Restarts the server with patterns to run. */
  serve(patterns: PatternType[]): void {
    this.served = patterns;
    this.crash();
    this.start();
  }

  /** Stops the server as `kill -9` would. */
  crash(): void {
    if (!this.server) return;
    this.#store.close();
    this.runtimeThread?.worker.terminate();
    for (const link of this.#links) for (const wire of link.wires) wire.drop();
    this.#closing.push(this.server.close());
    this.server = undefined;
  }

  /** Crashes the server, starts it again, and gives the clients time to come back. */
  restart(): Promise<void> {
    this.crash();
    this.start();
    return this.clock.advance(10_000);
  }

  idle(): Promise<void> {
    return this.clock.idle();
  }

  newLink(): TestLink {
    this.#links.push(new TestLink(this));
    return this.#links.at(-1)!;
  }

  device(
    name: string,
    { prepare, ...options }: DeviceOptions = {},
    clock = new SleepyClock(this.clock),
  ): Device {
    const link = this.newLink();
    prepare?.(link);
    const storage = new StorageManager({
      client: new MemoryClient({ transport: link, clock, ...options }),
      signer: signerOf(name),
      newSpaceKey: this.#newSpaceKey,
    });
    this.#devices.push({ did: didOf(name), link, clock, storage });
    return this.#devices.at(-1)!;
  }

  /** With `on`, the client is a tab of that device, and with `persist` it keeps its replica there too. */
  async join(
    name: string,
    { on, persist, deviceBytes, connected, ...options }: JoinOptions = {},
  ): Promise<Person> {
    // The clock can't tell when a module is loading.
    await loadHandles();
    const tab = on?.open();
    // A tab sleeps as a whole: its host, its worker and its connection.
    const tabClock = tab && new SleepyClock(this.clock);
    const clock = tabClock ?? this.clock;
    const thread = new Thread(() => new Pipe(this.clock, () => this.latency() / 10));
    let device: Device | undefined;
    const stopWorker = serveHost(thread.scope, {
      patterns: this.patterns,
      mountTree,
      clock,
      openStorage: () => (device = this.device(name, options, tabClock)).storage,
      openDevice: (_, user) => tab && keepOnDevice(() => tab, { ...user, keepsReplica: !!persist }),
    });
    this.#workers.push(stopWorker);
    thread.onTerminate = () => {
      tab?.kill();
      device?.storage.client.close();
      // Only now, so that the worker's timers end, and it stores nothing more.
      if (tab) stopWorker();
    };
    if (on) workerDevices.set(thread.worker, () => on.open());
    const client = await RuntimeClient.connect({
      url: "ws://127.0.0.1",
      identity: new Identity({ did: didOf(name), privateKey }),
      worker: thread.worker,
      clock,
      persist,
      deviceBytes,
    });
    const events: string[] = [];
    client.addEventListener("spaceaccesslost", () => events.push("lost"));
    client.addEventListener("spaceaccessrestored", () => events.push("restored"));
    const hearing = new AbortController();
    client.addEventListener("writefailed", () => {}, { signal: hearing.signal });
    const stopHearingFailures = () => hearing.abort();
    const person = { ...device!, client, thread, tab, events, stopHearingFailures };
    this.#people.push(person);
    connected?.(person);
    await this.idle();
    return person;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const { client } of this.#people) client.close({ signal: AbortSignal.abort() });
    for (const { storage } of this.#devices) storage.client.close();
    this.crash();
    await this.clock.advance(60_000);
    await Promise.all(this.#closing);
    // Until a worker is stopped, Comlink keeps it in memory, and the world with it.
    for (const stop of this.#workers) stop();
    this.db.close();
  }
}
