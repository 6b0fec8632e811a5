import type { Stop } from "../protocol/async/listeners.ts";
import type { DID } from "../protocol/identity/did.ts";
import { diff } from "../protocol/json/diff.ts";
import { toErrorData } from "../protocol/errors/error_data.ts";
import type { Json } from "../protocol/json/json.ts";
import { isDirectory } from "../protocol/access/directory.ts";
import {
  type Command,
  type Derivation,
  type Request,
  type SpaceNews,
  toEnvelope,
  type WorkerEvent,
} from "../protocol/threads/worker_messages.ts";
import { spaceAccess, spaceMembers } from "../runner/builder/space_access.ts";
import { sinkDerived } from "../runner/pieces/output_sink.ts";
import { mountView } from "../runner/render/mount.ts";
import type { View } from "../runner/render/view.ts";
import type { Runtime } from "../runner/runtime.ts";
import type { StorageManager } from "../storage/replica/storage_manager.ts";
import { HostedSpace } from "./hosted_space.ts";

/** Carries out the host's commands on a runtime, and sends the host what happens there. */
export class Bridge {
  readonly runtime: Runtime<StorageManager>;
  readonly #send: (event: WorkerEvent) => void;
  readonly #spaces = new Map<number, HostedSpace>();
  readonly #views = new Map<number, View>();
  readonly #watches = new Map<number, Stop>();

  constructor(runtime: Runtime<StorageManager>, send: (event: WorkerEvent) => void) {
    const { storage, scheduler } = runtime;
    this.runtime = runtime;
    this.#send = send;
    storage.client.subscribeStatus(({ status, error }) => {
      if (status === "online") send(["room", storage.client.room!]);
      send(error ? ["link", status, toErrorData(error)] : ["link", status]);
    });
    const announce = (what: SpaceNews, space: DID) => {
      // Derived values go first, so that every handle shows the news when the event fires.
      scheduler.flush();
      if (!isDirectory(space)) send(["news", what, space]);
    };
    storage.subscribeSpaceAccessChange((space, denial) =>
      announce(denial ? "spaceaccesslost" : "spaceaccessrestored", space)
    );
    storage.resetListeners.add((space) => announce("spacereset", space));
    storage.ownRetryListeners.add((space, verdict) => {
      send(["retrying", space]);
      verdict.then(() => send(["retried", space]));
    });
  }

  execute(command: Exclude<Command, { 0: "ping" | "token" }>): void {
    switch (command[0]) {
      case "commit":
        return this.#space(command[1]).commit(command[2]);
      case "open": {
        const [, id, did] = command;
        const space = new HostedSpace(id, this.runtime.storage.open(did), this.#send);
        return void this.#spaces.set(id, space);
      }
      case "close":
        this.#space(command[1]).close();
        return void this.#spaces.delete(command[1]);
      case "watch": {
        const [, id, space, name] = command;
        return void this.#watches.set(id, this.#space(space).watch(id, name));
      }
      case "derive": {
        const [, id, space, what] = command;
        return void this.#watches.set(id, this.#derive(id, this.#space(space), what));
      }
      case "mount": {
        const [, id, what] = command;
        const { view, stop } = mountView(
          this.runtime,
          what,
          (batch) => this.#send(["render", id, batch]),
        );
        this.#views.set(id, view);
        return void this.#watches.set(id, () => this.#views.delete(id) && stop());
      }
      case "unwatch":
        this.#watches.get(command[1])!();
        return void this.#watches.delete(command[1]);
      case "release":
        return this.runtime.storage.find(command[1])?.session.releaseTurn();
      default:
        toEnvelope(() => this.#answer(command)).then((result) => {
          this.runtime.scheduler.flush();
          this.#send(["reply", command[1], result]);
        });
    }
  }

  /** See `WorkerCalls.flush`. */
  async flush(): Promise<boolean> {
    const { client } = this.runtime.storage;
    const reachable = () => ["connecting", "online"].includes(client.status.status);
    const { promise: cut, resolve } = Promise.withResolvers<void>();
    const stop = client.subscribeStatus(() => reachable() || resolve());
    if (reachable()) await Promise.race([client.barrier(), cut]);
    stop();
    return client.status.status === "online" && !client.status.error;
  }

  #space(id: number): HostedSpace {
    return this.#spaces.get(id)!;
  }

  #answer(request: Request): Promise<unknown> | undefined {
    if (request[0] === "ask") return this.runtime.storage.ask(request[2], request[3]);
    if (request[0] === "retry") return this.runtime.retrySpaceAccess(request[2]);
    if (request[0] === "piece") return this.runtime.pieces.act(request[2], request[3], request[4]);
    if (request[0] === "event") {
      return this.#views.get(request[2])?.dispatch(request[3], request[4]);
    }
    if (request[0] === "caught-up") return undefined;
    const { session } = this.#space(request[2]).replica;
    if (request[0] === "turn") return session.takeTurn();
    if (request[0] === "reload") this.runtime.storage.repeatFailedLoads();
    // An answer is wanted only if it can come now; offline, the one that stands will do.
    if (request[0] === "verdict" || request[0] === "reload") return this.flush();
    return session.synced().then((error) => error && Promise.reject(error));
  }

  #derive(id: number, { replica: { space } }: HostedSpace, what: Derivation): Stop {
    const { runtime } = this;
    const list = runtime.cell(space, `of:${space}`);
    const builder = what[0] === "access" ? spaceAccess : spaceMembers;
    const standing = runtime.computed(() => builder(list) as Json | undefined);
    const derive = what.length === 1
      ? () => standing.get()
      : () => runtime.pieces.outputOf(space, what[1], what[2]);
    let sent: Json | undefined;
    return sinkDerived(runtime, derive, ({ phase, value, error }) => {
      if (phase === "failed") this.#send(["failed", id, toErrorData(error)]);
      else this.#send(["derived", id, diff(sent, value), phase]);
      sent = value;
    });
  }
}
