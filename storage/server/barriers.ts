import { Fifo } from "../../protocol/fifo.ts";

/** The requests that came between two `sync` messages. */
export interface Ticket {
  unfinished: number;
}

/** Answers each `sync` of a connection once all the requests before it have been answered. */
export class Barriers {
  readonly #answer: () => void;
  readonly #waiting = new Fifo<Ticket>();
  #current: Ticket = { unfinished: 0 };

  constructor(answer: () => void) {
    this.#answer = answer;
  }

  /** Counts a request that will be answered later. Pass the ticket to `finish` exactly once. */
  begin(): Ticket {
    this.#current.unfinished++;
    return this.#current;
  }

  finish(ticket: Ticket): void {
    if (--ticket.unfinished === 0) this.#release();
  }

  sync(): void {
    this.#waiting.push(this.#current);
    this.#current = { unfinished: 0 };
    this.#release();
  }

  #release(): void {
    while (this.#waiting.peek()?.unfinished === 0) {
      this.#waiting.shift();
      this.#answer();
    }
  }
}
