import { abortable, type WaitOptions } from "../../protocol/async/abortable.ts";
import type { Stop } from "../../protocol/async/listeners.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { isDenial } from "../../protocol/errors/errors.ts";
import type { Derivation } from "../../protocol/threads/worker_messages.ts";
import type { Core } from "../core/core.ts";
import type { Live } from "../live/live.ts";
import type { DerivedEntry } from "../mirror/mirror_space.ts";

/** A live fact about a space's access list. It is `undefined` while it is not known. */
export interface LiveAccess<T> extends Live<T | undefined> {
  /** Asks the server, and returns the state then. */
  get(options?: WaitOptions): Promise<T | undefined>;
}

/** The host's handle on a value that one of the runner's builders derives. */
export class DerivedHandle<T> implements LiveAccess<T> {
  readonly #core: Core;
  readonly #space: DID;
  readonly #what: Derivation;

  constructor(core: Core, space: DID, what: Derivation) {
    this.#core = core;
    this.#space = space;
    this.#what = what;
  }

  get state(): T | undefined {
    const { space, value } = this.#entry;
    if (space.status !== "denied") return value as T | undefined;
    // A handle that is first read after the denial shows it without waiting for the worker.
    return this.#what[0] === "access" ? "none" as T : undefined;
  }

  readonly subscribe = (listener: (state: T | undefined) => void): Stop =>
    this.#core.mirror.follow(this, this.#entry, listener);

  async get(options?: WaitOptions): Promise<T | undefined> {
    const { mirror, link } = this.#core;
    const entry = this.#entry;
    const ask = () => link.request((id) => ["synced", id, entry.space.id]);
    try {
      await mirror.holdDuring(entry, () => abortable(options, ask));
    } catch (error) {
      if (!isDenial(error)) throw error;
    }
    return this.state;
  }

  get #entry(): DerivedEntry {
    return this.#core.mirror.derived(this.#space, this.#what);
  }
}
