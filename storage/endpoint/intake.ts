import { Buffer } from "node:buffer";
import { CHUNK_SIZE, contentOf, endsFrame } from "../../protocol/wire/framing.ts";
import { overLimit } from "../../protocol/errors/errors.ts";
import { MAX_PENDING_WRITES, MIN_FRAME_SIZE } from "../../protocol/errors/limits.ts";
import type { ServerSocket } from "./outbox.ts";
import type { Settings } from "./settings.ts";

/** Characters of unanswered commits past which a client is not read until they are answered. */
const PAUSE_AT = 32 * 2 ** 20;
/** The same while all clients' commits together take much of the memory. */
const PAUSE_SOON_AT = 64 * 1024;

/** A frame with more characters than this is a long one. */
const LONG = 2 * CHUNK_SIZE;

/** A frame that is too long to parse at once. It is kept outside the heap until it is read. */
export interface LongFrame {
  readonly length: number;
  /** Can be called once. */
  text(): string;
}

/** Keeps what one client sends within the limits on size and rate. Throws when it is not. */
export class Intake {
  readonly #socket: ServerSocket;
  readonly #settings: Settings;
  /** The frame so far. */
  #parts: Buffer[] = [];
  #length = 0;
  /** Requests left until the next heartbeat. */
  #allowance: number;
  /** Extra requests for the first catch-up, so that no rate is too low for it ever to finish. */
  #catchUp: number;
  #hasSynced = false;
  #commits = 0;
  #commitText = 0;
  #finished = 0;
  /** Each is called once `#finished` has reached its count. */
  #waiters: { count: number; resolve(): void }[] = [];
  #isPaused = false;

  constructor(socket: ServerSocket, settings: Settings) {
    const { spacesPerConnection, watchesPerConnection } = settings.limits;
    this.#socket = socket;
    this.#settings = settings;
    this.#allowance = this.#perBeat;
    this.#catchUp = spacesPerConnection + watchesPerConnection + MAX_PENDING_WRITES;
  }

  get paused(): boolean {
    return this.#isPaused;
  }

  get #perBeat(): number {
    return this.#settings.limits.requestsPerSecond * this.#settings.timing.heartbeat / 1000;
  }

  /** The frame that `chunk` completes, if it does. */
  read(chunk: string, authenticated: boolean): string | LongFrame | undefined {
    const max = authenticated ? this.#settings.limits.frameSize : MIN_FRAME_SIZE;
    const content = contentOf(chunk);
    const length = this.#length += content.length;
    if (length > max) throw overLimit("A frame", "frameSize", max);
    if (!endsFrame(chunk)) return void (content && this.#parts.push(Buffer.from(content)));
    const parts = this.#parts;
    this.#length = 0;
    if (parts.length === 0) return length > LONG ? { length, text: () => content } : content;
    this.#parts = [];
    parts.push(Buffer.from(content));
    const text = () => Buffer.concat(parts.splice(0)).toString();
    return length > LONG ? { length, text } : text();
  }

  charge(requests: number): void {
    this.#allowance -= requests;
    if (this.#allowance + this.#catchUp >= 0) return;
    const { requestsPerSecond } = this.#settings.limits;
    throw overLimit("The rate of requests", "requestsPerSecond", requestsPerSecond, true);
  }

  caughtUp(): void {
    this.#hasSynced = true;
  }

  beat(): void {
    this.#catchUp = this.#hasSynced ? 0 : Math.max(0, this.#catchUp + Math.min(0, this.#allowance));
    this.#allowance = this.#perBeat;
  }

  commitQueued(size: number, isMemoryShort: boolean): void {
    this.#commits++;
    this.#commitText += size;
    if (this.#isPaused || this.#commitText <= (isMemoryShort ? PAUSE_SOON_AT : PAUSE_AT)) return;
    this.#socket.setPaused(this.#isPaused = true);
  }

  /** Returns whether the client may now be read again. */
  commitFinished(): boolean {
    this.#finished++;
    while (this.#waiters[0]?.count <= this.#finished) this.#waiters.shift()!.resolve();
    if (--this.#commits > 0) return false;
    const wasPaused = this.#isPaused;
    this.#isPaused = false;
    this.#commitText = 0;
    return wasPaused;
  }

  /** Resolves when as many commits have been answered as have been queued so far, or at `close`. */
  answered(): Promise<void> {
    if (this.#commits <= 0) return Promise.resolve();
    const count = this.#finished + this.#commits;
    return new Promise((resolve) => this.#waiters.push({ count, resolve }));
  }

  close(): void {
    this.#commits = 0;
    for (const { resolve } of this.#waiters.splice(0)) resolve();
  }
}
