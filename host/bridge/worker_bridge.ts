import { releaseProxy, type Remote, wrap } from "comlink";
import type { Clock } from "../../protocol/async/clock.ts";
import { DEFAULT_HEARTBEAT, Heartbeat } from "../../protocol/async/heartbeat.ts";
import { fromErrorData } from "../../protocol/errors/error_data.ts";
import { type PosternError, WorkerError } from "../../protocol/errors/errors.ts";
import { watchLifeLock } from "../../protocol/threads/life_lock.ts";
import type {
  Command,
  Envelope,
  ExposedCalls,
  Request,
  StartOptions,
  WorkerCalls,
  WorkerEvent,
} from "../../protocol/threads/worker_messages.ts";
import { WorkerPort } from "../../protocol/threads/worker_port.ts";
import { failureOf } from "./worker_failure.ts";

/** Heartbeats that a worker may miss while it loads, and once it runs. */
const LOADING_PATIENCE = 24;
const RUNNING_PATIENCE = 6;

interface WorkerHooks {
  events(batch: WorkerEvent[]): void;
  died(error: WorkerError): void;
}

/** The host's end of a worker. Once the worker is gone, every call rejects instead of hanging. */
export class WorkerLink {
  /** Why the link has stopped, once it has. */
  ending: PosternError | undefined;
  readonly #worker: Worker;
  readonly #clock: Clock;
  readonly #hooks: WorkerHooks;
  readonly #port: WorkerPort<Command, WorkerEvent>;
  readonly #remote: Remote<ExposedCalls>;
  readonly #waiting = new Map<number, PromiseWithResolvers<unknown>>();
  readonly #stopped = new AbortController();
  #heartbeat: Heartbeat;
  #lastRequest = 0;

  constructor(worker: Worker, clock: Clock, hooks: WorkerHooks) {
    this.#worker = worker;
    this.#clock = clock;
    this.#hooks = hooks;
    this.#port = new WorkerPort(worker, {
      receive: (batch) => this.#receive(batch),
      inParts: true,
    });
    this.#remote = wrap(this.#port);
    this.#heartbeat = this.#startHeartbeat(LOADING_PATIENCE);
    failureOf(worker).then((cause) => this.#die("crashed", `The worker failed: ${cause}`));
  }

  async start(options: StartOptions): Promise<void> {
    // Request 0 is answered by the first sign of life. Until then a call could be lost.
    await this.#expect(0, () => this.send(["ping"]));
    const lock = await this.call("start", options);
    if (this.ending) throw this.ending;
    this.#heartbeat.stop();
    this.#heartbeat = this.#startHeartbeat(RUNNING_PATIENCE);
    const gone = () => this.#die("terminated", "The worker was terminated");
    if (lock) watchLifeLock(lock, this.#stopped.signal, gone);
  }

  send(command: Command): void {
    if (!this.ending) this.#port.send(command);
  }

  call<Name extends keyof WorkerCalls>(
    name: Name,
    ...args: Parameters<WorkerCalls[Name]>
  ): Promise<Awaited<ReturnType<WorkerCalls[Name]>>> {
    const id = ++this.#lastRequest;
    return this.#expect(id, () => {
      this.#remote.call(name, args).then(
        (result) => this.answer(id, result),
        (error) => this.#waiting.get(id)?.reject(error),
      );
    });
  }

  request<T>(make: (id: number) => Request): Promise<T> {
    const id = ++this.#lastRequest;
    return this.#expect(id, () => this.send(make(id)));
  }

  answer(id: number, result: Envelope<unknown>): void {
    const waiter = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (result.error) waiter?.reject(fromErrorData(result.error));
    else waiter?.resolve(result.value);
  }

  stop(error: PosternError): void {
    if (this.ending) return;
    this.ending = error;
    this.#heartbeat.stop();
    this.#stopped.abort();
    // Until this, Comlink's finalization registry keeps the port, and so the whole client, alive.
    this.#remote[releaseProxy]();
    this.#worker.terminate();
    for (const { reject } of this.#waiting.values()) reject(error);
    this.#waiting.clear();
  }

  #expect<T>(id: number, ask: () => void): Promise<T> {
    if (this.ending) return Promise.reject(this.ending);
    const waiter = Promise.withResolvers<unknown>();
    this.#waiting.set(id, waiter);
    ask();
    return waiter.promise as Promise<T>;
  }

  #receive(batch: WorkerEvent[]): void {
    if (this.ending) return;
    this.#heartbeat.heard();
    if (batch[0][0] === "pong") this.answer(0, { value: undefined });
    this.#hooks.events(batch);
  }

  #startHeartbeat(patience: number): Heartbeat {
    const seconds = patience * DEFAULT_HEARTBEAT / 1000;
    const hint = patience === LOADING_PATIENCE ? ": does its entry file call exposeRuntime()?" : "";
    return new Heartbeat(this.#clock, {
      interval: DEFAULT_HEARTBEAT,
      patience,
      beat: () => this.send(["ping"]),
      dead: () => this.#die("silent", `The worker has not answered for ${seconds} s${hint}`),
    });
  }

  #die(code: string, message: string): void {
    if (this.ending) return;
    const error = new WorkerError(message, { code });
    this.stop(error);
    this.#hooks.died(error);
  }
}
