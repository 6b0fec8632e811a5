import { expose } from "comlink";
import { WorkerError } from "../protocol/errors.ts";
import {
  type Command,
  type ExposedCalls,
  type StartOptions,
  toEnvelope,
  WORKER_PROTOCOL,
  type WorkerCalls,
  type WorkerEvent,
} from "../protocol/worker_messages.ts";
import { type Port, WorkerPort } from "../protocol/worker_port.ts";
import { Runtime, type RuntimeOptions } from "../runner/runtime.ts";
import type { StorageManager } from "../storage/replica/storage_manager.ts";
import { Bridge } from "./bridge.ts";

/** What a worker gets from where it runs. */
export interface Platform extends RuntimeOptions {
  openStorage(options: StartOptions): StorageManager;
  /** Takes a Web Lock for good, and returns its name. */
  holdLock?(): Promise<string>;
}

/** Serves one host on `scope`. */
export function serveHost(scope: Port, { openStorage, holdLock, ...setup }: Platform): void {
  let bridge: Bridge | undefined;
  const port: WorkerPort<WorkerEvent, Command> = new WorkerPort(scope, {
    receive(commands) {
      for (const command of commands) {
        if (command[0] === "ping") port.send(["pong"]);
        else bridge!.execute(command);
      }
    },
    beforeFlush: () => bridge?.runtime.scheduler.flush(),
  });
  const storage = () => bridge!.runtime.storage;
  const calls: WorkerCalls = {
    start(options) {
      if (options.protocol !== WORKER_PROTOCOL) {
        const message = "The worker and its host come from different releases of Postern";
        throw new WorkerError(message, { code: "version" });
      }
      bridge = new Bridge(new Runtime(openStorage(options), setup), (event) => port.send(event));
      return holdLock?.();
    },
    createSpace: (list) => storage().createSpace(list),
    synced: () => storage().synced(),
    flush: () => bridge!.flush(),
    close() {
      bridge!.runtime[Symbol.dispose]();
      storage().client.close();
    },
  };
  const call = (name: keyof WorkerCalls, args: unknown[]) =>
    toEnvelope(() => Reflect.apply(calls[name], calls, args));
  expose({ call } satisfies Record<keyof ExposedCalls, unknown>, port);
  // What the host sent before now may have been lost, so it waits for this.
  port.send(["pong"]);
}
