import { Activity } from "../../protocol/threads/activity.ts";
import { type Clock, systemClock } from "../../protocol/async/clock.ts";
import { ConnectionError } from "../../protocol/errors/errors.ts";
import type { Signer } from "../../protocol/identity/identity.ts";
import type { PatternType } from "../../protocol/pieces/pieces.ts";
import type {
  FromRuntime,
  Sender,
  ServingSettings,
  ToRuntime,
} from "../../protocol/threads/serving_messages.ts";
import { type Port, WorkerPort } from "../../protocol/threads/worker_port.ts";
import { MemoryClient } from "../../storage/client/memory_client.ts";
import type { Socket, SocketEvents } from "../../storage/client/transport.ts";
import { StorageManager } from "../../storage/replica/storage_manager.ts";
import { ListLengths } from "../documents/list_lengths.ts";
import { checkPatterns } from "../pieces/definition.ts";
import { Generation } from "./generation.ts";

interface ServingOptions {
  readonly patterns: readonly PatternType[];
  readonly clock?: Clock;
  /** Makes the key of a new space. Random by default. */
  readonly newSpaceKey?: () => Promise<Signer>;
}

/**
 * The signer for one of the runtime's roles. The server vouches for its own runtime, so the
 * signature is empty. Each role has its own session in a space.
 */
const roleOf = (name: string): Signer => ({
  did: `did:postern:${name}`,
  sign: () => Promise.resolve(new Uint8Array()),
});

/**
 * Runs patterns for the server at the other end of `scope`: each event as its sender, and outputs
 * on demand.
 */
export class ServingRuntime {
  readonly #port: WorkerPort<FromRuntime, ToRuntime>;
  readonly #options: ServingOptions;
  #activity!: Activity;
  #generation!: Generation;
  #sender!: Sender;
  #mailboxKey = "";
  #connection: { readonly id: number; readonly events?: SocketEvents } = { id: 0 };

  constructor(scope: Port, options: ServingOptions) {
    this.#options = options;
    checkPatterns(options.patterns);
    this.#port = new WorkerPort(scope, {
      receive: (batch) => batch.forEach((message) => this.#hear(message)),
      inParts: true,
    });
    this.#port.addEventListener(
      "message",
      (event) => this.#activity = new Activity((event as MessageEvent).data),
    );
    this.#port.send(["ready"]);
  }

  close(): void {
    this.#connection = { id: -1 };
    this.#generation?.end();
  }

  #hear(message: ToRuntime): void {
    if (this.#connection.id < 0) return;
    switch (message[0]) {
      case "start":
        return this.#start(message[1]);
      case "piece":
        return message[1] === this.#connection.id
          ? this.#connection.events!.message(message[2])
          : undefined;
      case "closed":
        if (message[1] !== this.#connection.id) return;
        return this.#connection.events!.closed(
          new ConnectionError("The server hung up", { retriable: true }),
        );
      case "sender":
        this.#mailboxKey = `${message[1].space} ${message[1].actor.key}`;
        return void (this.#sender = message[1]);
      case "event":
        return this.#generation.deliver(this.#mailboxKey, {
          sender: this.#sender,
          n: message[1],
          resent: message[2],
          seed: message[3].seed,
          calls: message[3].calls,
        });
      case "demand":
        return this.#generation.demand(message[1], message[2]);
      case "release":
        return this.#generation.release(message[1]);
      case "fence":
        return this.#generation.fence(message[1]);
      case "ping":
        return this.#port.send(["pong"]);
    }
  }

  #start(settings: ServingSettings): void {
    const { patterns, clock = systemClock, newSpaceKey } = this.#options;
    this.#generation?.end();
    this.#port.send(["started"]);
    const dial = (events: SocketEvents): Socket => {
      const { id } = this.#connection = { id: this.#connection.id + 1, events };
      this.#port.send(["dial", id]);
      return {
        send: (chunk) => this.#port.send(["piece", id, chunk]),
        close: () => this.#port.send(["hang up", id]),
      };
    };
    const client = new MemoryClient({
      transport: { canReset: true, dial },
      clock,
      backoff: { initial: 10, max: 1_000 },
    });
    const [eager, confirmed] = ["effects", "values"].map((role) =>
      new StorageManager({ client, signer: roleOf(role), newSpaceKey })
    );
    this.#generation = new Generation(
      {
        eager,
        confirmed,
        settings,
        patterns,
        clock,
        activity: this.#activity,
        listLengths: new ListLengths(),
      },
      (message) => this.#port.send(message),
    );
  }
}
