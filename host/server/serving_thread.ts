import { getHeapStatistics } from "node:v8";
import { Worker } from "node:worker_threads";
import { Backoff } from "../../protocol/async/backoff.ts";
import { systemClock, type Timer } from "../../protocol/async/clock.ts";
import { messageOf, ValidationError } from "../../protocol/errors/errors.ts";
import type { Port } from "../../protocol/threads/worker_port.ts";
import type { Settings } from "../../storage/endpoint/settings.ts";
import type { RuntimeBridge } from "../../storage/server/serving/runtime_bridge.ts";
import { moduleUrl } from "./module_url.ts";
// Puts the entry in the module graph, so that it is cached with the rest.
import type {} from "./serving_worker.ts";

const ENTRY = new URL("./serving_worker.ts", import.meta.url);

/** Deno can't end a thread that never yields, so each one that is given up may keep a core busy. */
const MAX_ABANDONED = 2;

/** What the thread posts besides the runtime's own messages. */
type ThreadNotice = { readonly failed: string } | { readonly stray: string };

/** The serving runtime's thread, and its successors, as one port. */
export class ServingThread implements Port {
  readonly #patterns: string;
  readonly #log: Settings["log"];
  readonly #backoff = new Backoff(systemClock, { initial: 100, max: 10_000 });
  readonly #firstLoad = Promise.withResolvers<void>();
  #listener: ((event: MessageEvent) => void) | undefined;
  #bridge: RuntimeBridge | undefined;
  #current: { readonly worker: Worker; loaded: boolean } | undefined;
  #restart: Timer | undefined;
  #hasLoaded = false;
  #abandoned = 0;

  constructor(patterns: string | URL, log: Settings["log"]) {
    this.#patterns = moduleUrl(String(patterns));
    this.#log = log;
    this.#firstLoad.promise.catch(() => {});
    this.#spawn();
  }

  /** Resolves once the patterns have loaded. From then on, a thread that fails is replaced. */
  attach(bridge: RuntimeBridge): Promise<void> {
    this.#bridge = bridge;
    bridge.replaceThread = () => {
      if (this.#current && this.#abandoned++ < MAX_ABANDONED) this.#replace();
    };
    return this.#firstLoad.promise;
  }

  /** Drops the message unless a thread has loaded. The bridge starts each new thread afresh. */
  postMessage(message: unknown): void {
    if (this.#current?.loaded) this.#current.worker.postMessage(message);
  }

  addEventListener(_type: "message", listener: (event: MessageEvent) => void): void {
    this.#listener = listener;
  }

  close(): void {
    this.#restart?.cancel();
    const worker = this.#current?.worker;
    // First, so that its exit is not taken for a failure.
    this.#current = undefined;
    worker?.terminate();
  }

  #spawn(): void {
    // Node's `Worker` takes no remote URL, so the entry is imported from a `data:` module.
    const source = encodeURIComponent(`import ${JSON.stringify(ENTRY.href)};`);
    const worker = new Worker(new URL(`data:text/javascript,${source}`), {
      workerData: this.#patterns,
      // Without a limit of its own, a thread that runs out of memory ends the whole process.
      resourceLimits: {
        maxOldGenerationSizeMb: Math.ceil(getHeapStatistics().heap_size_limit / 2 ** 20),
      },
    });
    const thread = this.#current = { worker, loaded: false as boolean };
    const died = (cause: string) => this.#current === thread && this.#died(cause);
    worker.on("error", (error) => died(messageOf(error)));
    worker.on("exit", () => died("the thread has exited"));
    worker.on("message", (data: string | ThreadNotice) => {
      if (this.#current !== thread) return;
      if (typeof data !== "string") {
        if ("failed" in data) return died(data.failed);
        return this.#log({ event: "pattern.failed", cause: data.stray });
      }
      if (!thread.loaded) {
        thread.loaded = this.#hasLoaded = true;
        this.#backoff.reset();
        this.#firstLoad.resolve();
      }
      this.#listener!({ data } as MessageEvent);
    });
  }

  #died(cause: string): void {
    if (!this.#hasLoaded) {
      const message = `Can't start the server: ${cause}`;
      return this.#firstLoad.reject(new ValidationError(message, { code: "pattern" }));
    }
    if (!this.#current!.loaded) this.#log({ event: "pattern.failed", cause });
    this.#replace();
    this.#bridge!.threadFailed(cause);
  }

  #replace(): void {
    this.close();
    this.#restart = this.#backoff.schedule(() => this.#spawn());
  }
}
