import type { WaitOptions } from "../../protocol/async/abortable.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { isDenial } from "../../protocol/errors/errors.ts";
import type { Derivation } from "../../protocol/threads/worker_messages.ts";
import type { Core } from "../core/core.ts";
import type { Live } from "../live/live.ts";
import type { DerivedEntry } from "../mirror/entries.ts";
import { Handle } from "./handle.ts";

/** A live fact about a space's access list. It is `undefined` while it is not known. */
export interface LiveAccess<T> extends Live<T | undefined> {
  /** Asks the server, and returns the state then. */
  get(options?: WaitOptions): Promise<T | undefined>;
}

/** A principal's own level in a space, or its members. The runner's builders derive both. */
export class AccessHandle<T> extends Handle<T | undefined, DerivedEntry> implements LiveAccess<T> {
  readonly #space: DID;
  readonly #what: Derivation;

  constructor(core: Core, space: DID, what: "access" | "members") {
    super(core);
    this.#space = space;
    this.#what = [what];
  }

  get(options?: WaitOptions): Promise<T | undefined> {
    return this.stateWhen(this.entry(), {
      signal: options?.signal,
      first: () =>
        this.core.synced(this.#space).catch((error) => isDenial(error) || Promise.reject(error)),
      isFinal: () => true,
    });
  }

  protected entry(): DerivedEntry {
    return this.core.mirror.derived(this.#space, this.#what);
  }

  protected stateOf({ space, value }: DerivedEntry): T | undefined {
    if (space.status !== "denied") return value as T | undefined;
    // A handle that is first read after the denial shows it without waiting for the worker.
    return this.#what[0] === "access" ? "none" as T : undefined;
  }
}
