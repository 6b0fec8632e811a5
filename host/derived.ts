import { abortable, type WaitOptions } from "../protocol/async/abortable.ts";
import type { Stop } from "../protocol/async/listeners.ts";
import type { DID } from "../protocol/did.ts";
import { isDenial } from "../protocol/errors.ts";
import type { Derivation } from "../protocol/worker_messages.ts";
import type { Core } from "./core.ts";
import { follow, type Live } from "./live.ts";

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
    const { space, value } = this.#core.mirror.derived(this.#space, this.#what);
    if (space.status !== "denied") return value as T | undefined;
    // A handle that is first read after the denial shows it without waiting for the worker.
    return this.#what[0] === "access" ? "none" as T : undefined;
  }

  readonly subscribe = (listener: (state: T | undefined) => void): Stop => {
    const { mirror } = this.#core;
    const entry = mirror.derived(this.#space, this.#what);
    return follow(this, (check) => mirror.hold(entry, check), listener);
  };

  async get(options?: WaitOptions): Promise<T | undefined> {
    const { mirror, link } = this.#core;
    const entry = mirror.derived(this.#space, this.#what);
    const release = mirror.hold(entry);
    try {
      await abortable(options, () => link.request((id) => ["synced", id, entry.space.id]));
    } catch (error) {
      if (!isDenial(error)) throw error;
    } finally {
      release();
    }
    return this.state;
  }
}
