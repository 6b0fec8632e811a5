import { Listeners, type Stop } from "../../protocol/async/listeners.ts";
import { isDenial } from "../../protocol/errors/errors.ts";
import { checkFunction, checkOptions } from "../../protocol/input/options.ts";
import { follow, type Live } from "../live/live.ts";
import type { AuthGate } from "./auth_gate.ts";
import { onComeback } from "./comeback.ts";
import { HttpError } from "./http_error.ts";

/** What is known of something that is loaded. There is no default that could be shown as a fact. */
export type ResourceState<T> =
  | { readonly status: "unresolved" }
  | { readonly status: "resolved"; readonly value: T }
  /** `value` is the last good one, if there was one and the error is not a denial. */
  | { readonly status: "errored"; readonly error: unknown; readonly value?: T };

const UNRESOLVED = Object.freeze({ status: "unresolved" });

/** Loads at its first subscriber. While it has one and is errored, it tries again on each comeback. */
export class Resource<T> implements Live<ResourceState<T>> {
  readonly #load: (options: { signal: AbortSignal }) => Promise<T>;
  readonly #gate: AuthGate | undefined;
  readonly #listeners = new Listeners();
  #state: ResourceState<T> = UNRESOLVED;
  /** Fires when the user for whom it has loaded goes. */
  #user: AbortSignal | undefined;
  #loading: AbortController | undefined;
  #subscribers = 0;
  #stopWatching: Stop | undefined;

  /** With a `gate`, its `connectsettled` counts as a comeback too, and a change of user starts it afresh. */
  constructor(
    load: (options: { signal: AbortSignal }) => Promise<T>,
    options: { readonly gate?: AuthGate } = {},
  ) {
    checkFunction(load, "Resource");
    checkOptions(options, ["gate"], "Resource");
    this.#load = load;
    this.#gate = options.gate;
    this.#user = options.gate?.userSignal;
  }

  /** Frozen, and the same object until it changes. */
  get state(): ResourceState<T> {
    this.#forgetLastUser();
    return this.#state;
  }

  /** Calls `listener` now and after each change. */
  readonly subscribe = (listener: (state: ResourceState<T>) => void): Stop => {
    const stop = follow(this, (check) => this.#listeners.add(check), listener);
    if (this.#subscribers++ === 0 && this.#state.status !== "resolved") this.#mend();
    this.#watch();
    let subscribed = true;
    return () => {
      stop();
      if (subscribed) this.#subscribers--;
      subscribed = false;
      this.#watch();
    };
  };

  /** Loads again, in place of a load that is under way. A failure shows in `state`, and does not reject. */
  async reload(): Promise<void> {
    this.#forgetLastUser();
    this.#loading?.abort();
    const { signal } = this.#loading = new AbortController();
    let state: ResourceState<T>;
    try {
      state = { status: "resolved", value: await this.#load({ signal }) };
    } catch (error) {
      const denied = isDenial(error) ||
        (error instanceof HttpError && [401, 403].includes(error.status));
      const last = this.#state;
      state = { status: "errored", error, ...!denied && "value" in last && { value: last.value } };
    }
    this.#forgetLastUser();
    if (signal.aborted) return;
    this.#loading = undefined;
    this.#state = Object.freeze(state);
    this.#watch();
    this.#listeners.emit();
  }

  #mend(): void {
    if (!this.#loading) this.reload();
  }

  /** Without a subscriber it does not listen, so that the gate does not keep it alive. */
  #forgetLastUser(): void {
    if (!this.#user?.aborted) return;
    this.#user = this.#gate!.userSignal;
    this.#state = UNRESOLVED;
    this.#loading?.abort();
    this.#loading = undefined;
  }

  readonly #userChanged = (): void => {
    this.#forgetLastUser();
    this.#watch();
    this.#mend();
    this.#listeners.emit();
  };

  #watch(): void {
    if (this.#subscribers > 0) this.#user?.addEventListener("abort", this.#userChanged);
    else this.#user?.removeEventListener("abort", this.#userChanged);
    this.#watchWhileErrored();
  }

  /** Only then, so that a comeback from before the error can't delay the next. */
  #watchWhileErrored(): void {
    if (this.#subscribers > 0 && this.#state.status === "errored") {
      this.#stopWatching ??= onComeback(() => this.#mend(), this.#gate);
    } else {
      this.#stopWatching?.();
      this.#stopWatching = undefined;
    }
  }
}
