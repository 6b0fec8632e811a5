import type { Endpoint } from "comlink";
import { oncePerTick } from "../async/once_per_tick.ts";

/** A worker, seen from either side. */
export interface Port {
  postMessage(message: unknown): void;
  addEventListener(type: "message", listener: (event: MessageEvent) => void): void;
}

interface PortHooks<Received> {
  receive(batch: Received[]): void;
  beforeFlush?(): void;
  /**
   * Sends a long batch in parts of growing size, so that the other thread can start on the first
   * part.
   */
  readonly inParts?: boolean;
}

const FIRST_PART = 48;
const LARGEST_PART = 512;

/**
 * Shares one port between Comlink and a stream of items, in the order in which they were sent. The
 * items of one tick travel as one JSON string, which is twice as fast as cloning them.
 */
export class WorkerPort<Sent, Received> implements Endpoint {
  /** How many batches of items have left, and how many have arrived. */
  batchesSent = 0;
  batchesReceived = 0;
  readonly #port: Port;
  readonly #hooks: PortHooks<Received>;
  readonly #flushSoon = oncePerTick(() => {
    this.#flush();
    this.#partSize = FIRST_PART;
  });
  #batch: Sent[] = [];
  #partSize = FIRST_PART;
  readonly #listeners = new Set<EventListener>();

  constructor(port: Port, hooks: PortHooks<Received>) {
    this.#port = port;
    this.#hooks = hooks;
    port.addEventListener("message", (event) => {
      if (typeof event.data !== "string") return this.#listeners.forEach((hear) => hear(event));
      this.batchesReceived++;
      hooks.receive(JSON.parse(event.data));
    });
  }

  /** The item that was sent last, if it has not left yet. */
  get lastUnsent(): Sent | undefined {
    return this.#batch.at(-1);
  }

  send(item: Sent): void {
    const size = this.#batch.push(item);
    if (size === 1) this.#flushSoon();
    // Each part costs the server a flush, so none is cut off that would leave only a few items.
    if (size < 1.5 * this.#partSize || !this.#hooks.inParts) return;
    const rest = this.#batch.splice(this.#partSize);
    this.#partSize = Math.min(2 * this.#partSize, LARGEST_PART);
    this.#flush();
    this.#batch = rest;
  }

  // The methods below are Comlink's `Endpoint`. The calls in each direction ignore the other
  // direction's messages.

  postMessage(message: unknown): void {
    this.#flush();
    this.#port.postMessage(message);
  }

  addEventListener(_type: string, listener: EventListenerOrEventListenerObject): void {
    this.#listeners.add(listener as EventListener);
  }

  removeEventListener(_type: string, listener: EventListenerOrEventListenerObject): void {
    this.#listeners.delete(listener as EventListener);
  }

  #flush(): void {
    this.#hooks.beforeFlush?.();
    if (this.#batch.length === 0) return;
    const batch = this.#batch;
    this.#batch = [];
    this.batchesSent++;
    this.#port.postMessage(JSON.stringify(batch));
  }
}
