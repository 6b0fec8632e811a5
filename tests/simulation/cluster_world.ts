import { resolveOptions, type ServeOptions } from "../../host/server/options.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { slotOf } from "../../protocol/identity/slots.ts";
import { ServingRuntime } from "../../runner/serving/serving_runtime.ts";
import type { Transport } from "../../storage/client/transport.ts";
import { Router } from "../../storage/router/router.ts";
import { RouterConnectionEnd } from "../../storage/server/cluster/router_connection_end.ts";
import { MemoryServer } from "../../storage/server/memory_server.ts";
import type { Changes, Store } from "../../storage/server/store/store.ts";
import { wrapStore } from "../../storage/server/store/wrap_store.ts";
import { storeBusy } from "../support/faulty_store.ts";
import { didOf, signerOf } from "../support/keys.ts";
import { pick } from "../support/mutate.ts";
import { type Acceptor, TestLink } from "../support/network.ts";
import { Pipe } from "../support/pipe.ts";
import { Thread } from "../support/thread.ts";
import { World } from "../support/world.ts";
import { Machine } from "./machine.ts";
import { Leasebook, type Line, MemoryArbiter } from "./memory_arbiter.ts";
import { SharedStore } from "./shared_store.ts";

const URLS = ["a", "b", "c"];
const ROUTERS = ["router 0", "router 1"];

export interface Node {
  readonly machine: Machine;
  readonly server: MemoryServer;
  readonly thread: Thread | undefined;
  /** Whether it can't reach the database. */
  cutOff: boolean;
}

/** A world with three servers on one store, behind two routers. Each new link has the next router. */
export class ClusterWorld extends World {
  readonly book = new Leasebook(
    this.clock,
    () => this.db.prepare("SELECT * FROM disabled").all().map(({ principal }) => principal as DID),
  );
  readonly nodes = new Map<string, Node>();
  readonly routers: { machine: Machine; router: Router }[] = [];
  /** Where the next link leads, if not to a router. */
  nextTarget: Acceptor | undefined;
  readonly #store = new SharedStore(this.db, this.book);
  readonly #routerConnections: TestLink[] = [];
  #links = 0;

  constructor(options?: ServeOptions, seed?: number) {
    super(options, seed);
    this.start();
  }

  /** Starts each process that is not running. */
  override start(): void {
    // `World` calls it before there are any fields.
    if (!(#store in this)) return;
    for (const url of URLS) if (this.nodes.get(url)?.machine.dead !== false) this.#startServer(url);
    ROUTERS.forEach((name, i) => {
      if (this.routers[i]?.machine.dead === false) return;
      const machine = new Machine(this.clock);
      this.routers[i] = { machine, router: this.#router(machine, name, URLS) };
    });
  }

  /** Kills every server. */
  override crash(): void {
    for (const node of this.nodes.values()) this.#kill(node);
  }

  override newLink(): TestLink {
    const [target, i] = [this.nextTarget, this.#links++ % ROUTERS.length];
    this.nextTarget = undefined;
    return this.#linkTo(() => target ?? this.routers[i].machine.gated(this.routers[i].router));
  }

  ownerOf(space: DID): Node | undefined {
    return this.nodes.get(this.book.slots[slotOf(space)].owner?.url ?? "");
  }

  /** Causes one fault, most often to the owner of `space`, which ends within 12 s. Returns what it was. */
  strike(space: DID): string {
    const { random } = this.clock;
    const node = random() < 0.8 && this.ownerOf(space) || pick(random, [...this.nodes.values()]);
    const later = (job: () => void) =>
      this.clock.after(pick(random, [100, 5_000, 12_000]) * random(), job);
    const cut = (node: Node) => (node.cutOff = true, later(() => node.cutOff = false));
    const wire = pick(random, this.#routerConnections.slice(-12)).wire;
    const faults = {
      "owner killed": () => this.#kill(node),
      "owner suspended": () => (node.machine.suspend(), later(() => node.machine.resume())),
      "owner drained": () =>
        node.machine.run(() => node.server.close().then(() => (this.#kill(node), this.start()))),
      "owner cut off": () => cut(node),
      "database down":
        () => (this.nodes.forEach(cut), this.book.listeners.forEach(({ doubt }) => doubt())),
      "router killed": () => pick(random, this.routers).machine.kill(),
      "router connection dropped": () => wire.drop(),
      "router connection stalled": () => {
        const pipe = pick(random, [wire.up, wire.down]);
        pipe.hold();
        later(() => pipe.release());
      },
    };
    const [kind, cause] = pick(random, Object.entries(faults));
    cause();
    later(() => this.start());
    return kind;
  }

  override [Symbol.asyncDispose](): Promise<void> {
    this.start = () => {};
    for (const { machine } of this.routers) machine.kill();
    return super[Symbol.asyncDispose]();
  }

  #kill({ machine, thread }: Node): void {
    machine.kill();
    thread?.worker.terminate();
  }

  #linkTo(target: () => Acceptor): TestLink {
    return new TestLink({
      clock: this.clock,
      latency: () => this.latency(),
      get server() {
        return target();
      },
    });
  }

  #router(machine: Machine, name: string, servers: string[]): Router {
    const transportTo = (url: string): Transport => {
      const link = this.#linkTo(() => {
        const { machine, server } = this.nodes.get(url)!;
        return machine.gated({ accept: (socket) => new RouterConnectionEnd(server, socket) });
      });
      this.#routerConnections.push(link);
      return {
        canReset: true,
        dial: (events) =>
          link.dial({
            message: (text) => machine.run(() => events.message(text)),
            closed: (error) => machine.run(() => events.closed(error)),
          }),
      };
    };
    const log = this.log.push.bind(this.log);
    return new Router({ servers, signer: signerOf(name), transportTo, clock: machine.clock, log });
  }

  #startServer(url: string): void {
    const machine = new Machine(this.clock);
    const { clock } = machine;
    const [there, back] = [0, 1].map(() => new Pipe(this.clock, () => this.latency() / 10));
    const line: Line = {
      hear: (job) => back.send(() => node.cutOff || machine.run(job)),
      call: (statement) =>
        new Promise((resolve) =>
          there.send(() => {
            const result = node.cutOff ? Promise.reject(storeBusy()) : Promise.try(statement);
            const answer = () =>
              back.send(() =>
                machine.run(() => resolve(node.cutOff ? Promise.reject(storeBusy()) : result))
              );
            result.then(answer, answer);
          })
        ),
    };
    const arbiter = new MemoryArbiter(this.book, line);
    const { served: patterns } = this;
    const thread = patterns && new Thread(() => new Pipe(this.clock, () => this.latency() / 10));
    const { settings } = resolveOptions({ log: (entry) => this.log.push(entry), ...this.options });
    const server = new MemoryServer({
      store: this.#fenced(arbiter),
      settings: { ...settings, routers: new Set(ROUTERS.map(didOf)) },
      clock,
      defer: (job) => clock.after(0, job),
      runtime: thread?.worker,
      arbiter,
      serverKey: signerOf("server key"),
    });
    const node: Node = { machine, server, thread, cutOff: false };
    this.nodes.set(url, node);
    server.membership!.start(url);
    if (!thread) return;
    const runtime = new ServingRuntime(thread.scope, { patterns, clock });
    thread.onTerminate = () => runtime.close();
    const inner = this.#router(machine, "server key", [url]);
    server.runtime!.accept = (socket) => inner.accept(socket, { kind: "serving" });
    server.runtime!.start();
  }

  /** A call can be slow, and can land after its server has died. It is fenced where it lands. */
  #fenced(arbiter: MemoryArbiter): Store {
    const owns = (space: DID) => this.book.slots[slotOf(space)].owner === arbiter.member;
    return wrapStore(this.#store.open(owns), {
      close: () => Promise.resolve(),
      around: (call, name, argument) => {
        const { member } = arbiter;
        const perform = async () => {
          this.book.fence(member);
          const result = call();
          if (name === "write" && (argument as Changes).access?.length) {
            for (const listener of this.book.listeners) listener.access();
          }
          if (name === "write") this.faults.onDurable?.(argument as Changes);
          return await result;
        };
        return arbiter.line.call(() => this.faults.intercept?.(name, perform) ?? perform());
      },
    });
  }
}
