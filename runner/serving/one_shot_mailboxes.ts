import type { HeldEvent } from "../../protocol/threads/serving_messages.ts";
import type { Shared } from "./actor_storage.ts";
import { Mailbox } from "./mailbox.ts";

/**
 * Runs the events that one principal sends to one space over HTTP. Each request is a session of its
 * own, so its mailbox ends with its answer. The documents that it loaded stay, for the next request.
 */
export class OneShotMailboxes {
  readonly #shared: Shared;
  /** By the keys of their actors. */
  readonly #unanswered = new Map<string, Mailbox>();

  constructor(shared: Shared) {
    this.#shared = shared;
  }

  get busy(): boolean {
    return this.#unanswered.size > 0;
  }

  add(event: HeldEvent): void {
    const { key } = event.sender.actor;
    const mailbox: Mailbox = this.#unanswered.get(key) ?? new Mailbox(this.#shared, event.sender, {
      holder: this,
      answered: () => {
        this.#unanswered.delete(key);
        mailbox.endSession();
      },
    });
    this.#unanswered.set(key, mailbox);
    mailbox.add(event);
  }

  close(): void {
    this.#shared.resident.release(this);
  }
}
