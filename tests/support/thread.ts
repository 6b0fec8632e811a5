import type { Port } from "../../protocol/threads/worker_port.ts";
import type { Pipe } from "./pipe.ts";

type Listener = (event: MessageEvent) => void;

/** Stands in for a worker, with both of its ends on this thread. */
export class Thread {
  /** What the host has posted. */
  readonly posted: unknown[] = [];
  /** What the worker has posted. */
  readonly answered: unknown[] = [];
  readonly toWorker: Pipe;
  readonly toHost: Pipe;
  readonly scope: Port;
  readonly worker: Worker;
  onTerminate?: () => void;

  constructor(newPipe: () => Pipe) {
    this.toWorker = newPipe();
    this.toHost = newPipe();
    const listeners: { host?: Listener; worker?: Listener } = {};
    let alive = true;
    const end = (own: "host" | "worker", pipe: Pipe, record: unknown[]): Port => ({
      addEventListener: (type, listener) =>
        void (type === "message" && (listeners[own] = listener)),
      postMessage(message) {
        record.push(message);
        const other = own === "host" ? "worker" : "host";
        pipe.send(() => alive && listeners[other]?.({ data: message } as MessageEvent));
      },
    });
    this.scope = end("worker", this.toHost, this.answered);
    const terminate = () => {
      alive = false;
      this.onTerminate?.();
    };
    this.worker = { ...end("host", this.toWorker, this.posted), terminate } as unknown as Worker;
  }
}
