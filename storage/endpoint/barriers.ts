import { Fifo } from "../../protocol/util/fifo.ts";

/** The requests that came between two `sync` messages. */
export interface Ticket {
  unfinished: number;
}

/** Answers each `sync` of a connection once all the requests before it have been answered. */
export class Barriers {
  readonly #waiting = new Fifo<{ readonly ticket: Ticket; readonly answer: () => void }>();
  #current: Ticket = { unfinished: 0 };

  /**
   * Counts a request that will be answered later, or with the ticket of an unfinished one, what
   * follows from that. Pass the result to `finish` exactly once.
   */
  begin(ticket: Ticket = this.#current): Ticket {
    ticket.unfinished++;
    return ticket;
  }

  finish(ticket: Ticket): void {
    if (--ticket.unfinished === 0) this.#release();
  }

  /** Lets no `sync` wait for a request any longer. Returns the ticket to pass to `finish` in its place. */
  excuse(ticket: Ticket): Ticket {
    this.finish(ticket);
    return { unfinished: 1 };
  }

  /** Calls `answer` once every request so far has finished. */
  after(answer: () => void): void {
    this.#waiting.push({ ticket: this.#current, answer });
    this.#current = { unfinished: 0 };
    this.#release();
  }

  #release(): void {
    while (this.#waiting.peek()?.ticket.unfinished === 0) this.#waiting.shift()!.answer();
  }
}
