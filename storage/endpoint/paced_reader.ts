import { Fifo } from "../../protocol/util/fifo.ts";
import type { Reader, ReadShares } from "./read_shares.ts";

/** The two ends between which a `PacedReader` stands. */
interface Ends {
  /** Whose share the socket is read in. Without one, it is read at once. */
  principal(): string | undefined;
  receive(chunk: string): void;
  setPaused(paused: boolean): void;
}

/** Passes on one socket's chunks in order, and pauses the socket while its principal is over their share. */
export class PacedReader implements Reader {
  readonly #shares: ReadShares;
  readonly #ends: Ends;
  readonly #chunks = new Fifo<string>();
  #principal = "";
  #isPausedByReceiver = false;

  constructor(shares: ReadShares, ends: Ends) {
    this.#shares = shares;
    this.#ends = ends;
  }

  arrived(chunk: string): void {
    if (this.#chunks.size > 0) return void this.#chunks.push(chunk);
    const principal = this.#ends.principal();
    if (principal === undefined) return this.#ends.receive(chunk);
    this.#principal = principal;
    if (this.#shares.mayRead(principal)) return this.#read(chunk);
    this.#chunks.push(chunk);
    this.#ends.setPaused(true);
    this.#shares.wait(principal, this);
  }

  /** The receiver's own wish. The socket is read only while neither has a reason to pause it. */
  setPaused(paused: boolean): void {
    this.#isPausedByReceiver = paused;
    this.#ends.setPaused(paused || this.#chunks.size > 0);
  }

  readNext(): void {
    if (this.#chunks.size === 0) return;
    this.#read(this.#chunks.shift()!);
    if (this.#chunks.size > 0) this.#shares.wait(this.#principal, this);
    else this.#ends.setPaused(this.#isPausedByReceiver);
  }

  /** The socket has closed. What came before that still counts. */
  flush(): void {
    for (const chunk of this.#chunks.takeAll()) this.#read(chunk);
  }

  #read(chunk: string): void {
    this.#shares.charge(this.#principal, chunk.length, () => this.#ends.receive(chunk));
  }
}
