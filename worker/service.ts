import { expose } from "comlink";
import { fromErrorData } from "../protocol/errors/error_data.ts";
import { WorkerError } from "../protocol/errors/errors.ts";
import { Identity } from "../protocol/identity/identity.ts";
import type { Credential } from "../protocol/identity/login.ts";
import {
  type Command,
  type Envelope,
  type ExposedCalls,
  type StartOptions,
  toEnvelope,
  WORKER_PROTOCOL,
  type WorkerCalls,
  type WorkerEvent,
} from "../protocol/threads/worker_messages.ts";
import { type Port, WorkerPort } from "../protocol/threads/worker_port.ts";
import { Runtime, type RuntimeOptions } from "../runner/runtime.ts";
import type { StorageManager } from "../storage/replica/storage_manager.ts";
import { Bridge } from "./bridge.ts";

/** What a worker gets from where it runs. */
interface Platform extends RuntimeOptions {
  openStorage(options: StartOptions, signer: Credential): StorageManager;
  /** Takes a Web Lock for good, and returns its name. */
  holdLock?(): Promise<string>;
}

/** Serves one host on `scope`. */
export function serveHost(scope: Port, { openStorage, holdLock, ...setup }: Platform): void {
  let bridge: Bridge | undefined;
  const tokens = new Map<number, (answer: Envelope<string>) => void>();
  let lastToken = 0;
  const port: WorkerPort<WorkerEvent, Command> = new WorkerPort(scope, {
    receive(commands) {
      for (const command of commands) {
        if (command[0] === "ping") port.send(["pong"]);
        else if (command[0] === "token") tokens.get(command[1])!(command[2]);
        else bridge!.execute(command);
      }
    },
    beforeFlush: () => bridge?.runtime.scheduler.flush(),
  });
  const token = (refresh: boolean) =>
    new Promise<string>((resolve, reject) => {
      const id = ++lastToken;
      tokens.set(id, (answer) => {
        tokens.delete(id);
        if (answer.error) reject(fromErrorData(answer.error));
        else resolve(answer.value);
      });
      port.send(["token", id, refresh]);
    });
  const storage = () => bridge!.runtime.storage;
  const calls: WorkerCalls = {
    start(options) {
      if (options.protocol !== WORKER_PROTOCOL) {
        const message = "The worker and its host come from different releases of Postern";
        throw new WorkerError(message, { code: "version" });
      }
      const { did, privateKey } = options.identity;
      const signer = privateKey ? new Identity({ did, privateKey }) : { did, token };
      bridge = new Bridge(
        new Runtime(openStorage(options, signer), setup),
        (event) => port.send(event),
      );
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
