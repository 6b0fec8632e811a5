import type { Endpoint } from "comlink";
import { oncePerTurn } from "./async/once_per_turn.ts";

/** A worker, seen from either side. */
export interface Port {
  postMessage(message: unknown): void;
  addEventListener(type: "message", listener: (event: MessageEvent) => void): void;
}

/**
 * Shares one port between Comlink and a stream of items, in the order in which they were sent. A
 * turn's items travel as one JSON string, which is twice as fast as cloning them.
 */
export class WorkerPort<Sent, Received> implements Endpoint {
  readonly #port: Port;
  readonly #beforeFlush: (() => void) | undefined;
  readonly #flushSoon = oncePerTurn(() => this.#flush());
  #batch: Sent[] = [];
  #comlink: EventListener | undefined;

  constructor(port: Port, hooks: { receive(batch: Received[]): void; beforeFlush?(): void }) {
    this.#port = port;
    this.#beforeFlush = hooks.beforeFlush;
    port.addEventListener("message", (event) => {
      if (typeof event.data === "string") hooks.receive(JSON.parse(event.data));
      else this.#comlink?.(event);
    });
  }

  send(item: Sent): void {
    if (this.#batch.push(item) === 1) this.#flushSoon();
  }

  // The rest is for Comlink.

  postMessage(message: unknown): void {
    this.#flush();
    this.#port.postMessage(message);
  }

  addEventListener(_type: string, listener: EventListenerOrEventListenerObject): void {
    this.#comlink = listener as EventListener;
  }

  removeEventListener(): void {
    this.#comlink = undefined;
  }

  #flush(): void {
    this.#beforeFlush?.();
    if (this.#batch.length === 0) return;
    const batch = this.#batch;
    this.#batch = [];
    this.#port.postMessage(JSON.stringify(batch));
  }
}
