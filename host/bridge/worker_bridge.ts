import type { Clock } from "../../protocol/async/clock.ts";
import { DEFAULT_HEARTBEAT, Heartbeat } from "../../protocol/async/heartbeat.ts";
import { PosternError, WorkerError } from "../../protocol/errors/errors.ts";
import { Caller, exposeCalls, otherRelease } from "../../protocol/threads/calls.ts";
import { watchLifeLock } from "../../protocol/threads/life_lock.ts";
import type {
  Command,
  HostCalls,
  StartOptions,
  WorkerCalls,
  WorkerEvent,
} from "../../protocol/threads/worker_messages.ts";
import { WorkerPort } from "../../protocol/threads/worker_port.ts";
import { type AnyWorker, portOf } from "../../protocol/platform/platform.ts";
import { endOf } from "./worker_end.ts";

/** Heartbeats that a worker may miss while it loads, and once it runs. */
const LOADING_PATIENCE = 24;
const RUNNING_PATIENCE = 6;

interface BridgeHooks {
  /** What the worker may call. */
  readonly calls: Omit<HostCalls, "ready" | "ping">;
  events(batch: WorkerEvent[]): void;
  /** Called before each call to the worker, to send what has been gathered and must not be overtaken. */
  beforeCall(): void;
  /** Called at each heartbeat. */
  beat(): void;
  died(error: WorkerError): void;
}

/** The host's end of a worker. Once the worker is gone, every call rejects instead of hanging. */
export class WorkerBridge {
  /** Why it has stopped, once it has. */
  ending: PosternError | undefined;
  readonly #worker: AnyWorker;
  readonly #clock: Clock;
  readonly #hooks: BridgeHooks;
  readonly #port: WorkerPort<Command, WorkerEvent>;
  readonly #caller: Caller<WorkerCalls>;
  readonly #ready = Promise.withResolvers<void>();
  readonly #stopped = new AbortController();
  #heartbeat: Heartbeat;
  /** The events that arrive before `start` has shown that the worker is of this release. */
  #early: WorkerEvent[][] | undefined = [];

  constructor(worker: AnyWorker, clock: Clock, hooks: BridgeHooks) {
    this.#worker = worker;
    this.#clock = clock;
    this.#hooks = hooks;
    this.#port = new WorkerPort(portOf(worker), {
      receive: (batch) => this.#receive(batch),
      inParts: true,
    });
    this.#caller = new Caller(this.#port);
    exposeCalls<HostCalls>(
      { ...hooks.calls, ready: () => this.#ready.resolve(), ping() {} },
      this.#port,
    );
    this.#heartbeat = this.#startHeartbeat(LOADING_PATIENCE);
    endOf(worker).then((cause) => this.#ended(cause));
  }

  /** How many batches of events have arrived. */
  get batches(): number {
    return this.#port.batchesReceived;
  }

  async start(options: StartOptions): Promise<void> {
    let lock: string | undefined;
    try {
      // A worker that is listening already answers the ping. One that is not loses it, and says when it is.
      const listening = Promise.race([this.call("ping"), this.#ready.promise]);
      // Most workers get this call, and so can dial without waiting for this thread, which is often
      // busy while a page loads. The second call has the same result.
      this.call("start", options).catch(() => {});
      await listening;
      lock = await this.call("start", options);
    } catch (error) {
      // Comlink itself throws when the worker has no such call.
      throw error instanceof PosternError ? error : otherRelease();
    }
    if (this.ending) throw this.ending;
    this.#heartbeat.stop();
    this.#heartbeat = this.#startHeartbeat(RUNNING_PATIENCE);
    if (lock) watchLifeLock(lock, this.#stopped.signal, () => this.#ended());
    const early = this.#early!;
    this.#early = undefined;
    for (const batch of early) this.#receive(batch);
  }

  /** How many batches of commands have left. A command has not left until this has risen. */
  get batchesSent(): number {
    return this.#port.batchesSent;
  }

  send(command: Command): void {
    if (!this.ending) this.#port.send(command);
  }

  call<Name extends keyof WorkerCalls>(
    name: Name,
    ...args: Parameters<WorkerCalls[Name]>
  ): Promise<Awaited<ReturnType<WorkerCalls[Name]>>> {
    this.#hooks.beforeCall();
    return this.#caller.call(name, ...args);
  }

  stop(error: PosternError): void {
    if (this.ending) return;
    this.ending = error;
    this.#heartbeat.stop();
    this.#stopped.abort();
    this.#caller.stop(error);
    this.#worker.terminate();
  }

  #receive(batch: WorkerEvent[]): void {
    if (this.ending) return;
    this.#heartbeat.heard();
    if (!this.#early) return this.#hooks.events(batch);
    this.#early.push(batch);
    // Another release may say in this way that it is listening.
    this.#ready.resolve();
  }

  #startHeartbeat(patience: number): Heartbeat {
    const seconds = patience * DEFAULT_HEARTBEAT / 1000;
    const hint = patience === LOADING_PATIENCE ? ": does its entry file call exposeRuntime()?" : "";
    return new Heartbeat(this.#clock, {
      interval: DEFAULT_HEARTBEAT,
      patience,
      beat: () => {
        this.call("ping").then(() => this.#heartbeat.heard(), () => {});
        this.#hooks.beat();
      },
      dead: () => this.#die("silent", `The worker has not answered for ${seconds} s${hint}`),
    });
  }

  #ended(cause?: string): void {
    if (cause === undefined) this.#die("terminated", "The worker was terminated");
    else this.#die("crashed", `The worker failed: ${cause}`);
  }

  #die(code: string, message: string): void {
    if (this.ending) return;
    const error = new WorkerError(message, { code });
    this.stop(error);
    this.#hooks.died(error);
  }
}
