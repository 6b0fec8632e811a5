import { Activity } from "../../../protocol/threads/activity.ts";
import { Heartbeat } from "../../../protocol/async/heartbeat.ts";
import type { CommitMessage } from "../../../protocol/wire/client_messages.ts";
import type { ErrorData } from "../../../protocol/errors/error_data.ts";
import type { FromRuntime, Sender, ToRuntime } from "../../../protocol/threads/serving_messages.ts";
import { type Port, WorkerPort } from "../../../protocol/threads/worker_port.ts";
import type { Context } from "../rounds/context.ts";
import type { Receiver, ServerSocket } from "../../endpoint/outbox.ts";
import type { Events } from "./events.ts";
import { Outputs } from "./outputs.ts";

const STALLED: ErrorData = {
  name: "PatternError",
  message: "The server's patterns are not answering: a handler or a computation has not returned",
  code: "stalled",
};

type State =
  | { readonly state: "loading" | "stalled" | "closed" }
  | { readonly state: "running"; readonly heartbeat: Heartbeat };

interface LinkOptions {
  /** The runtime's thread. */
  readonly scope: Port;
  readonly events: Events;
  readonly accept: RuntimeBridge["accept"];
}

/** The server's end of its serving runtime, which has a thread of its own so that it can stall nothing here. */
export class RuntimeBridge {
  /** Resolves when the runtime has loaded. */
  readonly ready: Promise<void>;
  readonly outputs: Outputs;
  /** Connects the runtime to the spaces. A server that owns only some of them replaces it. */
  accept: (socket: ServerSocket) => Receiver;
  readonly #context: Context;
  readonly #events: Events;
  readonly #port: WorkerPort<ToRuntime, FromRuntime>;
  readonly #links = new Map<number, Receiver>();
  readonly #activity = new Activity();
  #state: State = { state: "loading" };
  #lastSender: Sender | undefined;

  constructor(context: Context, { scope, events, accept }: LinkOptions) {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.ready = promise;
    this.accept = accept;
    this.outputs = new Outputs(context.clock, (message) => this.#port.send(message));
    this.#context = context;
    this.#events = events;
    this.#port = new WorkerPort(scope, {
      inParts: true,
      receive: (batch) => {
        if (this.#state.state === "running") this.#state.heartbeat.heard();
        for (const message of batch) {
          if (message[0] === "ready") resolve();
          else if (!this.stalled) this.#hear(message);
          else if (message[0] === "started") this.#resume();
        }
      },
    });
    events.dispatch = (sender, commit) => this.#dispatch(sender, commit);
  }

  get stalled(): boolean {
    return this.#state.state === "stalled";
  }

  /** Call it once the runtime is ready, and before any client connects. */
  start(): void {
    this.#port.postMessage(this.#activity.buffer);
    this.#startAfresh();
    this.#watch();
  }

  close(): void {
    if (this.#state.state === "running") this.#state.heartbeat.stop();
    this.#state = { state: "closed" };
  }

  #startAfresh(): void {
    const { mode, serviceDids, timing: { park } } = this.#context.settings;
    const enforces = mode === "enforce";
    this.#port.send(["start", { enforces, serviceDids: [...serviceDids], park }]);
  }

  #dispatch(sender: Sender, { n, era, event }: CommitMessage): void {
    if (sender !== this.#lastSender) this.#port.send(["sender", this.#lastSender = sender]);
    this.#port.send(["event", n, era !== undefined, event!]);
  }

  #watch(): void {
    const { clock, settings } = this.#context;
    let { count } = this.#activity;
    const heartbeat: Heartbeat = new Heartbeat(clock, {
      interval: settings.timing.stall / 10,
      patience: 10,
      beat: () => {
        // A long run of handlers answers no ping, although each of them returns.
        if (count !== (count = this.#activity.count)) heartbeat.heard();
        this.#port.send(["ping"]);
      },
      dead: () => this.#stall(),
    });
    this.#state = { state: "running", heartbeat };
  }

  /** Deno can't end a thread that never yields, so a second one would only add to the load. */
  #stall(): void {
    this.#state = { state: "stalled" };
    const culprit = this.#activity.current;
    this.#context.settings.log({ event: "patterns.stalled", ...culprit });
    // Or else each change to what it watches would pile up unread.
    for (const link of this.#links.values()) link.close();
    this.#startAfresh();
    this.#events.setFailure(STALLED);
    this.outputs.setFailure(STALLED);
    // One that is merely slow would stall it again as soon as it had returned.
    if (culprit) this.outputs.refuse(culprit, STALLED);
  }

  #resume(): void {
    this.#watch();
    this.#context.settings.log({ event: "patterns.resumed" });
    this.#events.setFailure(undefined);
    this.outputs.setFailure(undefined);
  }

  #hear(message: Exclude<FromRuntime, readonly ["ready"]>): void {
    switch (message[0]) {
      case "dial":
        return this.#dial(message[1]);
      case "piece":
        return this.#links.get(message[1])?.receive(message[2]);
      case "hang up":
        return this.#links.get(message[1])?.close();
      case "output":
        return this.outputs.changed(message[1], message[2]);
      case "fenced":
        return this.outputs.fenced();
    }
  }

  #dial(id: number): void {
    this.#links.set(
      id,
      this.accept({
        backlog: 0,
        send: (piece) => this.#port.send(["piece", id, piece]),
        whenDrained: queueMicrotask,
        setPaused() {},
        close: () => {
          this.#links.delete(id);
          this.#port.send(["closed", id]);
        },
      }),
    );
  }
}
