import { FrameReader } from "../../protocol/wire/framing.ts";
import { overLimit } from "../../protocol/errors/errors.ts";
import { MAX_PENDING_WRITES, MIN_FRAME_SIZE } from "../../protocol/errors/limits.ts";
import type { ServerSocket } from "./outbox.ts";
import type { Settings } from "./settings.ts";

/** Characters of unanswered commits past which a client is not read until they are answered. */
const PAUSE_AT = 32 * 2 ** 20;

/** Keeps what one client sends within the limits on size and rate. Throws when it is not. */
export class Intake {
  readonly #socket: ServerSocket;
  readonly #settings: Settings;
  readonly #reader = new FrameReader();
  /** Requests left until the next heartbeat. */
  #allowance: number;
  /** Extra requests for the first catch-up, so that no rate is too low for it ever to finish. */
  #catchUp: number;
  #hasSynced = false;
  #commits = 0;
  #commitText = 0;

  constructor(socket: ServerSocket, settings: Settings) {
    const { spacesPerConnection, watchesPerConnection } = settings.limits;
    this.#socket = socket;
    this.#settings = settings;
    this.#allowance = this.#perBeat;
    this.#catchUp = spacesPerConnection + watchesPerConnection + MAX_PENDING_WRITES;
  }

  get paused(): boolean {
    return this.#commitText > PAUSE_AT;
  }

  get #perBeat(): number {
    return this.#settings.limits.requestsPerSecond * this.#settings.timing.heartbeat / 1000;
  }

  /** The text of the frame that `chunk` completes, if it does. */
  read(chunk: string, authenticated: boolean): string | undefined {
    const max = authenticated ? this.#settings.limits.frameSize : MIN_FRAME_SIZE;
    if (this.#reader.sizeWith(chunk) > max) throw overLimit("A frame", "frameSize", max);
    return this.#reader.add(chunk);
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

  commitQueued(size: number): void {
    const wasPaused = this.paused;
    this.#commits++;
    this.#commitText += size;
    if (this.paused && !wasPaused) this.#socket.setPaused(true);
  }

  commitFinished(): void {
    if (--this.#commits > 0) return;
    if (this.paused) this.#socket.setPaused(false);
    this.#commitText = 0;
  }
}
