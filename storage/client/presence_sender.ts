import { SendWindow } from "../../protocol/async/send_window.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { Json } from "../../protocol/json/json.ts";

/** How many characters of presence a session may have on their way. A message counts as `MESSAGE_COST` more. */
const WINDOW = 16 * 1024;
const MESSAGE_COST = 256;

interface Link {
  /** Sends a value for a room's watch. Returns `false` if that watch is not on the wire. */
  send(watch: number, value: Json | undefined): boolean;
  /** Resolves once the server has read all that was sent so far. */
  confirm(): Promise<void>;
}

/** A session's own values in its rooms. While the link is behind, only each room's latest waits to be sent. */
export class PresenceSender {
  readonly #values = new Map<DocumentName, Json>();
  /** The rooms whose latest value has yet to be sent, with their watches. */
  readonly #unsent = new Map<DocumentName, number>();
  readonly #link: Link;
  readonly #window: SendWindow;

  constructor(link: Link) {
    this.#link = link;
    this.#window = new SendWindow({
      size: WINDOW,
      confirm: link.confirm,
      opened: () => this.#flush(),
    });
  }

  /** Sets or clears the value in a room. `watch` is the number of that room's watch, if it has one. */
  set(name: DocumentName, value: Json | undefined, watch: number | undefined): void {
    if (value === undefined) this.#values.delete(name);
    else this.#values.set(name, value);
    if (watch === undefined) return;
    this.#unsent.set(name, watch);
    this.#flush();
  }

  /** The value to send along with a new watch of `name`. */
  takeFor(name: DocumentName): Json | undefined {
    this.#unsent.delete(name);
    return this.#values.get(name);
  }

  #flush(): void {
    for (const [name, watch] of this.#unsent) {
      if (this.#window.isFull) return;
      const value = this.takeFor(name);
      if (!this.#link.send(watch, value)) continue;
      this.#window.sent(MESSAGE_COST + JSON.stringify(value ?? null).length);
    }
  }
}
