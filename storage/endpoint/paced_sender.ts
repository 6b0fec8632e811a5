import { oncePerTick } from "../../protocol/async/once_per_tick.ts";
import { Fifo } from "../../protocol/util/fifo.ts";
import { CHUNK_SIZE } from "../../protocol/wire/framing.ts";
import { afterIo } from "./after_io.ts";

/** The characters that are sent, to all sockets together, before the thread does something else. */
const SLICE = 4 * CHUNK_SIZE;

/** Sends long frames a slice at a time. The sockets that have some waiting take turns. */
export class Pacer {
  readonly #senders = new Set<PacedSender>();
  readonly #sendSoon: () => void;

  constructor(defer: (job: () => void) => void = afterIo) {
    this.#sendSoon = oncePerTick(() => this.#sendSlice(), defer);
  }

  add(sender: PacedSender): void {
    this.#senders.add(sender);
    this.#sendSoon();
  }

  remove(sender: PacedSender): void {
    this.#senders.delete(sender);
  }

  #sendSlice(): void {
    let left = SLICE;
    // A set's iterator also visits what is put back at its end.
    for (const sender of this.#senders) {
      if (left <= 0) return this.add(sender);
      this.#senders.delete(sender);
      left -= sender.sendNext();
      if (!sender.isIdle) this.#senders.add(sender);
    }
  }
}

/** Keeps what one socket is to send and do in order, behind any long frame that is still going out. */
export class PacedSender {
  /** The characters that are waiting. */
  backlog = 0;
  readonly #pacer: Pacer;
  readonly #send: (chunk: string) => void;
  readonly #queue = new Fifo<{ chunks: Iterator<string>; left: number } | (() => void)>();

  constructor(pacer: Pacer, send: (chunk: string) => void) {
    this.#pacer = pacer;
    this.#send = send;
  }

  get isIdle(): boolean {
    return this.#queue.size === 0;
  }

  send(chunk: string): void {
    if (this.isIdle) this.#send(chunk);
    else this.sendLong([chunk].values(), chunk.length);
  }

  sendLong(chunks: Iterator<string>, length: number): void {
    this.backlog += length;
    this.#queue.push({ chunks, left: length });
    this.#pacer.add(this);
  }

  /** Runs `job` once all that is waiting has been sent. */
  afterAll(job: () => void): void {
    if (this.isIdle) job();
    else this.#queue.push(job);
  }

  /** Sends one chunk, and returns its length. */
  sendNext(): number {
    const first = this.#queue.peek()!;
    if (typeof first === "function") {
      this.#queue.shift();
      first();
      return 0;
    }
    const { done, value: chunk } = first.chunks.next();
    if (done) this.#queue.shift();
    else this.#send(chunk);
    const sent = done ? first.left : Math.min(first.left, chunk.length);
    first.left -= sent;
    this.backlog -= sent;
    return sent;
  }

  /** The socket has closed. */
  drop(): void {
    this.#pacer.remove(this);
    this.backlog = 0;
    for (const waiting of this.#queue.takeAll()) if (typeof waiting === "function") waiting();
  }
}
