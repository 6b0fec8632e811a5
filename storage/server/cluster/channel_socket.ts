import { Fifo } from "../../../protocol/util/fifo.ts";
import { KIND, type RouterMessageKind } from "../../../protocol/wire/router_connection.ts";
import type { ServerSocket } from "../../endpoint/outbox.ts";

/** The router is asked to confirm what a client has taken after this many characters. */
const CONFIRM_EVERY = 256 * 1024;

/** One client's socket, as it looks from behind its router. */
export class ChannelSocket implements ServerSocket {
  backlog = 0;
  readonly #send: (kind: RouterMessageKind, content?: string) => void;
  readonly #asked = new Fifo<{ size: number; callback?: () => void }>();
  #unasked = 0;

  constructor(send: (kind: RouterMessageKind, content?: string) => void) {
    this.#send = send;
  }

  readonly synced = (): void => this.#send(KIND.synced);

  send(chunk: string): void {
    this.#send(KIND.chunk, chunk);
    this.backlog += chunk.length;
    if ((this.#unasked += chunk.length) > CONFIRM_EVERY) this.whenDrained();
  }

  whenDrained(callback?: () => void): void {
    this.#asked.push({ size: this.#unasked, callback });
    this.#unasked = 0;
    this.#send(KIND.drained);
  }

  confirmed(): void {
    const { size = 0, callback } = this.#asked.shift() ?? {};
    this.backlog -= size;
    callback?.();
  }

  setPaused(paused: boolean): void {
    this.#send(KIND.pause, paused ? "1" : "");
  }

  close(): void {
    this.#send(KIND.close);
  }
}
