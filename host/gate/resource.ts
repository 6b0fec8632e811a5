import type { Stop } from "../../protocol/async/listeners.ts";
import { isDenial } from "../../protocol/errors/errors.ts";
import { checkFunction, checkOptions } from "../../protocol/input/options.ts";
import { AsyncValue, type LoadResult } from "../live/async_value.ts";
import type { AuthGate } from "./auth_gate.ts";
import { onComeback } from "./comeback.ts";
import { HttpError } from "./http_error.ts";

/** What is known of something that is loaded. There is no default that could be shown as a fact. */
export type ResourceState<T> =
  | { readonly status: "unresolved" }
  | { readonly status: "resolved"; readonly value: T }
  /** `value` is the last value that loaded, if there was one and the error is not a denial. */
  | { readonly status: "errored"; readonly error: unknown; readonly value?: T };

/**
 * A value that loads at its first subscriber. While it is subscribed and errored, it loads again at
 * each comeback (see `onComeback`).
 */
export class Resource<T> extends AsyncValue<T, ResourceState<T>> {
  readonly #gate: AuthGate | undefined;
  /** Fires when the user for whom the value was loaded leaves. */
  #user: AbortSignal | undefined;
  #stopWatching: Stop | undefined;
  /** A comeback came during the load that is under way, which may still fail from the outage. */
  #cameBackMeanwhile = false;

  /**
   * With a `gate`, the gate's `connectsettled` counts as a comeback too, and a change of user
   * resets the resource.
   */
  constructor(
    load: (options: { signal: AbortSignal }) => Promise<T>,
    options: { readonly gate?: AuthGate } = {},
  ) {
    checkFunction(load, "Resource");
    checkOptions(options, ["gate"], "Resource");
    super(load, { status: "unresolved" });
    this.#gate = options.gate;
    this.#user = options.gate?.userSignal;
  }

  /**
   * Loads again, replacing a load that is under way. A failure shows in `state`, and does not
   * reject.
   */
  reload(): Promise<void> {
    this.#forgetLastUser();
    this.#cameBackMeanwhile = false;
    return this.load();
  }

  /** Keeps the last good value beside an error, unless the error is a denial. */
  protected override stateAfter(result: LoadResult<T>): ResourceState<T> {
    if ("value" in result) return { status: "resolved", value: result.value };
    const [{ error }, last] = [result, this.current];
    const denied = isDenial(error) ||
      (error instanceof HttpError && error.status === 403);
    return { status: "errored", error, ...!denied && "value" in last && { value: last.value } };
  }

  /** Nobody may read what was loaded for a user who has gone. */
  protected override beforeRead(): void {
    this.#forgetLastUser();
  }

  /** Loads for a first subscriber, unless the resource has resolved. */
  protected override subscribedChanged(): void {
    if (this.isSubscribed && this.current.status !== "resolved") this.#loadUnlessLoading();
    this.#watch();
  }

  /** Starts or stops listening for comebacks, and tells the listeners. */
  protected override changed(): void {
    this.#watch();
    super.changed();
    if (this.#cameBackMeanwhile && this.#stopWatching) this.#loadUnlessLoading();
  }

  #cameBack(): void {
    if (this.isLoading) this.#cameBackMeanwhile = true;
    else this.reload();
  }

  #loadUnlessLoading(): void {
    if (!this.isLoading) this.reload();
  }

  /**
   * Resets the resource if its user has left. Without a subscriber the resource does not listen for
   * that, so that the gate does not keep it alive.
   */
  #forgetLastUser(): void {
    if (!this.#user?.aborted) return;
    this.#user = this.#gate!.userSignal;
    this.reset();
  }

  readonly #userChanged = (): void => {
    this.#forgetLastUser();
    this.#loadUnlessLoading();
    this.changed();
  };

  #watch(): void {
    if (this.isSubscribed) this.#user?.addEventListener("abort", this.#userChanged);
    else this.#user?.removeEventListener("abort", this.#userChanged);
    // Listen only while errored, so that a comeback from before the error can't delay the next
    // comeback.
    if (this.isSubscribed && this.current.status === "errored") {
      this.#stopWatching ??= onComeback(() => this.#cameBack(), this.#gate);
    } else {
      this.#stopWatching?.();
      this.#stopWatching = undefined;
    }
  }
}
