import { isBehind, type Outbox, type ServerSocket } from "../../endpoint/outbox.ts";
import type { Settings } from "../../endpoint/settings.ts";

interface Recipient {
  readonly outbox: Outbox;
  readonly socket: ServerSocket;
}

/**
 * One connection's calls that have long answers. They run one at a time, each when the client has taken
 * most of what was sent. Together, their answers could pass `backlogBytes` and close a slow connection.
 */
export class PacedCalls {
  readonly #recipient: Recipient;
  readonly #limits: Settings["limits"];
  #last = Promise.resolve();

  constructor(recipient: Recipient, limits: Settings["limits"]) {
    this.#recipient = recipient;
    this.#limits = limits;
  }

  /** `run` makes the call and sends its answer. It must not reject. */
  add(run: () => Promise<void>): void {
    this.#last = this.#last.then(() => this.#whenTaken()).then(run);
  }

  #whenTaken(): Promise<void> {
    const { outbox, socket } = this.#recipient;
    return new Promise((resolve) =>
      outbox.afterFlush(() => {
        if (isBehind(socket, this.#limits)) socket.whenDrained(resolve);
        else resolve();
      })
    );
  }
}
