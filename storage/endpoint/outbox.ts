import { oncePerTick } from "../../protocol/async/once_per_tick.ts";
import { CHUNK_SIZE, chunksOf, sendFrame } from "../../protocol/wire/framing.ts";
import type { ServerMessage } from "../../protocol/wire/server_messages.ts";

/** The server's end of one client's socket. */
export interface ServerSocket {
  /** Bytes that were sent and that the client has not taken yet. */
  readonly backlog: number;
  send(chunk: string): void;
  /** Sends the chunks of a long frame over time, still ahead of what is sent later. */
  sendLong?(chunks: Iterator<string>, length: number): void;
  /** Calls back, once, when what has been sent so far has left. */
  whenDrained(callback: () => void): void;
  /** Stops or resumes reading from the client. */
  setPaused(paused: boolean): void;
  /** Only on a socket that leads to a router, which merges the answers to a `sync` from several servers. */
  readonly synced?: () => void;
  /** Closes after a brief chance to deliver what was sent. */
  close(): void;
}

/** What can wait is not sent to a client while more bytes than this are on their way to it. */
const BACKLOG = 2 * 2 ** 20;

/** Whether what can wait should wait for `whenDrained`. */
export function isBehind(socket: ServerSocket, limits: { readonly backlogBytes: number }): boolean {
  return socket.backlog > Math.min(BACKLOG, limits.backlogBytes / 2);
}

/** Takes what arrives on one socket. */
export interface Receiver {
  /** The principal in whose share of the time the socket is read, if it is a client's. */
  readonly payer?: string;
  receive(chunk: string): void;
  fail(error: unknown): void;
  close(): void;
}

/** Flushes together all the outboxes that were written to in a turn. */
export class Outboxes {
  #written: Outbox[] = [];
  readonly #flushSoon = oncePerTick(() => this.flush());

  add(outbox: Outbox): void {
    this.#written.push(outbox);
    this.#flushSoon();
  }

  flush(): void {
    const written = this.#written;
    this.#written = [];
    for (const outbox of written) outbox.flush();
  }
}

/** Gathers one turn's messages for a client into one frame, so that they take effect together. */
export class Outbox {
  readonly #socket: ServerSocket;
  readonly #all: Outboxes;
  readonly #maxBacklog: number;
  readonly #overflow: () => void;
  #messages: string[] = [];
  /** The long ends of some of those messages, by index. Other clients are sent the same strings. */
  #ends: Map<number, readonly string[]> | undefined;
  #afterFlush: (() => void)[] = [];
  #closed = false;
  /** Whether a frame has gone out since the last heartbeat. */
  busy = false;

  constructor(
    socket: ServerSocket,
    options: { all: Outboxes; maxBacklog: number; overflow: () => void },
  ) {
    this.#socket = socket;
    this.#all = options.all;
    this.#maxBacklog = options.maxBacklog;
    this.#overflow = options.overflow;
  }

  send(message: ServerMessage): void {
    this.sendText(JSON.stringify(message));
  }

  /** Sends a message that is JSON already. */
  sendText(message: string): void {
    if (!this.#closed && this.#messages.push(message) === 1) this.#all.add(this);
  }

  /** Sends the message `start + shared + "}"`, without making a copy of a long `shared`. */
  sendShared(start: string, shared: string): void {
    if (shared.length <= 2 * CHUNK_SIZE || this.#closed) return this.sendText(`${start}${shared}}`);
    (this.#ends ??= new Map()).set(this.#messages.length, [shared, "}"]);
    this.sendText(start);
  }

  /** Calls back once what has been sent so far is with the socket. */
  afterFlush(callback: () => void): void {
    if (this.#messages.length > 0) this.#afterFlush.push(callback);
    else if (!this.#closed) callback();
  }

  flush(): void {
    const messages = this.#messages;
    if (messages.length === 0) return;
    const ends = this.#ends;
    this.#messages = [];
    this.#ends = undefined;
    if (!this.#closed && this.#socket.backlog > this.#maxBacklog) return this.#overflow();
    this.busy = true;
    if (ends) this.#sendLong(messages, ends);
    else sendFrame(this.#socket, messages);
    if (this.#afterFlush.length > 0) {
      for (const callback of this.#afterFlush.splice(0)) {
        callback();
      }
    }
  }

  /** Sends what is left, with `last` after it, and closes the socket. */
  close(last?: ServerMessage): void {
    if (last) this.send(last);
    this.#closed = true;
    this.flush();
    this.#socket.close();
  }

  #sendLong(messages: readonly string[], ends: ReadonlyMap<number, readonly string[]>): void {
    const parts = messages.flatMap((start, i) => [i > 0 ? "," : "[", start, ...ends.get(i) ?? []]);
    parts.push("]");
    const length = parts.reduce((sum, part) => sum + part.length, 0);
    if (this.#socket.sendLong) this.#socket.sendLong(chunksOf(parts), length);
    else for (const chunk of chunksOf(parts)) this.#socket.send(chunk);
  }
}
