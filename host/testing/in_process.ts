// A worker and a socket that stay on this thread, and need no permissions.
import { ConnectionError } from "../../protocol/errors/errors.ts";
import type { PatternType } from "../../protocol/pieces/pieces.ts";
import type { Port } from "../../protocol/threads/worker_port.ts";
import { ServingRuntime } from "../../runner/serving/serving_runtime.ts";
import { MemoryClient } from "../../storage/client/memory_client.ts";
import type { Socket, SocketEvents, Transport } from "../../storage/client/transport.ts";
import { StorageManager } from "../../storage/replica/storage_manager.ts";
import type { MemoryServer } from "../../storage/server/memory_server.ts";
import { keepOnDevice } from "../../worker/keep_on_device.ts";
import { sameThreadWorker } from "../../worker/same_thread_worker.ts";
import { workerDevices } from "../client/connect_options.ts";
import type { MemoryDevice } from "./memory_device.ts";

/** Reaches a server over message channels. A test can cut and restore the connection. */
export class ChannelTransport implements Transport {
  readonly canReset = true;
  readonly #server: MemoryServer;
  #hangUp: (() => void) | undefined;
  /**
   * Set while the transport is cut. `connect` completes the dial that is waiting, if there is one.
   */
  #cut: { connect?: () => void } | undefined;

  constructor(server: MemoryServer) {
    this.#server = server;
  }

  get isCut(): boolean {
    return this.#cut !== undefined;
  }

  cut(): void {
    this.#cut ??= {};
    this.#hangUp?.();
  }

  restore(): void {
    const waiting = this.#cut?.connect;
    this.#cut = undefined;
    waiting?.();
  }

  dial(events: SocketEvents): Socket {
    const { port1: near, port2: far } = new MessageChannel();
    let connection: ReturnType<MemoryServer["accept"]> | undefined;
    const closed = () =>
      events.closed(
        new ConnectionError("The link was cut", { code: "unreachable", retriable: true }),
      );
    const connect = () => {
      this.#hangUp = closed;
      connection = this.#server.accept({
        backlog: 0,
        send: (chunk) => far.postMessage(chunk),
        whenDrained: queueMicrotask,
        setPaused() {},
        close: () => far.postMessage(null),
      });
    };
    far.onmessage = ({ data }) => connection!.receive(data);
    near.onmessage = ({ data }) => data === null ? closed() : events.message(data);
    if (this.#cut) this.#cut.connect = connect;
    else connect();
    return {
      send: (chunk) => near.postMessage(chunk),
      close: () => {
        if (this.#cut?.connect === connect) this.#cut.connect = undefined;
        connection?.close();
        near.close();
        far.close();
      },
    };
  }
}

/** What `RuntimeClient.connect` can take as its `worker`. With a `device`, it keeps its replica there. */
export function workerOver(
  transport: Transport,
  patterns?: readonly PatternType[],
  device?: MemoryDevice,
): Worker {
  const worker = sameThreadWorker({
    patterns,
    openDevice: (_, user) =>
      device && keepOnDevice(() => device.open(), { ...user, keepsReplica: true }),
    openStorage: ({ backoff }, signer) =>
      new StorageManager({ client: new MemoryClient({ transport, backoff }), signer }),
  });
  if (device) workerDevices.set(worker, () => device.open());
  return worker;
}

/** What a `MemoryServer` can take as its `runtime`. */
export function sameThreadRuntime(patterns: readonly PatternType[]): Port & Disposable {
  const { port1: server, port2: scope } = new MessageChannel();
  const runtime = new ServingRuntime(scope as Port, { patterns });
  server.start();
  scope.start();
  const stop = () => {
    runtime.close();
    server.close();
    scope.close();
  };
  return Object.assign(server as Port, { [Symbol.dispose]: stop });
}
